"""Starting JAX on the hardware that a config asks for."""

import jax
import numpy as np

from seqmix.config.hardware import HardwareConfig, HostsConfig
from seqmix.errors import SeqmixError
from seqmix.inference.cache import cache_compilations
from seqmix.training import hosts
from seqmix.training.layout import Layout, arrange

_EXTRAS = {"gpu": "cuda", "tpu": "tpu"}


def start_hardware(hardware: HardwareConfig) -> None:
    cache_compilations()
    if hardware.platform == "cpu":
        jax.config.update("jax_platforms", "cpu")
    if hardware.distributed and not jax.distributed.is_initialized():
        given = dict(hardware.distributed) if isinstance(hardware.distributed, HostsConfig) else {}
        try:
            jax.distributed.initialize(**given)
        except (ValueError, RuntimeError) as error:
            raise SeqmixError(f"hardware.distributed: {error}") from None
        hosts.largest(0)  # connects them now, while none has had time to fall behind
    if hardware.platform not in ("auto", found := jax.default_backend()):
        advice = (
            f"Check the driver, JAX_PLATFORMS, and that `seqmix[{extra}]` is installed."
            if (extra := _EXTRAS.get(hardware.platform))
            else "Set JAX_PLATFORMS=cpu before it starts."
        )
        raise SeqmixError(
            f"hardware.platform is {hardware.platform}, but JAX runs on a {found.upper()}. {advice}"
        )
    wanted, count = hardware.batch_devices or 1, jax.device_count()
    if wanted > count or (jax.process_count() > 1 and count % wanted):
        raise SeqmixError(f"hardware.batch_devices is {wanted}, but JAX has {count} in all.")


def lone_layout(hardware: HardwareConfig) -> Layout:
    """For one run. Several hosts would not be joined if they were not all to take part."""
    if jax.process_count() == 1:
        count = hardware.batch_devices or 1
    elif (count := jax.device_count()) != (hardware.batch_devices or count):
        raise SeqmixError(f"hardware.batch_devices: a run on several hosts uses all {count}.")
    return arrange(np.array([jax.devices()[:count]]), 1)


def describe_devices(count: int) -> str:
    kind, processes = jax.devices()[0].device_kind, jax.process_count()
    return f"{count} x " * (count > 1) + kind + f" on {processes} hosts" * (processes > 1)
