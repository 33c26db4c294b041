from contextlib import ExitStack

import numpy as np
import pytest

from seqmix import SeqmixError
from seqmix.store import Best, RunFolder


def test_weights_that_are_not_contiguous_come_back_unscrambled(tmp_path):
    best = Best({"a/b": np.arange(6.0).reshape(2, 3).T, "c": np.float32(2)}, 7, 1 / 3)
    RunFolder(tmp_path).save_best(0, best)
    np.testing.assert_equal(RunFolder(tmp_path).best(0), best)


def test_damage_to_the_weights_or_a_log_is_named(tmp_path):
    folder, weights = RunFolder(tmp_path), tmp_path / "stages/0/best.safetensors"
    folder.save_best(0, Best({"a": np.ones(9)}, 7, 1.0))
    for damaged in (weights.read_bytes()[:-1] + b"\1", weights.read_bytes()[:-1]):
        weights.write_bytes(damaged)
        with pytest.raises(SeqmixError, match="safetensors is damaged"):
            folder.best(0)
    folder.metrics.path.write_bytes(b"{}\n\0\0\n{}\n")
    with pytest.raises(SeqmixError, match="jsonl, line 2 is damaged"):
        folder.metrics.read()


def test_a_log_line_cut_by_a_kill_is_dropped(tmp_path):
    folder = RunFolder(tmp_path)
    records = [{"stage": s, "step": t, "text": "a\u2028b"} for s in (0, 1) for t in (0, 5)]
    folder.metrics.append(*records)
    with folder.metrics.path.open("ab") as file:
        file.write(b'{"stage": 1, "st')
    assert folder.metrics.read() == records
    folder.rewind_logs(1, 0)
    assert folder.metrics.read() == records[:2]


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    for name in ("notes.txt", "run.json"):
        (tmp_path / name).write_text("{}")
        before = sorted(tmp_path.iterdir())
        for path in (tmp_path, tmp_path / name):
            with pytest.raises(SeqmixError, match=r"not (describe )?a"), RunFolder(path).claim():
                pass
        assert sorted(tmp_path.iterdir()) == before


def test_two_writers_cannot_share_a_folder(tmp_path):
    with (
        RunFolder(tmp_path).claim(),
        pytest.raises(SeqmixError, match="Another process"),
        RunFolder(tmp_path).claim(),
    ):
        pass


def test_a_writer_can_wait_for_its_turn(tmp_path):
    first, said = ExitStack(), []
    first.enter_context(RunFolder(tmp_path).claim())
    with RunFolder(tmp_path).claim(waiting=lambda message: said.append(message) or first.close()):
        assert "waiting for another process" in said[0]


def test_a_newer_format_says_so(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(SeqmixError, match=r"format 99.*Upgrade"):
        RunFolder(tmp_path).manifest()
