import io
import json
import os
import subprocess
import sys

import pytest
import yaml
from sacrebleu.metrics import BLEU, CHRF

from seqmix.cli import main
from tests.support import assert_same_run, seqmix_command


def test_train_prints_scores_shows_progress_and_then_has_nothing_to_do(
    trained, config, tmp_path, capsys
):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config | {"seed": 9}))
    command = ["train", str(tmp_path / "c.yaml"), "--out", str(tmp_path / "run"), "seed=0"]
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert f"{trained.results[1]['valid']['score']:.2f}" in out and "tok:none" in out
    assert all(text in err for text in ("stage 1 mixer", "compiled in", "sentences/s", "left"))
    assert main(command) == 0
    again = capsys.readouterr()
    assert again.out == out and "stage" not in again.err
    assert_same_run(tmp_path / "run", trained.path)


def test_translate_keeps_lines_in_step_in_any_locale(trained):
    lines = ["der große hund läuft .", "", "die katze\u2028schläft\r.", "ein kind wartet ."]
    text = "\r\n".join(lines).encode("utf-8-sig")
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = seqmix_command("translate", trained.path, "--beam", 3, stdin=text, env=ascii_locale)
    assert done.stdout.decode().split("\n") == [*trained.translate(lines, beam=3), ""]


@pytest.mark.parametrize(("metric", "oracle"), [("bleu", BLEU()), ("chrf", CHRF())])
def test_score_equals_sacrebleu(tmp_path, capsys, metric, oracle):
    texts = [["A cat sat on the mat.", ""], ["A cat sat on a mat.", "Go!"], ["On the mat.", "Run"]]
    for name, lines in zip("abc", texts, strict=True):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    a, b, c = (str(tmp_path / name) for name in "abc")
    assert main(["score", a, "--ref", b, "--ref", c, "--metric", metric, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "metric": metric,
        "score": oracle.corpus_score(texts[0], texts[1:]).score,
        "signature": str(oracle.get_signature()),
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.yaml --out run", "Cannot read absent.yaml"),
        ("train c.yaml modl.width=8 --out run", "Did you mean 'model'?"),
        ("sweep c.yaml sweep.sed=[1] --out run", "Did you mean 'seed'?"),
        ("score c.yaml --ref absent", "Cannot read absent"),
        ("score c.yaml --ref c.yaml", "bleu 100.00"),
        ("compare c.yaml c.yaml --ref c.yaml --json", '"score": 100.0'),
        ("compare c.yaml c.yaml --ref c.yaml", "c.yaml  100.00       +0.00  1        1"),
        ("compare c.yaml absent --ref c.yaml", "Cannot read absent"),
        ("--help", "translate"),
    ],
)
def test_quick_answers_need_no_jax_and_show_no_traceback(tmp_path, arguments, message):
    (tmp_path / "c.yaml").write_text("data: {train: {source: a, target: b}}")
    code = "import sys; sys.modules['jax'] = None; from seqmix.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert message in (done.stderr if done.returncode else done.stdout)
    assert "Traceback" not in done.stderr


def test_the_demo_leaves_a_users_folder_alone(tmp_path, capsys):
    (tmp_path / "mixer.yaml").write_text("mine")
    assert main(["demo", "--out", str(tmp_path)]) == 1
    assert "not empty" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_translate_writes_each_block_before_it_reads_the_next(trained, monkeypatch, capsys):
    lines = ["der hund läuft .", "", "das pferd schläft .", "ein koch lacht ."]
    content = "\ufeff" + "\r\n".join([*lines, "gut", "a\0"])
    monkeypatch.setattr("seqmix.data.lines.BLOCK", 2)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert main(["translate", str(trained.path)]) == 1
    written, said = capsys.readouterr()
    assert written.splitlines() == trained.translate(lines) and "line 6: a NUL" in said


def test_python_users_get_a_cache_of_their_own(tmp_path):
    code = (
        "import jax; from seqmix.inference.cache import cache_compilations; jax.numpy.ones(1); "
        "cache_compilations(); jax.jit(abs)(1)"
    )
    environment = {k: v for k, v in os.environ.items() if "COMPILATION_CACHE" not in k}
    environment |= {"XDG_CACHE_HOME": tmp_path, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert list(tmp_path.glob("seqmix/compiled/jit_abs*"))
