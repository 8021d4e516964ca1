import os
import stat
import threading

import pytest

from qa.files import remove_partials, replacing, write_bytes


def test_a_link_and_a_mode_stay(tmp_path):
    target, link = tmp_path / "private.json", tmp_path / "link.json"
    target.touch(0o600)
    link.symlink_to(target.name)
    with replacing(link) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"new")
    assert link.is_symlink() and target.read_bytes() == b"new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_link_to_nothing_gets_its_file_and_a_circle_is_an_error(tmp_path):
    (tmp_path / "link").symlink_to("later")
    write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "later").read_bytes() == b"new"
    (tmp_path / "circle").symlink_to("circle")
    with pytest.raises(OSError, match="circle"):
        write_bytes(tmp_path / "circle", b"new")


def test_a_new_file_obeys_the_umask(tmp_path):
    (tmp_path / "plain").touch()
    write_bytes(tmp_path / "ours", b"")
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_fifo_is_written_through(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    threading.Thread(target=write_bytes, args=(fifo, b"new"), daemon=True).start()
    assert fifo.read_bytes() == b"new" and fifo.is_fifo()


def test_a_descriptor_is_written_at_its_own_position(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"one ")
        write_bytes(tmp_path / "stdout", b"two ")
        log.write(b"three")
    assert (tmp_path / "log").read_bytes() == b"one two three"


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("mine")
    monkeypatch.setattr(os, "access", lambda *_: False)  # File modes do not stop root.
    with pytest.raises(PermissionError):
        write_bytes(tmp_path / "kept", b"new")
    assert (tmp_path / "kept").read_text() == "mine"


def test_a_failure_leaves_the_old_file_and_a_kills_remains_are_cleared(tmp_path):
    for name in ("old", ".old.partial"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(KeyError), replacing(tmp_path / "old"):
        assert len(list(tmp_path.iterdir())) == 3
        remove_partials(tmp_path)
        assert len(list(tmp_path.iterdir())) == 2
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]
