import json
import socket
import time

import numpy as np
import pytest

from qa import QAError, Reader
from qa.runs.checkpoints import initial_weights
from qa.runs.folders import Run, TrainedRun
from qa.training.cluster import Cluster
from qa.training.devices import Devices
from tests.helpers import TINY, as_flags, assert_same_weights, finish, start, train

NO_DROPOUT = TINY | {"keep_prob": 1.0}


def two_workers(data_dir, run_dirs, settings):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{s.getsockname()[1]}" for s in (a, b)]}
        # Neither an evaluator nor a proxy that is down may keep the workers from each other.
        with socket.create_server(("127.0.0.1", 0)) as closed:
            nobody = f"127.0.0.1:{closed.getsockname()[1]}"
    cluster["evaluator"] = [nobody]
    return [
        start(
            *("train", "--data_dir", data_dir, "--run_dir", run_dir, *as_flags(settings)),
            env={
                "https_proxy": f"http://{nobody}",
                "no_proxy": "",
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": i}}
                ),
            },
        )
        for i, run_dir in enumerate(run_dirs)
    ]


@pytest.fixture(scope="module")
def alone(small_data, tmp_path_factory):
    return train(small_data, tmp_path_factory.mktemp("alone"), max_steps=20, **NO_DROPOUT).folder


def test_two_virtual_devices_match_one(small_data, alone, tmp_path):
    train(small_data, tmp_path, devices=Devices(virtual_cpus=2), max_steps=20, **NO_DROPOUT)
    assert_same_weights(alone, tmp_path, 1e-4)


def test_xla_matches_plain_loops(small_data, alone, tmp_path):
    train(small_data, tmp_path, devices=Devices(xla=True), max_steps=20, **NO_DROPOUT)
    assert_same_weights(alone, tmp_path, 1e-4)


def test_bfloat16_follows_float32(small_data, alone, tmp_path):
    flags = as_flags(NO_DROPOUT | {"max_steps": 20, "data_dir": small_data, "run_dir": tmp_path})
    status, _, err = finish(start("train", "--bfloat16", *flags))
    assert status == 0 and "in bfloat16" in err
    exact, rounded = (Run(folder).history()[-2]["loss"] for folder in (alone, tmp_path))
    assert rounded == pytest.approx(exact, rel=1e-3)
    # Adam magnifies rounding where a gradient is near zero, so compare the whole of each move.
    ends = [TrainedRun(folder / "latest.npz").weights for folder in (alone, tmp_path)]
    first = initial_weights({name: weight.shape for name, weight in ends[0].items()}, seed=0)
    moves = [np.concatenate([end[n] - first[n] for n in first], axis=None) for end in ends]
    assert np.corrcoef(moves)[0, 1] > 0.9


def test_a_run_moves_from_one_process_to_two_workers_and_back(small_data, alone, tmp_path):
    run, elsewhere = tmp_path / "run", tmp_path / "second machine"
    train(small_data, run, max_steps=2, **NO_DROPOUT)
    workers = two_workers(small_data, [run, elsewhere], NO_DROPOUT | {"max_steps": 20})
    for status, out, err in [finish(worker) for worker in workers]:
        assert status == 0, err
        assert "finished at step 20" in out
    assert not elsewhere.exists()
    assert_same_weights(alone, run, 1e-4)
    assert train(small_data, run, max_steps=21, **NO_DROPOUT).history()[-1]["step"] == 21
    with Reader.load(run) as reader:
        assert reader.answer("Who?", "Mira").text == "Mira"


@pytest.mark.parametrize("victim", [1, pytest.param(0, marks=pytest.mark.stress)])
def test_a_dead_worker_stops_the_other_and_training_resumes(small_data, tmp_path, victim):
    run = Run(tmp_path)
    workers = two_workers(small_data, [tmp_path] * 2, TINY | {"epochs": 10_000})
    try:
        while not run.latest.exists():
            assert all(worker.poll() is None for worker in workers)
            time.sleep(0.1)
    finally:
        workers[victim].kill()
        finish(workers[victim])
        status, _, err = finish(workers[1 - victim], timeout=60)
    assert status == 1 and "Start all the workers again" in err and "Traceback" not in err

    epochs = run.history()[-1]["epoch"] + 1
    results = [
        finish(w) for w in two_workers(small_data, [tmp_path] * 2, TINY | {"epochs": epochs})
    ]
    assert [status for status, _, _ in results] == [0, 0]
    assert "Resuming" in results[0][2]
    assert [h["epoch"] for h in run.history() if "train_f1" in h] == list(range(1, epochs + 1))


@pytest.mark.parametrize(
    "text",
    [
        "{",
        '{"cluster": {"worker": ["a:1", "b:1"]}}',
        '{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 2}}',
        '{"cluster": {"worker": ["a:1"], "ps": ["b:1"]}, "task": {"type": "worker", "index": 0}}',
        '{"cluster": {"worker": ["a", "b"]}, "task": {"type": "worker", "index": 0}}',
    ],
)
def test_a_bad_tf_config_is_an_error(text):
    with pytest.raises(QAError, match="TF_CONFIG"):
        Cluster(text)


def test_the_chief_comes_before_the_workers():
    cluster = {"worker": ["a:1"], "chief": ["b:1"]}
    task = {"type": "worker", "index": 0}
    assert Cluster(json.dumps({"cluster": cluster, "task": task})).index == 1


@pytest.mark.parametrize("others", [{}, {"evaluator": ["b:1"]}])
def test_an_evaluator_has_nothing_to_do(qa, monkeypatch, others):
    config = {"cluster": {"worker": ["a:1"], **others}, "task": {"type": "evaluator", "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    status, out, _ = qa("train")
    assert status == 0 and "nothing to do" in out
