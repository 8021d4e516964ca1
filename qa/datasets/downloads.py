"""Downloading SQuAD and GloVe once, into a cache that only ever holds verified files."""

import hashlib
import io
import logging
import os
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

import platformdirs
from filelock import FileLock
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import http_stream_backoff, httpx

from qa.errors import QAError

logger = logging.getLogger(__name__)

SQUAD_MIRRORS = (
    "https://rajpurkar.github.io/SQuAD-explorer/dataset",
    "https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/"
    "240e165ab706d95bd4323653bb92421f446208cf/dataset",
)
SQUAD_SHA256 = {
    "train-v1.1.json": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    "dev-v1.1.json": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
}
GLOVE_MIRRORS = (
    "https://huggingface.co/stanfordnlp/glove/resolve/main",
    "https://nlp.stanford.edu/data",
)
GLOVE_TABLES = frozenset(f"glove.6B.{width}d.txt" for width in (50, 100, 200, 300))

TIMEOUT = httpx.Timeout(30.0, connect=5.0)
BUSY = (429, 503)
RETRIES_WHEN_BUSY = 3

Check = Callable[[Path], bool]


class _MirrorError(Exception):
    """Why one mirror did not give the file, in a few words."""


# The hub's client raises the last two for an answer that it can't parse, or that never ends.
_FAILURES = (_MirrorError, httpx.HTTPError, OfflineModeIsEnabled, ValueError, RecursionError)


class _Partial(io.BufferedWriter):
    def truncate(self, *_: Any) -> NoReturn:
        """The hub's client would start over for ever on a host that breaks off and can't resume."""
        raise httpx.DecodingError("the host ignores ranges")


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
            with FileLock(f"{target}.lock"):
                if not target.is_file():
                    _try_mirrors(target, mirrors, check)
    except OSError as error:
        raise QAError(
            f"Cannot save {target}: {error.strerror or error}.\n"
            "Put that right and run again, or set QA_CACHE to another folder."
        ) from error
    return target


def _try_mirrors(target: Path, mirrors: Sequence[str], check: Check) -> None:
    # Each mirror has its own partial file, since their copies need not be the same bytes.
    partials = {(url := f"{m}/{target.name}"): _partial_path(target, url) for m in mirrors}
    turns = [(url, 0) for url in sorted(partials, key=lambda url: -_size(partials[url]))]
    failures = {}
    for url, retries in turns:
        logger.info("Downloading %s to %s", url, target.parent)
        try:
            _fetch(url, partials[url], check, retries)
        except _FAILURES as failure:
            failures[url] = f"{urlsplit(url).hostname}: {_describe(failure)}"
            if _status(failure) in BUSY and not retries:  # It is waited for, after the others.
                turns.append((url, RETRIES_WHEN_BUSY))
            continue
        partials[url].replace(target)
        for partial in partials.values():
            partial.unlink(missing_ok=True)
        return
    raise QAError(
        f"Cannot download {target.name} ({'; '.join(failures.values())}).\n"
        "Run again to retry, or pass local files with --train_file, --dev_file and --vectors, "
        "or with `make preprocess SQUAD=FOLDER VECTORS=FILE`."
    )


def _fetch(url: str, partial: Path, check: Check, retries: int) -> None:
    """Complete `partial`. If the result is wrong, earlier bytes may be stale: start afresh once."""
    # This first look fails at once offline, where the download would retry, and obeys Retry-After.
    busy: Any = {"retry_on_status_codes": BUSY if retries else (), "max_retries": retries}
    with http_stream_backoff("GET", url, timeout=TIMEOUT, retry_on_exceptions=(), **busy) as answer:
        if answer.raise_for_status().headers.get("Content-Type", "").startswith("text/html"):
            raise _MirrorError("sent a web page")
    for _ in range(2):
        cause = "sent a wrong or damaged file"
        with _Partial(partial.open("ab", buffering=0)) as file:
            try:
                http_get(
                    url, file, resume_size=file.tell(), headers={"Accept-Encoding": "identity"}
                )
            except httpx.DecodingError:
                cause = "the download broke off"
            except (httpx.HTTPError, OSError) as error:
                # Status 416, or an OSError of no system call, says that the sizes disagree.
                if (
                    _status(error) not in (None, 416)
                    or not isinstance(error, OSError)
                    or error.errno
                ):
                    raise
            file.flush()
            os.fsync(file.fileno())
        if check(partial):
            return
        partial.unlink()
    raise _MirrorError(cause)


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _describe(error: Exception) -> str:
    if status := _status(error):
        return f"HTTP {status}"
    if "CERTIFICATE" in str(error):
        return "no secure connection; behind a proxy, set SSL_CERT_FILE"
    if isinstance(error, httpx.TimeoutException):
        return "no answer"
    if isinstance(error, httpx.ConnectError | OfflineModeIsEnabled):
        return "no connection"
    return str(error) if isinstance(error, _MirrorError) else "the download broke off"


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
