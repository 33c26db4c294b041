import gzip
import io
import unicodedata

import pytest

from seqmix import SeqmixError
from seqmix.data.lines import MAX_LINE_BYTES, all_lines, read_aligned, read_lines

LINES = ["ein hund läuft .", "", "zwei männer"]
TEXT = "\n".join(LINES) + "\n"


def decode_lines(content, name):
    return all_lines(io.BytesIO(content), name)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.rstrip().encode(),
        unicodedata.normalize("NFD", TEXT).encode(),
        b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    ],
    ids=["clean", "bom", "crlf", "no final newline", "decomposed", "joined"],
)
def test_ways_of_saving_give_the_same_lines(content):
    assert decode_lines(content, "f") == LINES


@pytest.mark.parametrize("inside", ["\u2028", "\u2029", "\x85", "\f", "\r", "\v", "\x1c"])
def test_only_a_line_feed_ends_a_line(inside):
    assert decode_lines(f"a{inside}b\nc\n".encode(), "f") == [f"a{inside}b", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\nb\nlä\n".encode("latin-1"), "f, line 3: not UTF-8"),
        ("a\n".encode("utf-8-sig") + b"\xff", "f, line 2: not UTF-8"),
        (TEXT.encode("utf-16"), "f, line 1: not UTF-8"),
        ("a b\n".encode("utf-16-le"), "f, line 1: a NUL byte"),
        (b"a\rb\r\n", "end in CR alone"),
        (b"a\rb\r", "end in CR alone"),
        (gzip.compress(TEXT.encode(), mtime=0), "packed with gzip"),
    ],
)
def test_other_encodings_are_refused_with_the_line(content, message):
    with pytest.raises(SeqmixError, match=message):
        decode_lines(content, "f")


def test_an_endless_line_is_refused_before_it_is_read():
    file = io.BytesIO(b"a\n" + b"b" * 3 * MAX_LINE_BYTES)
    with pytest.raises(SeqmixError, match="f, line 2: over 4,000,000 bytes"):
        all_lines(file, "f")
    assert file.tell() < 2 * MAX_LINE_BYTES


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[2:], lambda b: b[:10] + b"\xff" * 9]
)
def test_a_damaged_gzip_file_is_named(tmp_path, damage):
    (tmp_path / "f.gz").write_bytes(damage(gzip.compress(TEXT.encode())))
    with pytest.raises(SeqmixError, match=r"Cannot read .*f\.gz: (?!None)"):
        read_lines(tmp_path / "f.gz")


def aligned(folder, *texts):
    for name, text in zip("ab", texts, strict=True):
        (folder / name).write_text(text)
    return read_aligned(folder / "a", folder / "b")


def test_unequal_files_give_both_counts(tmp_path):
    with pytest.raises(SeqmixError, match=r"a has 3, .*b has 2"):
        aligned(tmp_path, "x\ny\nz\n", "x\ny\n")


def test_surplus_blank_lines_go_but_an_empty_last_output_stays(tmp_path):
    assert aligned(tmp_path, "x\n\n", "x\ny\n\n \n") == [["x", ""], ["x", "y"]]


def test_empty_and_missing_files_are_named(tmp_path):
    with pytest.raises(SeqmixError, match="No text in"):
        aligned(tmp_path, "", "\n")
    with pytest.raises(SeqmixError, match=r"Cannot read .*absent"):
        read_lines(tmp_path / "absent")
