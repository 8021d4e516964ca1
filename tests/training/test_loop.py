import errno
import json
import math
import os
import shutil
import signal
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from qa import QAError, Reader
from qa.cli import demo
from qa.config import GRAPH_SETTINGS, PRESETS
from qa.datasets.example import Example
from qa.datasets.reading import read_examples
from qa.files import sole_writer
from qa.graph.model import DECODERS, MATCHERS
from qa.metrics import score
from qa.runs.checkpoints import AVERAGE, read_checkpoint
from qa.runs.folders import Run, TrainedRun
from qa.training import loop
from qa.training.devices import Devices
from qa.training.prepared import PreparedData
from qa.training.preprocessing import preprocess
from tests.helpers import (
    HELDOUT,
    TINY,
    as_flags,
    assert_same_weights,
    files_of,
    finish,
    sample,
    start,
    train,
)

EVERYTHING = TINY | {"average_decay": 0.9, "learning_rate_decay": 0.9, "vector_keep_prob": 0.9}


def without_times(run):
    return [line | {"seconds": 0} for line in run.history()]


def test_a_resumed_run_equals_an_unbroken_one(small_data, tmp_path):
    whole = train(small_data, tmp_path / "whole", epochs=2, **EVERYTHING)
    train(small_data, tmp_path / "parts", max_steps=5, **EVERYTHING)
    parts = train(small_data, tmp_path / "parts", epochs=2, **EVERYTHING)
    assert_same_weights(whole.folder, parts.folder)
    assert without_times(parts)[2:] == without_times(whole)


@pytest.fixture(scope="module")
def unbroken(sample_data, tmp_path_factory):
    return train(sample_data, tmp_path_factory.mktemp("unbroken"), epochs=3, **EVERYTHING)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_goes_on_after_a_signal(sample_data, unbroken, tmp_path, how):
    flags = "--data_dir", sample_data, "--run_dir", tmp_path, *as_flags(EVERYTHING)
    process = start("train", *flags, "--epochs=1000")
    while not Run(tmp_path).latest.exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(how)
    status, _, err = finish(process)
    assert status and ("Saved at step" in err) == (how != signal.SIGKILL)
    assert all(line.startswith(("Training", "step", "epoch", "Saved")) for line in err.splitlines())
    assert finish(start("train", *flags, "--epochs=3"))[0] == 0
    assert_same_weights(unbroken.folder, tmp_path, 1e-4)  # This process may use other kernels.
    assert [h["step"] for h in Run(tmp_path).history()] == [h["step"] for h in unbroken.history()]


def test_logs_hold_every_figure_in_both_forms(unbroken):
    history = unbroken.history()
    assert [h["step"] for h in history if {"loss", "parameter_norm"} <= h.keys()] == [100, 200, 213]
    scores = {"train_f1", "train_em", "validation_f1", "validation_em"}
    assert [h["epoch"] for h in history if scores <= h.keys()] == [1, 2, 3]
    (events,) = (unbroken.folder / "events").iterdir()
    drawn = {
        (e.step, v.tag): v.simple_value
        for e in tf.train.summary_iterator(str(events))
        for v in e.summary.value
    }
    logged = {
        (h["step"], k): v
        for h in history
        for k, v in h.items()
        if k not in ("step", "epoch", "seconds")
    }
    assert drawn == pytest.approx(logged)


def test_best_is_the_epoch_that_validation_chose_and_answers_with_the_average(unbroken):
    scored = [h for h in unbroken.history() if "validation_f1" in h]
    best = max(scored, key=lambda h: h["validation_f1"])
    assert TrainedRun(unbroken.folder).record["step"] == best["step"]
    state, latest = read_checkpoint(unbroken.latest)[0], TrainedRun(unbroken.latest).weights
    assert all((latest[name] == state[AVERAGE + name]).all() for name in latest)
    assert (latest["encoder/lstm"] != state["encoder/lstm"]).any()


def test_each_validation_scores_the_weights_of_its_own_step(unbroken, sample_data):
    held_out = PreparedData(sample_data).held_out()
    with Reader.load(unbroken.latest) as reader:
        assert (
            score(held_out, reader.predict(held_out))["f1"]
            == unbroken.history()[-1]["validation_f1"]
        )
    assert len({h["train_f1"] for h in unbroken.history() if "train_f1" in h}) == 3


def test_the_latest_checkpoint_is_kept_fresh_and_survives_a_full_disk(
    small_data, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", 0)
    savez, calls = np.savez, iter(range(100))

    def fill_disk(file, **arrays):
        if next(calls) == 3:
            file.write(b"PK")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        savez(file, **arrays)

    monkeypatch.setattr(np, "savez", fill_disk)
    with pytest.raises(OSError, match=r"latest\.npz"):
        train(small_data, tmp_path, max_steps=6, **TINY)
    assert TrainedRun(tmp_path).record["step"] == 3
    assert not list(tmp_path.glob("*partial"))
    assert train(small_data, tmp_path, max_steps=6, **TINY).history()[-1]["step"] == 6


def test_a_finished_run_says_so_and_a_changed_one_is_refused(
    small_data, sample_data, tmp_path, qa, refused
):
    command = "train", "--run_dir", tmp_path, *as_flags(TINY), "--max_steps=3"
    assert qa(*command, "--data_dir", small_data)[0] == 0
    assert math.isfinite(Run(tmp_path).history()[0]["loss"])
    before = files_of(tmp_path)
    status, out, _ = qa(*command, "--data_dir", small_data)
    assert status == 0 and "already finished" in out
    assert "keep_prob 0.8 (now 0.5)" in refused(
        *command, "--data_dir", small_data, "--keep_prob=.5"
    )
    assert "other data" in refused(*command, "--data_dir", sample_data)
    with sole_writer(tmp_path, "train"):
        assert "in use" in refused(*command, "--data_dir", small_data)
    assert files_of(tmp_path) == before


def test_a_run_that_lost_its_latest_checkpoint_keeps_its_best(trained, sample_data, tmp_path):
    run = Run(shutil.copytree(trained, tmp_path / "run"))
    run.latest.unlink()
    with pytest.raises(QAError, match="would replace best"):
        train(sample_data, run.folder, **demo.SETTINGS)
    assert run.best.read_bytes() == Run(trained).best.read_bytes()


def test_a_folder_with_the_users_own_log_is_not_taken_over(small_data, tmp_path, refused):
    (tmp_path / "metrics.jsonl").write_text("mine")
    assert "metrics.jsonl" in refused("train", "--data_dir", small_data, "--run_dir", tmp_path)
    assert (tmp_path / "metrics.jsonl").read_text() == "mine"


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_its_checkpoints(small_data, tmp_path):
    run = train(small_data, tmp_path, epochs=1, learning_rate=0.01, **TINY)
    manifest = run.manifest()
    manifest["settings"]["learning_rate"] = 1e38
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    before = run.best.read_bytes(), run.latest.read_bytes()
    with pytest.raises(QAError, match=r"NaN or infinite.*\n.*another --run_dir"):
        train(small_data, tmp_path, epochs=2, learning_rate=1e38, **TINY)
    assert (run.best.read_bytes(), run.latest.read_bytes()) == before


def test_the_advice_after_a_failure_works(small_data, sample_data, tmp_path, qa, refused):
    command = (
        "train",
        "--run_dir",
        tmp_path,
        "--data_dir",
        small_data,
        "--epochs=1",
        *as_flags(TINY),
    )
    err = refused(*command, "--learning_rate=1e38", "--data_dir", sample_data)
    assert "lower --learning_rate" in err and "--run_dir" not in err
    assert qa(*command)[0] == 0
    validation = PreparedData(small_data).folder / "validation.jsonl"
    assert Run(tmp_path).validation.read_bytes() == validation.read_bytes()


def test_a_device_that_runs_out_of_memory(small_data, trained, tmp_path, qa, refused, monkeypatch):
    def exhausted(*_):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM")

    command = "train", "--run_dir", tmp_path, "--data_dir", small_data, "--init_from", trained
    with monkeypatch.context() as patch:
        patch.setattr(
            loop.TrainingSession,
            "step",
            lambda *_: Devices().run(SimpleNamespace(run=exhausted), []),
        )
        assert refused(*command).endswith("Try a smaller --batch_size.\n")
    assert qa(*command, "--batch_size=4", "--max_steps=1")[0] == 0


@pytest.mark.parametrize(
    ("scores", "best"),
    [([50, 40, 45], 0), ([50, 50, 50], 0), ([40, 50, 50], 8), ([40, 50, 60], 11)],
)
def test_best_is_among_the_first_weights_each_epoch_and_the_last_step(
    small_data, trained, tmp_path, qa, monkeypatch, scores, best
):
    names, figures = ("train_f1", "train_em", "validation_f1", "validation_em"), iter(scores)
    monkeypatch.setattr(loop, "validate", lambda *_: (dict.fromkeys(names, next(figures)), {}))
    flags = "--data_dir", small_data, "--init_from", trained, "--batch_size=8", "--max_steps=11"
    status, out, _ = qa("train", "--run_dir", tmp_path, *flags)
    chosen = TrainedRun(tmp_path)
    assert (status, chosen.record["step"]) == (0, best)
    assert (chosen.fingerprint() == TrainedRun(trained).fingerprint()) == (best == 0)
    assert ("first weights" in out) == (best == 0)
    assert [h["epoch"] for h in Run(tmp_path).history() if "train_f1" in h] == [0, 1, 1.375]


def test_a_fine_tuned_run_allows_answers_as_long_as_its_labels(trained, tmp_path, qa):
    text = " ".join(f"w{n}" for n in range(20))
    example = Example("1", "How?", f"So {text} then.", (text,), (3, 3 + len(text)))
    preprocess([example], None, "random", tmp_path)
    command = "train", "--data_dir", tmp_path, "--run_dir", tmp_path / "run", "--init_from", trained
    command += ("--learning_rate=0.02",)
    assert "over 15 tokens" in qa(*command, "--max_answer_tokens=15", "--epochs=1")[2]
    assert qa(*command, "--epochs=12")[0] == 0
    with Reader.load(tmp_path / "run") as reader:
        assert reader.settings.max_answer_tokens == 20
        assert reader.predict([example]) == {"1": text}


def test_one_example_trains_and_says_what_it_validated_on(tmp_path, qa):
    preprocess(sample(1), None, "random", tmp_path)
    status, _, err = qa(
        "train",
        "--data_dir",
        tmp_path,
        "--run_dir",
        tmp_path / "r",
        "--epochs=1",
        "--hidden_size=4",
    )
    assert status == 0 and "validating on the training questions" in err


def test_fine_tuning_learns_new_words_and_leaves_its_source_alone(
    trained, reader, tmp_path, qa, refused
):
    def reworded(examples):
        return [replace(e, question=f"Zib {e.question[::-1]}") for e in examples]

    examples, heldout, before = (
        reworded(sample(120)),
        reworded(read_examples(HELDOUT)),
        files_of(trained),
    )
    preprocess(examples, None, "random", tmp_path / "data")
    command = "train", "--data_dir", tmp_path / "data", "--init_from", trained
    assert (
        qa(*command, "--run_dir", tmp_path / "run", "--learning_rate=0.005", "--epochs=5")[0] == 0
    )
    with Reader.load(tmp_path / "run") as tuned:
        f1 = [score(heldout, r.predict(heldout))["f1"] for r in (reader, tuned)]
    assert f1[1] > f1[0] + 10
    assert "hidden_size" in refused(*command, "--run_dir", tmp_path / "other", "--hidden_size=9")
    assert "untouched" in refused(*command, "--run_dir", trained)
    assert files_of(trained) == before


@pytest.mark.parametrize("fine_tuning", [False, True])
def test_a_teacher_without_soft_labels_is_noted(small_data, trained, tmp_path, qa, fine_tuning):
    flags = ["--init_from", trained] if fine_tuning else as_flags(TINY)
    command = "train", "--data_dir", small_data, "--run_dir", tmp_path, "--max_steps=1", *flags
    status, _, err = qa(*command, "--teacher_weight=0.5")
    assert status == 0 and "no soft labels" in err


def test_hints_that_the_data_lacks_are_noted(small_data, tmp_path, qa):
    command = "train", "--data_dir", small_data, "--run_dir", tmp_path, "--max_steps=1"
    status, _, err = qa(*command, *as_flags(TINY), "--hint_weight=1")
    assert status == 0 and "no hints" in err


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("matcher", MATCHERS)
def test_every_matcher_trains_with_every_decoder(tmp_path, matcher, decoder):
    preprocess(sample(4), None, "random", tmp_path)
    job = loop.TrainingJob(
        tmp_path, tmp_path, matcher=matcher, decoder=decoder, learning_rate=0.01, **TINY
    )
    vectors = loop.load_vectors(job.vectors)
    state, _ = loop.starting_point(job, vectors.width)
    session = loop.TrainingSession(state, job.settings, vectors.width, loop.Devices())
    batches = loop.TrainingBatches(job.data, vectors, job.settings)
    losses = [session.step(number, batches)[0] for number in range(1, 31)]
    session.close()
    assert losses[-1] < 0.85 * losses[0]


@pytest.mark.stress
@pytest.mark.parametrize(
    "preset",
    {tuple(getattr(s, n) for n in GRAPH_SETTINGS): name for name, s in PRESETS.items()}.values(),
)
def test_every_preset_learns_the_sample(sample_data, tmp_path, preset):
    small = {"hidden_size": 40, "batch_size": 20, "learning_rate": 0.005, "vector_keep_prob": 0.9}
    train(sample_data, tmp_path, preset, optimizer="adam", epochs=10, **small)
    heldout = read_examples(HELDOUT)
    with Reader.load(tmp_path) as reader:
        assert score(heldout, reader.predict(heldout))["f1"] >= 80
