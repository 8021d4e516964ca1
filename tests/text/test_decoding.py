import gzip
import io
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from qa.errors import QAError
from qa.text.decoding import MAX_BYTES, read_text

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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("text", [TEXT, ""])
def test_text_comes_back_unchanged(source, text, pack, encoding):
    assert read_text(source(pack(text.encode(encoding)))) == text


@pytest.mark.parametrize(
    ("data", "place"),
    [
        ("one\ncafé\n".encode("cp1252"), "line 2: byte 0xe9"),
        (b"\xef\xbb\xbfone\n\xe9\n", "line 2: byte 0xe9"),
        ("one".encode("utf-16"), "line 1: byte 0xf[ef]"),
        ("one".encode("utf-16-le"), "line 1: byte 0x00"),
        ("café".encode()[:-1], "line 1: byte 0xc3"),
    ],
)
def test_other_bytes_are_refused_with_the_place_and_the_fix(source, data, place):
    with pytest.raises(QAError, match=rf"(notes.txt|standard input), {place}.*\nSave it as UTF-8"):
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
