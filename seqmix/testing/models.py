"""What a model must do for every objective and decoder to be right."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seqmix.config.section import hashable
from seqmix.products import Affine
from seqmix.protocol import Params, bind, embed_inputs, initialise, step_by_step, teacher_force
from seqmix.testing.rules import BreachError, enforce, same, same_layout
from seqmix.tokens import END, Features, Sequences, Source

# All differ, so that one axis cannot pass for another. The last row is filler.
_SOURCE_SIZE, _TARGET_SIZE, _WIDTH = 13, 11, 7
_SOURCE_LENGTHS, _TARGET_LENGTHS = np.array([3, 7, 1, 5, 0]), np.array([5, 2, 7, 4, 0])
_TOLERANCE = 1e-4


def check_model(
    factory: Callable[..., nn.Module], source_shape: Sequence[int] | None = None, **arguments: Any
) -> None:
    """Check the module that `factory(source_size, target_size, **arguments)` makes.

    Args:
        factory: A Flax module's class, or a function that makes a module.
        source_shape: For a model of features, the shape of one example's.

    Raises:
        AssertionError: Listing each rule that the model breaks, and how.
    """
    if isinstance(factory, nn.Module):
        raise AssertionError("Pass the model's class: `Mine`, not `Mine(...)`.")
    name = getattr(factory, "__name__", "The model")
    arguments = {key: hashable(value) for key, value in arguments.items()}
    with jax.default_matmul_precision("highest"):
        suite = _Suite(partial(factory, **arguments), source_shape)
        enforce(suite, f"{name} breaks the model contract:")


def _tokens(rng: np.random.Generator, size: int, lengths: np.ndarray) -> Sequences:
    ids = rng.integers(1, size, (len(lengths), _WIDTH), np.int32)
    return Sequences(np.where(np.arange(_WIDTH) < lengths[:, None] - 1, ids, END), lengths)


@partial(jax.jit, static_argnames=("module", "is_stepwise"))
def _run(
    module: nn.Module,
    params: Params,
    source: Source,
    target: Sequences,
    key: Array | None = None,
    is_stepwise: bool = False,
) -> Array:
    """The logits of the real tokens, and zero elsewhere."""
    model = bind(module, params)
    memory = model.encode(source, key)
    if is_stepwise:
        features = step_by_step(model, memory, embed_inputs(model, target), key)
    else:
        features = teacher_force(model, memory, target, key)
    return jnp.where(target.mask[..., None], model.readout()(features), 0)


class _Suite:
    def __init__(self, factory: Callable[..., nn.Module], shape: Sequence[int] | None) -> None:
        self.factory, self.rng, self.key = factory, np.random.default_rng(0), jax.random.key(0)
        self.target = _tokens(self.rng, _TARGET_SIZE, _TARGET_LENGTHS)
        self.source: Source = _tokens(self.rng, _SOURCE_SIZE, _SOURCE_LENGTHS)
        self.source_size = shape[-1] if shape else _SOURCE_SIZE
        if shape:
            vectors = self.rng.normal(size=(len(_SOURCE_LENGTHS), *shape)).astype(np.float32)
            vectors = vectors.reshape(len(vectors), -1, self.source_size)
            self.source = Features(vectors, vectors.shape[1] * (_SOURCE_LENGTHS > 0))

    def run(self, source: Source, target: Sequences, *options: Any) -> np.ndarray:
        return np.asarray(_run(self.module, self.params, source, target, *options))

    def rule_runs(self) -> None:
        """The five methods must run under `jit`, and give a finite logit for each target token."""
        self.module = self.factory(self.source_size, _TARGET_SIZE)
        fresh = jax.jit(partial(initialise, self.module))(self.key, self.source)
        # Moved, since a parameter that starts at zero could hide a fault.
        self.params = jax.tree.map(
            lambda x: np.asarray(x) + self.rng.normal(0, 0.1, x.shape).astype(x.dtype), fresh
        )
        if not isinstance(jax.eval_shape(bind(self.module, self.params).readout), Affine):
            raise BreachError("`readout` does not give an Affine, as `seqmix.models.Weights` does")
        self.expected = self.run(self.source, self.target)
        if self.expected.shape != (shape := (*self.target.ids.shape, _TARGET_SIZE)):
            raise BreachError(f"the logits have shape {self.expected.shape}, not {shape}")
        jax.eval_shape(partial(_run, self.module, self.params, self.source, self.target), self.key)
        if not np.isfinite(self.expected).all():
            raise BreachError("some are NaN or infinite")

    def rule_is_batch_first(self) -> None:
        """Each array of the memory and the state must have a row for each source."""
        model, rows = bind(self.module, self.params), len(self.source.lengths)
        memory = jax.eval_shape(lambda: model.encode(self.source, None))
        state = jax.eval_shape(lambda memory: model.start(memory, _WIDTH), memory)
        for name, tree in (("memory", memory), ("state", state)):
            for path, x in jax.tree.leaves_with_path(tree):
                if x.shape[:1] != (rows,):
                    place = name + jax.tree_util.keystr(path)
                    raise BreachError(f"for {rows} sources, {place} has shape {x.shape}")

    def rule_keeps_its_state_alike(self) -> None:
        """`step` must give a state like that of `start`, and be mappable over a beam."""
        model = bind(self.module, self.params)

        def step_a_beam() -> tuple[Any, Any]:
            memory = model.encode(self.source, None)
            first = model.start(memory, _WIDTH), model.embed(self.target.ids[:, 0])
            states, embedded = jax.tree.map(lambda x: jnp.stack([x, x]), first)
            step = jax.vmap(lambda state, x: model.step(memory, state, x, jnp.int32(0), None))
            return states, step(states, embedded)[0]

        before, after = jax.eval_shape(step_a_beam)
        same_layout(after, before, "after one step, state")

    def rule_steps_equal_the_parallel_pass(self) -> None:
        """`parallel` must give what `step` gives position by position, under dropout too."""
        if not hasattr(self.module, "parallel"):
            return
        run = partial(self.run, self.source, self.target)
        same(run(None, True), self.expected, "they differ", _TOLERANCE)
        same(run(self.key, True), run(self.key), "they draw different dropout masks", _TOLERANCE)

    def rule_lengthens_its_state(self) -> None:
        """`lengthen` must give the state that a longer `start` would have led to."""
        if not hasattr(self.module, "lengthen"):
            return
        model: Any = bind(self.module, self.params)

        def after_a_step(room: int) -> Any:
            memory, first = model.encode(self.source, None), model.embed(self.target.ids[:, 0])
            return model.step(memory, model.start(memory, room), first, jnp.int32(0), None)[0]

        grown, long = jax.jit(lambda: (model.lengthen(after_a_step(2), 9), after_a_step(9)))()
        same_layout(grown, long, "the lengthened state")
        same(grown, long, "they differ", _TOLERANCE)

    def rule_embeds_each_token_alone(self) -> None:
        """`embed` gets arrays of any shape, so it cannot know positions. Add those in `step`."""
        embed, ids = bind(self.module, self.params).embed, self.target.ids
        flat, whole = jax.jit(lambda: (embed(ids.ravel()), embed(ids)))()
        same(flat.reshape(whole.shape), whole, "an embedding depends on its place", _TOLERANCE)

    def rule_does_not_peek(self) -> None:
        """The features that predict a token must not depend on it, or on later ones."""
        for position in range(_WIDTH):
            ids = self.target.ids.copy()
            ids[:, position:] = (ids[:, position:] + 1) % _TARGET_SIZE
            logits = self.run(self.source, self.target._replace(ids=ids))
            past = np.s_[:, : position + 1]
            same(logits[past], self.expected[past], f"those for position {position} do", _TOLERANCE)

    def rule_ignores_padding(self) -> None:
        """A row's result must not depend on its padding, or on the other rows."""
        if isinstance(self.source, Sequences):
            junk = self.source._replace(ids=np.where(self.source.mask, self.source.ids, 2))
            breach = "what lies past a source's length changes it. Use `source.mask`"
            same(self.run(junk, self.target), self.expected, breach, _TOLERANCE)
        alone = self.run(
            self.source.crop(1, self.source.lengths[0]), self.target.crop(1, self.target.lengths[0])
        )
        breach = "it changes when the row is alone and unpadded"
        same(alone, self.expected[:1, : alone.shape[1]], breach, _TOLERANCE)

    def rule_reads_the_source(self) -> None:
        """The logits must depend on the source."""
        shifted = jax.tree.map(lambda x: np.concatenate([x[1:-1], x[:1], x[-1:]]), self.source)
        if np.allclose(self.run(shifted, self.target), self.expected):
            raise BreachError("they are the same for other sources")

    def rule_has_finite_gradients(self) -> None:
        """Gradients must be finite, also in a batch that is filled up with rows of length 0."""

        def loss(params: Params) -> Array:
            return jnp.sin(_run(self.module, params, self.source, self.target, self.key)).sum()

        for path, x in jax.tree.leaves_with_path(jax.jit(jax.grad(loss))(self.params)):
            if not np.isfinite(x).all():
                raise BreachError(
                    f"that of {jax.tree_util.keystr(path)} is not. Mask with -1e9, not with minus "
                    "infinity, and never divide by a length that may be 0"
                )
