import gzip
import io
import logging
import random
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from qa.errors import QAError
from qa.vectors import table_files
from qa.vectors.table_files import convert_table

TABLE = b"the 0.5 -1 2e-1\ncat 1 2 3\nsat -0.25 0 4\n"
WORDS = ["the", "cat", "sat"]
VECTORS = np.float32([[0.5, -1, 0.2], [1, 2, 3], [-0.25, 0, 4]])


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def gzipped(content):
    return gzip.compress(content, mtime=0)


def convert(folder, content):
    source, target = folder / "table.txt", folder / "vectors.f32"
    source.write_bytes(content)
    words, width = convert_table(source, target)
    return words, np.fromfile(target, "<f4").reshape(len(words), width)


def refusal(folder, content):
    with pytest.raises(QAError) as caught:
        convert(folder, content)
    message = str(caught.value)
    assert "table.txt" in message
    assert len(message.splitlines()) == 1
    assert [path.name for path in folder.iterdir()] == ["table.txt"]
    return message


SAME_TABLE = {
    "plain": TABLE,
    "no last newline": TABLE.rstrip(),
    "count line": b"3 3\n" + TABLE,
    "rows added after the count": b"2 3\n" + TABLE,
    "fastText": (b"3 3\n" + TABLE).replace(b"\n", b" \n"),
    "BOM": b"\xef\xbb\xbf" + TABLE,
    "BOM, count line and CRLF": (b"\xef\xbb\xbf3 3\n" + TABLE).replace(b"\n", b"\r\n"),
    "blank lines": b"\n \n" + TABLE.replace(b"\n", b"\n\r\n\t\n"),
    "tabs": TABLE.replace(b" ", b"\t"),
    "aligned columns": b"  " + TABLE.replace(b" ", b"   ").replace(b"\n", b"\n  "),
    "other spellings of numbers": b"the .5 -1. 2E-01\ncat +1 2.0 3e0\nsat -.25 1e-60 004\n",
    "gzip": gzipped(TABLE),
    "gzip in two parts": gzipped(TABLE[:20]) + gzipped(TABLE[20:]),
    "zip": zipped({"a.txt": TABLE}),
    "zip from a Mac": zipped(
        {"a/": b"", "__MACOSX/a/._a.txt": b"x 1 2 3 4", "a/.DS_Store": b"\0", "a/a.txt": TABLE}
    ),
    "zip with other files": zipped({"README": b"Some words.\n" * 9, "a.vec": TABLE, "b": b"\xff"}),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_table(tmp_path, form):
    words, vectors = convert(tmp_path, SAME_TABLE[form])
    assert words == WORDS
    np.testing.assert_array_equal(vectors, VECTORS)


def test_a_zip_gives_its_widest_table_and_says_so(tmp_path, caplog):
    members = {"2d.txt": b"a 1 2\n" * 99, "3d.txt": TABLE, "1d.txt": b"a 1\n"}
    with caplog.at_level(logging.INFO):
        words, _ = convert(tmp_path, zipped(members))
    assert words == WORDS
    assert "3d.txt" in caplog.text


@pytest.mark.parametrize(
    "word",
    [
        *['"', "#", "nan", "null", "inf", "1990", "-0.5", "\\", "</s>", "<unk>", "日本", "🙂"],
        *[". . .", "at name@domain.com", "web 2.0 site", ".\xa0.\xa0.", "1\xa01/2"],
        *["\xa0", "\x85", "\u2028", "\u3000", "\x1c"],
    ],
)
def test_odd_words_keep_their_spelling(tmp_path, word):
    words, vectors = convert(tmp_path, f"{word} 1 2\nthe 3 4\n{word} 5 6\n".encode())
    assert words == [word, "the", word]
    assert vectors.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_a_word_that_is_cut_inside_a_character_keeps_its_row_and_hides_no_other(tmp_path):
    words, vectors = convert(tmp_path, b"2 2\n" + "caf€".encode()[:-1] + b" 1 2\ncaf 3 4\n")
    assert (words, vectors.tolist()) == (["caf\ufffd", "caf"], [[1, 2], [3, 4]])


def test_a_word_that_is_only_a_space_keeps_its_row(tmp_path):
    words, vectors = convert(tmp_path, b"the 1 2\n  3 4\ncat 5 6\n")
    assert words == ["the", "", "cat"]
    assert vectors.tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"dog 1 2", "found 2 numbers after 'dog', but line 1 sets the width to 3"),
        (b"dog 1 2 3 4", "found 4 numbers"),
        (b"dog 1 2 3 4 5 6 7", "found 7 numbers"),
        (b"dog 1 2 3 hen 4 5 6", "found 6 numbers"),
        (b"dog", "found 0 numbers"),
        (b"dog 1 nan 3", "'nan' is not a finite"),
        (b"dog 1 2 -inf", "'-inf' is not a finite"),
        (b"dog 1e39 2 3", "'1e39' is not a finite"),
        (b"dog 1 two 3", "'two' is not a finite"),
        (b"dog 1,5 2 3", "'1,5' is not a finite"),
        (b"caf\xe9s 1 2 3", "not UTF-8"),
        (b"dog 1 \xff 3", "not UTF-8"),
    ],
)
@pytest.mark.parametrize("block_bytes", [1, 30, 1 << 20])
def test_a_bad_row_is_named_by_its_line(tmp_path, monkeypatch, block_bytes, row, cause):
    monkeypatch.setattr(table_files, "BLOCK_BYTES", block_bytes)
    message = refusal(tmp_path, TABLE + b"\n" + row + b"\n" + TABLE + b"later fault\n")
    assert f"line 5: {cause}" in message


BAD_FILES = {
    "empty": (b"", "is empty"),
    "blank": (b"\n \r\n", "is empty"),
    "only a count line": (b"0 3\n", "no word vectors"),
    "fewer rows than counted": (b"4 3\n" + TABLE, "cut off: line 1 promises 4 words"),
    "narrower than counted": (b"3 4\n" + TABLE, "line 2: found 3 numbers"),
    "cut off in a row": (TABLE[:-4], "line 3: found 1 numbers"),
    "web page": (b"\n<!DOCTYPE html>\n<html><body>404</body></html>\n", "web page"),
    "word list": (b"the\ncat\n", "line 1: expected a word and its numbers"),
    "commas": (TABLE.replace(b" ", b","), "separated by spaces"),
    "UTF-16": (TABLE.decode().encode("utf-16"), "line 1: not UTF-8"),
    "binary word2vec": (b"1 3\nthe " + struct.pack("<3f", 0.5, -1, 0.2), "line 2: not UTF-8"),
    "binary fastText": (struct.pack("<3i", 793712314, 12, 300), "(.bin)"),
    "no line breaks": (TABLE + b"x" * (3 << 20), "line 4:"),
    "cut-off gzip": (gzipped(TABLE)[:-9], "damaged or cut off"),
    "cut-off zip": (zipped({"a.txt": TABLE})[:-30], "damaged or cut off"),
    "zip with a changed digit": (
        zipped({"a.txt": TABLE * 999 + b"z 7 7 7"}, zipfile.ZIP_STORED).replace(b"z 7", b"z 8"),
        "Bad CRC-32",
    ),
    "zip without a table": (zipped({"notes.txt": b"Some words.\n"}), "notes.txt in"),
    "zip of a folder": (zipped({"a/": b""}), "no word vectors"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, kind):
    content, cause = BAD_FILES[kind]
    assert cause in refusal(tmp_path, content)


@pytest.mark.parametrize("name", ["missing.txt", "."])
def test_a_path_that_is_no_file_is_refused(tmp_path, name):
    with pytest.raises(QAError, match="Cannot read"):
        convert_table(tmp_path / name, tmp_path / "vectors.f32")


def test_a_bad_table_leaves_earlier_vectors_alone(tmp_path):
    convert(tmp_path, TABLE)
    with pytest.raises(QAError):
        convert(tmp_path, b"dog 7 8 9\nhen 1\n")
    assert (tmp_path / "vectors.f32").read_bytes() == VECTORS.astype("<f4").tobytes()


def test_memory_does_not_grow_with_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "BLOCK_BYTES", 1 << 17)
    convert(tmp_path, TABLE)
    source = tmp_path / "large.txt"
    source.write_bytes((b"word" + b" 0.123456" * 100 + b"\n") * 10_000)
    tracemalloc.start()
    try:
        convert_table(source, tmp_path / "vectors.f32")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < source.stat().st_size / 3


word_parts = st.text(
    st.characters(codec="utf-8", exclude_characters=" \t\n\r\v\f\ufeff"), min_size=1
)
any_words = word_parts | st.tuples(word_parts, word_parts).map(" @".join)
finite = st.floats(width=32, allow_nan=False, allow_infinity=False)


@settings(max_examples=60)
@given(
    data=st.data(),
    words=st.lists(any_words, min_size=1, max_size=12),
    width=st.integers(1, 5),
    ending=st.sampled_from(["\n", "\r\n", " \n", "\n\n"]),
    counted=st.booleans(),
    block_bytes=st.integers(1, 200),
)
def test_any_table_survives_any_block_size(
    tmp_path_factory, data, words, width, ending, counted, block_bytes
):
    vectors = data.draw(arrays(np.float32, (len(words), width), elements=finite))
    lines = [f"{len(words)} {width}"] * counted
    lines += [" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_files, "BLOCK_BYTES", block_bytes)
        result = convert(tmp_path_factory.mktemp("table"), ending.join(lines).encode())
    assert result[0] == words
    assert result[1].tobytes() == vectors.tobytes()


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        pieces = [b"", b" ", b"\n", b"\r", b"\0", b"nan", b"e99", b"9" * 20, b"\xff\xff"]
        piece = rng.choice([*pieces, *[rng.randbytes(1)] * 5])
        content[start : start + rng.choice([0, len(piece), len(piece), 5, 999])] = piece
    return bytes(content)


@pytest.mark.parametrize("count", [400, pytest.param(10_000, marks=pytest.mark.stress)])
def test_a_mutated_file_gives_a_table_or_an_error(tmp_path, count):
    rng, samples = random.Random(count), list(SAME_TABLE.values())
    for _ in range(count):
        try:
            words, vectors = convert(tmp_path, mutate(rng.choice(samples), rng))
        except QAError as error:
            assert "table.txt" in str(error)
        else:
            assert np.isfinite(vectors).all()
            assert "\n" not in "".join(words)
