"""python -m tools.bundle RUN: make a run the reader that ships with the package."""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from qa.errors import QAError
from qa.files import copy_file, write_json
from qa.runs.checkpoints import write_checkpoint
from qa.runs.folders import BUNDLED, FORMAT, MANIFEST, Run, TrainedRun
from qa.vectors import stored, word_pieces
from qa.vectors.hub import PINNED_REVISIONS


def bundle(trained: TrainedRun, folder: Path) -> None:
    """Keep the weights in float16 and the fitted projection; the table stays on the hub."""
    if stored.describe_vectors(trained.run.vectors).get("source") not in PINNED_REVISIONS:
        raise QAError(f"{trained.run.folder} was not trained on word pieces of a pinned revision")
    target = Run(folder)
    target.vectors.mkdir(parents=True, exist_ok=True)
    for name in (stored.MANIFEST, word_pieces.PROJECTION):
        copy_file(trained.run.vectors / name, target.vectors / name)
    halved = {name: weight.astype(np.float16) for name, weight in trained.weights.items()}
    write_checkpoint(target.best, halved, {"step": trained.record["step"]})
    write_json(folder / MANIFEST, {"format": FORMAT, "settings": asdict(trained.settings)})


if __name__ == "__main__":
    bundle(TrainedRun(sys.argv[1]), BUNDLED)
