"""The settings of the hardware. They move a result by rounding only, so a run may change them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt

from seqmix.config.section import Section


class HostsConfig(Section):
    """Arguments of `jax.distributed.initialize`."""

    coordinator_address: str
    num_processes: PositiveInt
    process_id: NonNegativeInt
    local_device_ids: list[NonNegativeInt] | None = None


def _choose(value: Any) -> Any:
    return value if isinstance(value, bool) else HostsConfig.model_validate(value)


class HardwareConfig(Section):
    platform: Literal["auto", "cpu", "gpu", "tpu"] = "auto"
    batch_devices: PositiveInt | None = None
    members_at_once: PositiveInt | None = None
    distributed: Annotated[bool | HostsConfig, BeforeValidator(_choose)] = False
