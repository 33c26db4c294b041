"""What a user installs, away from the checkout."""

import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

import seqmix
from tests.support import seqmix_command, usual_compiler

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(*folder.glob("*.whl")) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_it_has_every_file_the_licence_and_the_command(site):
    def files(folder):
        found = folder.glob("seqmix/**/[!.]*.*")
        return {x.relative_to(folder) for x in found if x.suffix != ".pyc"}

    assert Path("seqmix/py.typed") in files(site) == files(ROOT)
    (wheel,) = distributions(path=[str(site)])
    assert "Apache License" in wheel.read_text("licenses/LICENSE")
    assert callable(wheel.entry_points["seqmix"].load())
    assert wheel.version == seqmix.__version__
    assert f"# Changelog\n\n## {wheel.version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


@pytest.mark.example
def test_its_demo_compares_mixer_with_an_equal_control(site, tmp_path):
    environment = usual_compiler() | {"PYTHONPATH": str(site)}
    done = seqmix_command("demo", "--out", "demo", env=environment, cwd=tmp_path)
    assert done.returncode == 0, done.stderr.decode()
    out = done.stdout.decode()
    rows = {name: [*map(float, rest)] for name, *rest in map(str.split, out.split("\n")[1:4])}
    assert rows["MIXER"][0] == rows["control"][0] > rows["cross-entropy"][0]
    assert rows["MIXER"][2] > rows["control"][2] > 20
    assert "generated" in out
    assert (tmp_path / "demo/mixer/stages/1/test.txt").read_text().split("\n")[0] in out
