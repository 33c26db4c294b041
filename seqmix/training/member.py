"""An experiment together with its folder: a lone run, or one member of a sweep."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import compress
from typing import Self

from seqmix import __version__
from seqmix.config import Config
from seqmix.data.tokenizers import Tokenizers
from seqmix.store import Manifest, RunFolder
from seqmix.training import hosts
from seqmix.training.describing import describe_config
from seqmix.training.experiment import Experiment
from seqmix.training.memory import check_room
from seqmix.training.resuming import as_begun, refuse_changes
from seqmix.training.shelf import Shelf
from seqmix.training.step import Program

OPAQUE_PARTS = ("optimizer", "model", "reward")
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "sacrebleu", "sentencepiece", "numpy")


@dataclass(frozen=True, eq=False)
class Member:
    experiment: Experiment
    folder: RunFolder
    programs: list[Program]  # one for each stage
    manifest: Manifest
    vouched: Collection[str]  # the opaque parts that the caller says are unchanged

    @classmethod
    def prepare(
        cls, config: Config, folder: RunFolder, vouched: Collection[str], shelf: Shelf
    ) -> Self:
        """Find every mistake, and write nothing."""
        tokenizers = None
        if folder.is_run():
            config = as_begun(config, folder.manifest().config)
            if folder.has_tokenizers():
                tokenizers = Tokenizers.from_stored(folder.tokenizers())
        experiment = Experiment.prepare(config, tokenizers, shelf)
        check_room(experiment.param_shapes)
        manifest = Manifest(
            config=describe_config(experiment.config),
            fingerprints=experiment.fingerprints(),
            output_limit=experiment.output_limit._asdict(),
            versions=_versions(),
        )
        return cls(experiment, folder, experiment.programs(), manifest, vouched)

    def checked_manifest(self) -> Manifest:
        """What the folder should hold, unless it holds another run."""
        if not self.folder.is_run():
            return self.manifest
        before = self.folder.manifest()
        self.folder.results()  # a lost one must not have its stage trained again, under later ones
        refuse_changes(str(self.folder.path), before, self.manifest, self.vouched)
        return self.manifest.model_copy(update={"versions": before.versions})

    def has_ended(self) -> bool:
        """Whether it has finished or diverged."""
        return self.folder.is_past(len(self.programs) - 1)

    def is_registered(self) -> bool:
        stages = len(self.folder.manifest().config.stages) if self.folder.has_tokenizers() else 0
        return stages == len(self.programs)

    def register(self) -> None:
        self.folder.save_manifest(self.checked_manifest())
        self.folder.save_tokenizers(self.experiment.tokenizers.stored())


def vouched_parts(same_optimizer: bool, same_model: bool, same_reward: bool) -> list[str]:
    return list(compress(OPAQUE_PARTS, (same_optimizer, same_model, same_reward)))


@contextmanager
def claiming(claims: Callable[[], Iterable[AbstractContextManager[None]]]) -> Iterator[None]:
    """The leader holds the claims for all hosts."""
    with ExitStack() as held:
        hosts.lead(lambda: [held.enter_context(claim) for claim in claims()])
        yield


@cache
def _versions() -> dict[str, str]:
    return {"seqmix": __version__} | {name: version(name) for name in _LIBRARIES}
