import numpy as np
import pytest

from qa import QAError, Reader
from qa.runs.folders import BUNDLED, TrainedRun
from qa.training.preprocessing import preprocess
from tests.helpers import TINY, files_of, sample, train
from tools.bundle import bundle


def test_a_bundle_is_the_run_in_float16_without_its_table(word_pieces, tmp_path):
    preprocess(sample(8), None, str(BUNDLED / "vectors"), tmp_path / "data")
    run = train(tmp_path / "data", tmp_path / "run", max_steps=1, **TINY)
    bundle(TrainedRun(run.folder), tmp_path / "bundle")
    assert files_of(tmp_path / "bundle").keys() == files_of(BUNDLED).keys()
    with Reader.load(run.folder) as whole, Reader.load(tmp_path / "bundle") as halved:
        logits = [reader.logits("Who left?", "Mira left at noon.") for reader in (whole, halved)]
    assert 0 < np.abs(np.subtract(*logits)).max() < 1e-2


def test_a_run_whose_vectors_the_hub_lacks_is_refused(trained, tmp_path):
    with pytest.raises(QAError, match="word pieces"):
        bundle(TrainedRun(trained), tmp_path)
    assert not list(tmp_path.iterdir())
