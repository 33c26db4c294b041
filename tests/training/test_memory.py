import jax
import psutil
import pytest

from seqmix import SeqmixError
from seqmix.training import memory

GIB = 2**30


@pytest.fixture
def inside(tmp_path, monkeypatch):
    """Stands in for the kernel's files, on a machine of 512 GiB."""

    def enter(membership, limits):
        (tmp_path / "own").write_text(membership)
        for name, limit in limits.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{limit}\n")

    machine = psutil.virtual_memory()._replace(total=512 * GIB, available=500 * GIB)
    monkeypatch.setattr("psutil.virtual_memory", lambda: machine)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    return enter


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/\n", {"memory.max": 16 * GIB}),
        ("0::/job/step\n", {"job/step/memory.max": "max", "job/memory.max": 16 * GIB}),
        ("5:cpu:/a\n4:memory:/docker/a\n0::/\n", {"memory/memory.limit_in_bytes": 16 * GIB}),
    ],
    ids=["container", "Slurm", "container under cgroups 1"],
)
def test_the_limit_of_a_container_or_a_job_counts(inside, membership, limits):
    inside(membership, limits)
    assert 0 < memory.free_memory() < memory.total_memory() == 16 * GIB
    with pytest.raises(SeqmixError, match="too many to train in 16 GiB"):
        memory.check_room([jax.ShapeDtypeStruct((2**15, 2**16), "float32")])


def test_without_a_limit_the_machine_counts(inside):
    assert memory.total_memory() == 512 * GIB
    inside("4:memory:/\n0::/\n", {"memory/memory.limit_in_bytes": 2**63, "memory.max": "max"})
    assert (memory.total_memory(), memory.free_memory()) == (512 * GIB, 500 * GIB)
