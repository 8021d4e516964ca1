"""Downloading SQuAD and GloVe once, into a cache that only ever holds verified files."""

import hashlib
import logging
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import filelock
import platformdirs
import requests
from tqdm import tqdm

from qa.errors import QAError

logger = logging.getLogger(__name__)

SQUAD_MIRRORS = ("https://rajpurkar.github.io/SQuAD-explorer/dataset",)
SQUAD_SHA256 = {
    "train-v1.1.json": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    "dev-v1.1.json": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
}
GLOVE_MIRRORS = (
    "https://huggingface.co/stanfordnlp/glove/resolve/main",
    "https://nlp.stanford.edu/data",
)
GLOVE_TABLES = frozenset(f"glove.6B.{width}d.txt" for width in (50, 100, 200, 300))

CONNECT_SECONDS = 5.0
STALL_SECONDS = 30.0
CHUNK_BYTES = 1 << 16

Check = Callable[[Path], bool]


class _MirrorError(Exception):
    """Why one mirror did not give the file, in a few words."""


def squad_file(name: str) -> Path:
    """The official "train-v1.1.json" or "dev-v1.1.json"."""
    sha256 = SQUAD_SHA256[name]
    return download(name, SQUAD_MIRRORS, lambda path: _sha256(path) == sha256)


def glove_file() -> Path:
    """The zip of the GloVe 6B tables."""
    return download("glove.6B.zip", GLOVE_MIRRORS, _is_glove_zip)


def cache_folder() -> Path:
    return Path(os.environ.get("QA_CACHE") or platformdirs.user_cache_dir("qa")).expanduser()


def download(name: str, mirrors: Sequence[str], check: Check) -> Path:
    """The cached file `name`, fetched if need be from the first mirror whose copy passes `check`.

    A mirror is the URL of a folder that holds the file.
    """
    target = cache_folder() / name
    try:
        if not target.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            with _locked(target):
                if not target.is_file():
                    _try_mirrors(target, mirrors, check)
    except OSError as error:
        raise QAError(
            f"Cannot save {target}: {error.strerror or error}.\n"
            "Put that right and run again, or set QA_CACHE to another folder."
        ) from error
    return target


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    lock = filelock.FileLock(target.with_name(f"{target.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        logger.info("Waiting for another process that is downloading %s.", target.name)
        held = lock.acquire()
    with held:
        yield


def _try_mirrors(target: Path, mirrors: Sequence[str], check: Check) -> None:
    # Each mirror has its own partial file, since their copies need not be the same bytes.
    urls = [f"{mirror}/{target.name}" for mirror in mirrors]
    partials = {url: _partial_path(target, url) for url in urls}
    failures = []
    for url in sorted(urls, key=lambda url: -_size(partials[url])):
        logger.info("Downloading %s to %s", url, target.parent)
        try:
            _fetch_verified(url, partials[url], check)
        except _MirrorError as failure:
            failures.append(f"{urlsplit(url).hostname}: {failure}")
            continue
        partials[url].replace(target)
        for partial in partials.values():
            partial.unlink(missing_ok=True)
        return
    raise QAError(
        f"Cannot download {target.name} ({'; '.join(failures)}).\n"
        "Run again to retry, or pass local files with --train_file, --dev_file and --vectors, "
        "or with `make preprocess SQUAD=FOLDER VECTORS=FILE`."
    )


def _fetch_verified(url: str, partial: Path, check: Check) -> None:
    """Complete `partial`. If the result is wrong, earlier bytes may be stale: start afresh once."""
    for _ in range(2):
        resumed = _fetch_to_end(url, partial)
        if partial.exists() and check(partial):
            return
        partial.unlink(missing_ok=True)
        if not resumed:
            break
    raise _MirrorError("sent a wrong or damaged file")


def _fetch_to_end(url: str, partial: Path) -> bool:
    """Ask again for as long as each request gets further. Returns whether the last one resumed."""
    while True:
        offset = _size(partial)
        try:
            _fetch_from(offset, url, partial)
        except requests.RequestException as error:
            if _size(partial) <= offset:
                raise _MirrorError(_describe(error)) from error
        else:
            return offset > 0


def _fetch_from(offset: int, url: str, partial: Path) -> None:
    """Make one request. An answer that cannot be joined to `partial` leaves it as it is."""
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    timeout = (CONNECT_SECONDS, STALL_SECONDS)
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        if not response.ok:
            raise _MirrorError(f"HTTP {response.status_code}")
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise _MirrorError("sent a web page")
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            _save(response, partial, 0)
        elif _continues_from(offset, response):
            _save(response, partial, offset)


def _save(response: requests.Response, partial: Path, offset: int) -> None:
    length = response.headers.get("Content-Length", "")
    total = offset + int(length) if length.isdecimal() and not _is_compressed(response) else None
    with (
        partial.open("ab" if offset else "wb") as file,
        tqdm(total=total, initial=offset, unit="B", unit_scale=True, disable=None) as bar,
    ):
        for chunk in response.iter_content(CHUNK_BYTES):
            bar.update(file.write(chunk))
        file.flush()
        os.fsync(file.fileno())


def _continues_from(offset: int, response: requests.Response) -> bool:
    """The range of a compressed answer counts compressed bytes, so it never lines up."""
    content_range = response.headers.get("Content-Range", "")
    return content_range.startswith(f"bytes {offset}-") and not _is_compressed(response)


def _is_compressed(response: requests.Response) -> bool:
    return response.headers.get("Content-Encoding", "identity") != "identity"


def _describe(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection; behind a proxy, set REQUESTS_CA_BUNDLE"
    if isinstance(error, requests.Timeout):
        return "no answer"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    return "the download broke off"


def _partial_path(target: Path, url: str) -> Path:
    tag = hashlib.sha256(url.encode()).hexdigest()[:8]
    return target.with_name(f"{target.name}.{tag}.partial")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_glove_zip(path: Path) -> bool:
    """The mirrors' zips differ by a few bytes, so the zip's own checksums are the test."""
    logger.info("Checking the download.")
    try:
        with zipfile.ZipFile(path) as archive:
            return GLOVE_TABLES.issubset(archive.namelist()) and archive.testzip() is None
    except Exception:  # damage surfaces as any of a dozen exception types
        return False
