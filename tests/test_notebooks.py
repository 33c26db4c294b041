import os
from pathlib import Path

import nbformat
import pytest
from nbclient import execute

# What each notebook's text says of its results.
CLAIMS = {
    "optimizers": "ends = [abs(paths[x][-1] - faint[x][-1]).max() for x in optimizers]\n"
    "assert min(ends[:3]) > 1 and max(ends[3:]) < 0.05",
    "own_reward": "assert marks['then MIXER'].count(-1) < marks['cross-entropy'].count(-1) / 2",
    "sweep": "assert [x['seeds'] for x in report.arms] == [3, 3] and 'low' in report.arms[1]",
}


@pytest.mark.example
@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("notebooks/*")), ids=lambda x: x.stem
)
def test_it_runs_and_shows_what_it_says(path, tmp_path, monkeypatch):
    monkeypatch.delenv("SEQMIX_DATA", raising=False)
    # They train for long enough to repay some optimising.
    monkeypatch.setenv("XLA_FLAGS", os.environ["XLA_FLAGS"].replace("level=0", "level=1"))
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.stem]))
    execute(notebook, cwd=tmp_path)
