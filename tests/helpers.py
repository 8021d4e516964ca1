"""Small runs and commands that many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qa.cli.demo import SAMPLE
from qa.datasets.reading import read_examples
from qa.runs.checkpoints import read_checkpoint, weight_names
from qa.training.job import TrainingJob

ROOT = Path(__file__).resolve().parents[1]
TRAIN, HELDOUT = SAMPLE / "train.json", SAMPLE / "heldout.json"
TINY = {"hidden_size": 8, "batch_size": 8}


def missing(reason):
    """Skip a test for want of something that a fresh clone lacks. CI must have it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def sample(count=None):
    return read_examples(TRAIN)[:count]


def train(data_dir, run_dir, preset=None, init_from=None, devices=None, **settings):
    from qa.training import loop
    from qa.training.devices import Devices

    job = TrainingJob(data_dir, run_dir, preset, init_from, **settings)
    with job.holding_run():
        loop.train(job, devices or Devices())
    return job.run


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def start(*arguments, env=None, **options):
    """`qa` in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(
        [sys.executable, "-m", "qa", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}),
        text=True,
        **(pipes | options),
    )


def finish(process, timeout=240):
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return process.returncode, out, err


def python(code, *arguments, env=None):
    """The JSON that a fresh interpreter prints."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, timeout=240, env=os.environ | (env or {})
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def files_of(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def assert_same_weights(run_dir, other_dir, tolerance=0.0):
    (one, record), (other, other_record) = (
        read_checkpoint(folder / "latest.npz") for folder in (run_dir, other_dir)
    )
    assert record["step"] == other_record["step"]
    for name in weight_names(one) if tolerance else one:
        np.testing.assert_allclose(one[name], other[name], rtol=0, atol=tolerance, err_msg=name)
