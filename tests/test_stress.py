"""Slow cases: `make stress`."""

import random
import resource
import time
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.inputs import write_table
from qa import Reader
from qa.datasets.reading import read_examples
from qa.datasets.stored import write_examples
from qa.runs.folders import Run, TrainedRun
from qa.training.prepared import PreparedData
from qa.training.preprocessing import preprocess
from qa.vectors.stored import load_vectors
from tests.helpers import (
    TINY,
    TRAIN,
    as_flags,
    assert_same_weights,
    files_of,
    finish,
    sample,
    start,
    train,
)

pytestmark = pytest.mark.stress


def killed_after(seconds, *command, once=lambda: True):
    process = start(*command)
    while not once() and process.poll() is None:
        time.sleep(0.005)
    time.sleep(seconds)
    process.kill()
    return finish(process)[0]


def test_25_kills_of_preprocessing_lose_nothing(tmp_path):
    write_table(tmp_path / "table.txt", sample(), 20_000, 50)
    data = tmp_path / "data"
    command = (
        "preprocess",
        "--train_file",
        TRAIN,
        "--vectors",
        tmp_path / "table.txt",
        "--data_dir",
        data,
    )
    assert finish(start(*command))[0] == 0
    first = PreparedData(data)
    vector = load_vectors(first.folder / "vectors")(["the"])
    moments, statuses = random.Random(0), []
    for _ in range(25):
        before = set(data.iterdir())
        began_writing = lambda before=before: set(data.iterdir()) - before  # noqa: E731
        statuses.append(killed_after(moments.uniform(0, 0.4), *command, once=began_writing))
        now = PreparedData(data)
        assert now.manifest["fingerprint"] == first.manifest["fingerprint"]
        assert (load_vectors(now.folder / "vectors")(["the"]) == vector).all()
    assert statuses.count(-9) > 5
    assert finish(start(*command))[0] == 0
    assert len(list(data.glob("qa-data-*"))) == 1


def test_25_kills_of_training_lose_nothing(small_data, tmp_path):
    run, moments, step = Run(tmp_path / "killed"), random.Random(0), 0
    command = "train", "--data_dir", small_data, *as_flags(TINY)

    def log_time():
        return run.metrics.exists() and run.metrics.stat().st_mtime_ns

    for _ in range(25):
        flags, before = ("--run_dir", run.folder, "--epochs=999"), log_time()
        began = lambda before=before: log_time() != before  # noqa: E731
        assert killed_after(moments.uniform(0, 2), *command, *flags, once=began) == -9
        if step or run.latest.exists():
            saved = TrainedRun(run.latest).record["step"]
            assert saved >= step
            step = saved
    assert step
    for folder in (run.folder, tmp_path / "unbroken"):
        assert (
            finish(start(*command, "--run_dir", folder, f"--max_steps={step + 8}", "--epochs=999"))[
                0
            ]
            == 0
        )
    assert_same_weights(run.folder, tmp_path / "unbroken")


@pytest.mark.parametrize("room", [100, 3000, 30_000])
def test_a_full_disk_is_an_error_and_the_rerun_finishes(tmp_path, room):
    """A limit on the size of files stands in for the disk: writes fail part-way in the same way."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    data, run = tmp_path / "data", tmp_path / "run"
    preparing = "preprocess", "--train_file", TRAIN, "--vectors=random", "--data_dir", data
    training = "train", "--data_dir", data, "--run_dir", run, *as_flags(TINY)
    for first, second in (
        (preparing, preparing),
        ((*training, "--max_steps=2"), (*training, "--max_steps=4")),
    ):
        assert finish(start(*first))[0] == 0
        status, _, err = finish(start(*second, preexec_fn=limit))
        assert status == 1 and "error: " in err and "Traceback" not in err
        assert len(PreparedData(data).examples)
    assert TrainedRun(Run(run).latest).record["step"] == 2
    assert finish(start(*training, "--max_steps=4"))[0] == 0


def test_a_table_over_2_gb_loads_trains_and_saves(tmp_path):
    write_table(tmp_path / "table.txt", sample(), 2_200_000)
    preprocess(sample(), None, str(tmp_path / "table.txt"), tmp_path / "data")
    (tmp_path / "table.txt").unlink()
    run = train(tmp_path / "data", tmp_path / "run", max_steps=2, **TINY)
    assert (run.vectors / "table.f32").stat().st_size > 2**31 > 1e6 > run.latest.stat().st_size
    assert np.isfinite(load_vectors(run.vectors)(["filler2000000"])).all()
    with Reader.load(run.folder) as reader:
        assert reader.answer("Who?", "Mira").text == "Mira"


def test_ten_contexts_of_1_4_mb_are_stored_in_proportion_and_train(tmp_path):
    examples, stories = [], sample(100)
    for n in range(10):
        filler = " ".join(f"Row {n}-{row} is empty." for row in range(68_000))
        context = f"{filler} {' '.join(dict.fromkeys(e.context for e in stories))}"
        examples += [
            replace(e, id=f"{n}{e.id}", context=context, span=None, article=str(n)) for e in stories
        ]
    write_examples(tmp_path / "long.jsonl", examples)
    size = (tmp_path / "long.jsonl").stat().st_size
    preprocess(read_examples(tmp_path / "long.jsonl"), None, "random", tmp_path / "data")
    assert 14e6 < size < sum(map(len, files_of(tmp_path / "data").values())) < 4 * size
    assert train(tmp_path / "data", tmp_path / "run", max_steps=2, **TINY).best.exists()
