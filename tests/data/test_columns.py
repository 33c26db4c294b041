import gzip
import json

import pytest

from seqmix import SeqmixError
from seqmix.config import as_config, read_config
from seqmix.data.parallel import read_split

PAIRS = [('"ja , er läuft', 'he says "yes"'), ("zwei\u2028männer", ""), ("null", "=1+1 \\t")]
EXPECTED = [source for source, _ in PAIRS], [[target for _, target in PAIRS]]
TSV = "".join(f"{n}\t{en}\t{de}\n" for n, (de, en) in enumerate(PAIRS))
NAMED = {"source_column": "de", "target_column": "en"}
NUMBERED = {"source_column": 3, "target_column": 2}


def json_lines(make):
    return "".join(json.dumps(make(de, en), ensure_ascii=False) + "\n" for de, en in PAIRS)


def read(folder, name, text, keys):
    content = text.encode()
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_split(
        as_config({"data": {"train": {"file": folder / name, **keys}}}).data.train, ""
    )


def test_any_white_space_in_a_header_is_a_space(tmp_path):
    keys = {"source_column": "in German", "target_column": "en"}
    assert read(tmp_path, "a.tsv", "n\ten\tin\xa0German\n" + TSV, keys) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "keys"),
    [
        ("a.tsv", "id\ten\tde\n" + TSV, NAMED),
        ("a.TSV", "\ufeffid\t en \tde\r\n\t\t\r\n" + TSV.replace("\n", "\r\n") + "\r\n", NAMED),
        ("a.tsv.gz", "id\ten\tde\n" + TSV, NUMBERED | {"header": True}),
        ("a.tsv", "".join(f"id\ten\tde\n{row}\n" for row in TSV.split("\n")), NAMED),
        ("a.txt", TSV, NUMBERED | {"header": False}),
        ("a.jsonl", json_lines(lambda de, en: {"de": de, "en": en or None}), NAMED),
        ("a.jsonl.gz", json_lines(lambda de, en: [0, en, de]), NUMBERED | {"header": False}),
        (
            "a.json",
            json_lines(lambda de, en: {"pair": {"de": de}, "pair.en": [en]}),
            {"source_column": "pair.de", "target_column": "pair.en"},
        ),
    ],
)
def test_every_form_gives_the_same_pairs(tmp_path, name, text, keys):
    assert read(tmp_path, name, text, keys) == EXPECTED


def test_several_columns_or_a_list_are_several_references(tmp_path):
    columns = NAMED | {"target_column": ["en", "other"]}
    table = read(tmp_path, "a.tsv", "de\ten\tother\nä b\tx\ty y\nb\tz\t", columns)
    text = '{"de": "a\\u0308\\nb", "en": ["x", "y y"]}\n{"de": "b", "en": "z"}'
    assert (
        table == read(tmp_path, "a.jsonl", text, NAMED) == (["ä b", "b"], [["x", "z"], ["y y", ""]])
    )


@pytest.mark.parametrize(
    ("name", "text", "keys", "message"),
    [
        ("a.tsv", TSV, NUMBERED, "say whether the first row is a header"),
        ("a.tsv", TSV, {"source_column": 0, "target_column": 1}, "numbered from 1"),
        ("a.tsv", TSV, NAMED, "line 1: no column is named 'de'"),
        ("a.tsv", TSV, NAMED | {"target_column": False}, "a name in quotes"),
        ("a.tsv", "de\ten\na\tb", NAMED | {"target_column": 1}, "the sources are the targets"),
        ("a.json", '[{"de": "a", "en": "b"}]', NAMED, "expected one row"),
        ("a.json", '{"de": "a", "en": ["b", "c"]}\n{"de": "a", "en": ["b"]}', NAMED, "of tokens"),
        ("a.tsv", "de\ten\tde\n" + TSV, NAMED, "several columns are named 'de'"),
        (
            "a.tsv",
            "de\ten\na\tb\tc\n",
            NAMED,
            r"a\.tsv, line 2: 3 columns, where the first row has 2",
        ),
        ("a.tsv", "a\tb\n", NUMBERED | {"header": False}, "none is number 3"),
        ("a.tsv", "de\ten\n", NAMED, "No rows in"),
        ("a.tsv", "de\ten\na\t\n", NAMED, "No text in .*column en of"),
        ("a.csv", "de,en\na,b\n", NAMED, "only one column"),
        ("a.json", '[\n{"de": "a", "en": "b"}\n]', NAMED, "line 1: not JSON"),
        (
            "a.jsonl",
            '{"de": "a", "en": "b"}\n\n{"de": "a"}',
            NAMED,
            "line 3: there is no field 'en'",
        ),
        ("a.jsonl", '{"de": "a", "en": NaN}', NAMED, "line 1: expected text, not NaN"),
        ("a.jsonl", '{"de": "a", "en": "\\ud800"}', NAMED, "line 1: .* lone surrogate"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, text, keys, message):
    with pytest.raises(SeqmixError, match=message):
        read(tmp_path, name, text, keys)


def test_a_table_is_found_beside_its_config_and_never_taken_for_a_side(tmp_path):
    (tmp_path / "a.tsv").write_text("id\ten\tde\n" + TSV, "utf-8")
    (tmp_path / "c.yaml").write_text(
        "data:\n  train: {file: a.tsv, source_column: de, target_column: en}\n"
        "  test: {source: c.yaml, target: a.tsv}"
    )
    data = read_config(tmp_path / "c.yaml").data
    assert read_split(data.train, "") == EXPECTED
    with pytest.raises(SeqmixError, match="give it as `file`"):
        read_split(data.test, "")
