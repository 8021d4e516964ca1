"""A data folder: what preprocessing writes and training reads.

The manifest names a subfolder that holds everything else. It is replaced last, so a crash leaves
the old data or the new, and the folder's other files are never touched.
"""

import json
import math
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qa.data.corpus import Corpus
from qa.data.hints import Hints
from qa.errors import QAError
from qa.files import damage_as_error, read_stored_json, sole_writer, sync_files, write_json

FORMAT = 1
MANIFEST = "qa-data.json"
_PREFIX = "qa-data-"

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

    def _array(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.folder / name, mmap_mode="r"))


@contextmanager
def new_prepared_data(data_dir: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield an empty subfolder and a manifest to fill. They count once the block has ended well."""
    with sole_writer(data_dir, "preprocess"):
        folder = data_dir / f"{_PREFIX}{secrets.token_hex(6)}"
        manifest = {"format": FORMAT, "folder": folder.name}
        try:
            _remove_unused(data_dir)
            folder.mkdir()
            yield folder, manifest
            sync_files(folder)
            write_json(data_dir / MANIFEST, manifest)
        finally:
            _remove_unused(data_dir)


def _remove_unused(data_dir: Path) -> None:
    manifest = data_dir / MANIFEST
    named = manifest.read_bytes() if manifest.exists() else b""
    for folder in data_dir.glob(_PREFIX + "[0-9a-f]" * 12):
        if folder.name.encode() not in named:
            shutil.rmtree(folder)
