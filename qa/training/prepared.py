"""A data folder: what preprocessing writes and training reads.

The manifest names a subfolder that holds everything else. It is replaced last, so a crash leaves
the old data or the new, and the folder's other files are never touched.
"""

import hashlib
import json
import math
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from qa.datasets.example import Example
from qa.datasets.stored import read_stored_examples
from qa.errors import QAError
from qa.files import damage_as_error, read_stored_json, remove_partials, sole_writer, write_json
from qa.text.corpus import Corpus
from qa.training.hints import Hints
from qa.vectors.stored import VECTOR_FILES, vectors_identity

FORMAT = 1
MANIFEST = "qa-data.json"
# Names the subfolders of a preprocessing that is under way, so that the next can clear up a kill.
_JOURNAL = ".qa-data-journal.json"
_SUBFOLDER = re.compile("qa-data-[0-9a-f]{12}")
_TRAINED_ON = (
    *("examples.npy", "hint_ranges.npy", "hint_states.npy", "sample.jsonl", "soft_labels.npy"),
    *("tokens.npy", "validation.jsonl", "words.json"),
)
_CONTENTS = (*_TRAINED_ON, "lengths.json", "dev.jsonl", *(f"vectors/{n}" for n in VECTOR_FILES))

# A training example. Context and question are a first token and a length; the answer is its first
# and last token, counted from the context's start.
EXAMPLE = np.dtype(
    [("context", "<i8", 2), ("question", "<i8", 2), ("answer", "<i4", 2), ("article", "<i4")]
)


class PreparedData:
    def __init__(self, data_dir: Path) -> None:
        if not (data_dir / MANIFEST).is_file():
            raise QAError(f"{data_dir} holds no prepared data: run `qa preprocess` first")
        self.manifest = read_stored_json(data_dir / MANIFEST, FORMAT)
        with damage_as_error(data_dir):
            self.folder: Path = data_dir / self.manifest["folder"]
            if fingerprint(self.folder) != self.manifest["fingerprint"]:
                raise QAError(f"{self.folder} is damaged: run `qa preprocess` again")
            self.examples = self._array("examples.npy")
            words = json.loads((self.folder / "words.json").read_bytes())
            self.corpus = Corpus(words, self._array("tokens.npy"))
            taught = self.manifest["soft_labels"]
            self.soft_labels = self._array("soft_labels.npy") if taught else None
            self.hints = None
            if self.manifest.get("hints"):
                self.hints = Hints(self._array("hint_ranges.npy"), self._array("hint_states.npy"))

    def steps_per_epoch(self, batch_size: int) -> int:
        return math.ceil(len(self.examples) / batch_size)

    def held_out(self) -> list[Example]:
        return read_stored_examples(self.folder / "validation.jsonl")

    def sample(self) -> list[Example]:
        """Some of the training questions, to score beside those that are held out."""
        return read_stored_examples(self.folder / "sample.jsonl")

    def _array(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.folder / name, mmap_mode="r"))


def fingerprint(folder: Path) -> str:
    """Equal for data that trains to the same result."""
    digest = hashlib.sha256(vectors_identity(folder / "vectors").encode())
    for path in filter(Path.exists, (folder / name for name in _TRAINED_ON)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@contextmanager
def new_prepared_data(data_dir: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield an empty subfolder and a manifest to fill. They count once the block has ended well."""
    with sole_writer(data_dir, "preprocess"):
        old = _subfolder_in_use(data_dir)
        _remove_unused(data_dir)
        folder = data_dir / f"qa-data-{secrets.token_hex(6)}"
        manifest = {"format": FORMAT, "folder": folder.name}
        write_json(data_dir / _JOURNAL, {"folders": list(filter(None, (old, folder.name)))})
        try:
            folder.mkdir()
            yield folder, manifest
            write_json(data_dir / MANIFEST, manifest)
        finally:
            _remove_unused(data_dir)


def _subfolder_in_use(data_dir: Path) -> str | None:
    path = data_dir / MANIFEST
    if not path.exists():
        return None
    with suppress(ValueError, LookupError, TypeError):
        if _SUBFOLDER.fullmatch(json.loads(path.read_bytes())["folder"]):
            return read_stored_json(path, FORMAT)["folder"]
    raise QAError(
        f"{path} is damaged, or is not from `qa preprocess`, so it is left alone.\n"
        "Move it away, or give another --data_dir."
    )


def _remove_unused(data_dir: Path) -> None:
    """Remove our files from the journal's subfolders, but for the one that the manifest names."""
    if not (data_dir / _JOURNAL).exists():
        return
    for name in set(read_stored_json(data_dir / _JOURNAL)["folders"]):
        folder = data_dir / name
        if name == _subfolder_in_use(data_dir) or not _SUBFOLDER.fullmatch(name):
            continue
        if not folder.is_symlink():
            remove_partials(folder, folder / "vectors")
            for file in _CONTENTS:
                (folder / file).unlink(missing_ok=True)
            for emptied in (folder / "vectors", folder):
                with suppress(OSError):  # It stays if the user has put something there.
                    emptied.rmdir()
    (data_dir / _JOURNAL).unlink()
