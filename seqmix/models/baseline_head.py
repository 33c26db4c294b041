"""MIXER's baseline: a linear guess at the reward, made before each token is drawn."""

import flax.linen as nn
from jax import Array, lax
from jaxtyping import Float


class BaselineHead(nn.Module):
    """Reads the decoder's features, and the share of the sentence that is given as gold.

    The gold share moves the reward more than anything the model does, and the decoder cannot know
    it. So the guess moves from the features' own to that for a wholly gold sentence as the share
    rises. No gradient flows back into the features.
    """

    @nn.compact
    def __call__(
        self, features: Float[Array, "batch time width"], gold_share: Float[Array, " batch"]
    ) -> Float[Array, "batch time"]:
        width = features.shape[-1]
        kernel = self.param("kernel", nn.initializers.zeros, (width,))
        gold = self.param("gold", nn.initializers.ones, ())
        bias = self.param("bias", nn.initializers.zeros, ())
        # Scaled so that one learning rate suits every width.
        own = lax.stop_gradient(features) @ kernel / width**0.5 + bias
        return own + gold_share[:, None] * (gold - own)
