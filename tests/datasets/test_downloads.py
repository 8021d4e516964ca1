import errno
import gzip
import hashlib
import os
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit
from zipfile import ZIP_STORED

import pytest

from qa.datasets import downloads
from qa.datasets.downloads import SQUAD_MIRRORS
from qa.errors import QAError
from tests.vectors.test_table_files import mutate, zipped

BODY = random.Random(0).randbytes(4000)
GLOVE = zipped(dict.fromkeys(sorted(downloads.GLOVE_TABLES), b"the 1 2\n"), ZIP_STORED)


def reply(
    body=BODY, *, status=200, headers=(), ranges=True, compress=False, length=True, cut=None, wait=0
):
    """One way for a host to answer. `cut` is how many bytes it sends before it hangs up."""

    def send(handler, offset):
        code, fields = status, dict(headers)
        content = gzip.compress(body) if compress else body
        if compress:
            fields["Content-Encoding"] = "gzip"
        if offset and ranges and status == 200:
            code = 206 if offset < len(content) else 416
            fields.setdefault("Content-Range", f"bytes {offset}-{len(content) - 1}/{len(content)}")
            content = content[offset:]
        if length:
            fields["Content-Length"] = str(len(content))
        time.sleep(wait)
        handler.send_response(code)
        for name, value in fields.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(content[:cut])

    return send


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server.hosts[int(self.path.split("/")[1])]
        if self.headers["Accept-Encoding"] != "identity":  # The first look, which reads no body.
            return (host.looks.pop(0) if host.looks else host.replies[0])(self, 0)
        offset = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        host.offsets.append(offset)
        send = host.replies.pop(0) if len(host.replies) > 1 else host.replies[0]
        return send(self, offset)

    def log_message(self, *args):
        pass


class Host:
    """A mirror that gives its replies in turn, repeats the last, and records what it was asked."""

    def __init__(self, server, replies):
        self.url = f"http://127.0.0.1:{server.server_port}/{len(server.hosts)}"
        self.replies, self.looks, self.offsets = list(replies), [], []
        server.hosts.append(self)


@pytest.fixture(scope="module")
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hosts = []
        server.handle_error = lambda *args: None  # clients hang up on replies they refuse
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield lambda *replies: Host(server, replies)
        server.shutdown()


@pytest.fixture
def dead_url():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch, dead_url):
    """Keep every test on this machine and out of the user's own cache."""
    monkeypatch.setenv("QA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "SQUAD_MIRRORS", [dead_url])
    monkeypatch.setattr(downloads, "GLOVE_MIRRORS", [dead_url])
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 100)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    waited = []
    for module in ("file_download", "utils._http"):
        monkeypatch.setattr(f"huggingface_hub.{module}.time", SimpleNamespace(sleep=waited.append))
    return waited


def fetch(*hosts):
    mirrors = [getattr(host, "url", host) for host in hosts]
    path = downloads.download("file.bin", mirrors, lambda path: path.read_bytes() == BODY)
    assert path.read_bytes() == BODY
    assert not list(path.parent.glob("*.partial"))
    return path


def test_a_file_is_downloaded_once(host, cache):
    mirror = host(reply())
    assert fetch(mirror) == fetch(mirror) == cache / "file.bin"
    assert mirror.offsets == [0]


def test_the_default_cache_is_the_users(monkeypatch):
    monkeypatch.delenv("QA_CACHE")
    assert downloads.cache_folder().is_absolute()
    assert "qa" in downloads.cache_folder().parts


CUT = reply(cut=1000)
RECOVERIES = {
    "breaks off again and again": ([CUT], [0, 1000, 2000, 3000]),
    "ignores Range": ([CUT, reply(ranges=False)], [0, 1000, 0]),
    "sends another range": (
        [CUT, reply(status=206, headers={"Content-Range": "bytes 0-9/9"}), reply()],
        [0, 1000, 0],
    ),
    "compresses": ([reply(compress=True)], [0]),
    "compresses a range": ([CUT, reply(compress=True)], [0, 1000, 0]),
    "gives no length": ([reply(length=False)], [0]),
    "has changed its file": ([reply(BODY[::-1], cut=1000), reply()], [0, 1000, 0]),
    "had a longer file": ([reply(BODY * 2, cut=5000), reply()], [0, 5000, 0]),
    "breaks off after the last byte": ([reply(BODY * 2, cut=4000), reply()], [0, 4000]),
}


@pytest.mark.parametrize("kind", RECOVERIES)
def test_a_download_survives_a_host_that(host, kind):
    replies, offsets = RECOVERIES[kind]
    mirror = host(*replies)
    fetch(mirror)
    assert mirror.offsets == offsets


def test_a_redirect_keeps_the_range(host):
    store = host(reply(cut=3000))
    fetch(host(reply(b"", status=302, headers={"Location": f"{store.url}/file.bin"})))
    assert store.offsets == [0, 3000]


WEB_PAGE = reply(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}, ranges=False)
FAILURES = {
    "missing": (reply(status=404), "HTTP 404"),
    "down": (reply(b"", status=503), "HTTP 503"),
    "web page": (WEB_PAGE, "web page"),
    "wrong bytes": (reply(BODY[::-1]), "wrong or damaged"),
    "no bytes": (reply(b""), "wrong or damaged"),
    "unasked 416": (reply(status=416), "HTTP 416"),
    "cut off without a length": (reply(cut=1000, length=False), "wrong or damaged"),
    "always cut off at one place": (reply(cut=1000, ranges=False), "broke off"),
    "falsely compressed": (reply(headers={"Content-Encoding": "gzip"}), "broke off"),
}


@pytest.mark.parametrize("kind", FAILURES)
def test_a_bad_host_is_an_error_alone_and_skipped_before_a_good_one(host, cache, kind):
    bad_reply, cause = FAILURES[kind]
    bad, good = host(bad_reply), host(reply())
    with pytest.raises(QAError, match=cause):
        fetch(bad)
    assert not (cache / "file.bin").exists()
    fetch(bad, good)
    assert good.offsets == [0]


def test_a_dead_first_host_is_skipped(host, dead_url):
    fetch(dead_url, host(reply()))


def test_a_silent_host_is_given_up(host, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT", 0.05)
    with pytest.raises(QAError, match="no answer"):
        fetch(host(reply(wait=1)))


@pytest.mark.parametrize("outage", [reply(status=503), WEB_PAGE])
def test_a_later_run_resumes_from_the_mirror_that_got_furthest(host, outage):
    first, second = host(outage), host(CUT, reply(status=503), outage)
    with pytest.raises(QAError):
        fetch(first, second)
    first.replies = second.replies = [reply()]
    fetch(first, second)
    assert (first.offsets, second.offsets) == ([], [0, 1000, 1000])


def test_a_busy_host_is_waited_for_as_long_as_it_asks_but_only_after_the_others(host, waits):
    busy, good = host(reply()), host(reply())
    busy.looks = [reply(status=503, headers={"Retry-After": "20"})] * 3
    fetch(busy, good).unlink()
    assert not waits and good.offsets == [0]
    fetch(busy)
    assert len(waits) == 1 and 20 <= waits[0] <= 21


def test_squad_has_a_second_host():
    assert len({urlsplit(url).hostname for url in SQUAD_MIRRORS}) == 2


@pytest.mark.parametrize(
    "get", [downloads.glove_file, lambda: downloads.squad_file("dev-v1.1.json")]
)
def test_no_network_says_how_to_pass_local_files(get):
    with pytest.raises(QAError, match="no connection") as caught:
        get()
    _, advice = str(caught.value).splitlines()
    for way in ["--train_file", "--dev_file", "--vectors", "SQUAD=FOLDER VECTORS=FILE"]:
        assert way in advice


def test_a_full_disk_is_not_blamed_on_the_host(host, monkeypatch, cache):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    spare = host(reply())
    with pytest.raises(QAError, match=r"file.bin: No space left on device.\n.*QA_CACHE"):
        fetch(host(reply()), spare)
    assert not spare.offsets
    assert not (cache / "file.bin").exists()


def test_a_cache_that_is_no_folder_is_an_error(host, cache):
    cache.touch()
    with pytest.raises(QAError, match="QA_CACHE"):
        fetch(host(reply()))


def test_callers_at_the_same_time_share_one_download(host):
    mirror = host(reply(wait=0.2))
    with ThreadPoolExecutor() as pool:
        list(pool.map(fetch, [mirror] * 3))
    assert mirror.offsets == [0]


def test_squad_must_match_its_hash(host, monkeypatch):
    monkeypatch.setattr(downloads, "SQUAD_MIRRORS", [host(reply()).url])
    with pytest.raises(QAError, match="wrong or damaged"):
        downloads.squad_file("dev-v1.1.json")
    monkeypatch.setitem(downloads.SQUAD_SHA256, "dev-v1.1.json", hashlib.sha256(BODY).hexdigest())
    assert downloads.squad_file("dev-v1.1.json").read_bytes() == BODY


@pytest.mark.parametrize("name", downloads.SQUAD_SHA256)
def test_the_hashes_are_those_of_the_official_files(real_file, name):
    content = real_file(f"squad/{name}").read_bytes()
    assert hashlib.sha256(content).hexdigest() == downloads.SQUAD_SHA256[name]


@pytest.mark.parametrize(
    "bad_zip",
    [GLOVE[:-30], GLOVE.replace(b"the 1", b"the 7", 1), zipped({"glove.6B.50d.txt": b"a 1"})],
    ids=["cut off", "changed digit", "tables missing"],
)
def test_glove_must_be_a_sound_zip_of_all_its_tables(host, monkeypatch, bad_zip):
    mirrors = [host(reply(bad_zip)).url, host(reply(GLOVE)).url]
    monkeypatch.setattr(downloads, "GLOVE_MIRRORS", mirrors)
    assert downloads.glove_file().read_bytes() == GLOVE


def random_reply(rng):
    return reply(
        mutate(BODY, rng) if rng.random() < 0.3 else BODY,
        status=rng.choice([200] * 9 + [206, 302, 416, 500]),
        ranges=rng.random() < 0.7,
        compress=rng.random() < 0.2,
        length=rng.random() < 0.8,
        cut=rng.choice([None, rng.randrange(len(BODY))]),
    )


@pytest.mark.parametrize("count", [100, pytest.param(3000, marks=pytest.mark.stress)])
def test_any_run_of_faults_gives_the_file_or_an_error(host, cache, count):
    rng, mirrors = random.Random(count), [host(), host()]
    for _ in range(count):
        for mirror in mirrors:
            mirror.replies = [random_reply(rng) for _ in range(3)]
        try:
            fetch(*mirrors).unlink()
        except QAError:
            assert not (cache / "file.bin").exists()
