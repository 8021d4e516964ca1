import gzip
import io
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa.errors import QAError
from qa.text.decoding import MAX_BYTES, decode, read_text
from tests.vectors.test_table_files import zipped

TEXT = "Zoë’s café 🙂\r\nopens\rat\tnine.\n"


@pytest.fixture(params=["file", "standard input"])
def source(request, tmp_path, monkeypatch):
    """Turn bytes into a path that reads them."""

    def provide(data):
        if request.param == "file":
            (tmp_path / "notes.txt").write_bytes(data)
            return tmp_path / "notes.txt"
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(data)))
        return Path("-")

    return provide


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("text", [TEXT, ""])
def test_text_comes_back_unchanged(source, text, pack, encoding):
    assert read_text(source(pack(text.encode(encoding)))) == text


@pytest.mark.parametrize("text", ["José left.", "“ok” – €5…", "a,b\r\n£5,½°\r\n", "BMW’s café"])
def test_windows_1252(source, text):
    assert read_text(source(text.encode("cp1252"))) == text


@given(st.text('ab ,.\n"é’🙂東│─€\x1b|-=') | st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode(text.encode(), "name", "advice") == text.removeprefix("\ufeff")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("one".encode("utf-32"), "not text in UTF-8"),
        ("Привет, как дела у тебя".encode("cp1251"), "not text in UTF-8"),
        (b"%PDF-1.4\nonly ASCII", "a PDF file"),
        (rb"{\rtf1\ansi Hello}", "an RTF document"),
        (b"\x89PNG\r\n\x1a\n\0\0", "a PNG file"),
        (zipped({"[Content_Types].xml": b"", "word/document.xml": b""}), "a Word document"),
        (zipped({"a.txt": b"a"}), "a zip archive"),
        (b"PAR1\0", "a Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_bytes_are_refused_by_their_kind(source, data, cause):
    with pytest.raises(QAError, match=rf"(notes.txt|standard input): this is {cause}"):
        read_text(source(data))


@pytest.mark.parametrize(("data", "line"), [("one".encode("utf-16-le"), 1), (b"one\ntwo\0", 2)])
def test_a_nul_is_refused_with_its_line(source, data, line):
    with pytest.raises(QAError, match=f"line {line}: holds a NUL byte"):
        read_text(source(data))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_counts_unpacked_bytes(source, pack):
    assert len(read_text(source(pack(b"a" * 1000)), 1000)) == 1000
    with pytest.raises(QAError, match="limit of 1,000 bytes"):
        read_text(source(pack(b"a" * 1001)), 1000)


def test_endless_input_is_refused(monkeypatch):
    endless = SimpleNamespace(read=lambda size: b"a" * size)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=endless))
    with pytest.raises(QAError, match="standard input: holds more than"):
        read_text(Path("-"), 1000)


def test_a_huge_file_is_refused_unread(tmp_path):
    path = tmp_path / "huge.txt"
    path.touch()
    os.truncate(path, MAX_BYTES + 1)
    with pytest.raises(QAError, match="limit"):
        read_text(path)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:12] + data[20:]])
def test_damaged_gzip(source, damage):
    with pytest.raises(QAError, match="damaged or cut off"):
        read_text(source(damage(gzip.compress(TEXT.encode()))))


@pytest.mark.parametrize(("name", "cause"), [("absent.txt", "No such file"), ("", "directory")])
def test_paths_that_are_not_files(tmp_path, name, cause):
    with pytest.raises(QAError, match=f"{name}: cannot be read: .*{cause}"):
        read_text(tmp_path / name)


def test_no_permission(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "notes.txt").touch()
    monkeypatch.setattr(Path, "open", refuse)  # File modes do not stop root.
    with pytest.raises(QAError, match="Permission denied"):
        read_text(tmp_path / "notes.txt")
