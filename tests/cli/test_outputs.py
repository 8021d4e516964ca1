"""Predictions replace earlier predictions, and nothing else."""

import json
import os
import shutil

import pytest

from qa.cli.outputs import check_output
from qa.datasets.reading import read_examples
from tests.helpers import HELDOUT, files_of, finish, start

ID = read_examples(HELDOUT)[0].id


@pytest.fixture(params=["predict", "evaluate"])
def command(request, trained):
    def arguments(out, dataset=HELDOUT, run=trained):
        if request.param == "predict":
            return "predict", "--ckpt", run, dataset, out
        return "evaluate", "--ckpt", run, "--dataset", dataset, "--predictions_out", out

    return arguments


@pytest.mark.parametrize(
    "mine",
    [{"theme": "dark"}, {}, {ID: 0.25}, [{"id": ID, "prediction_text": "x"}], "notes"],
    ids=str,
)
def test_another_file_is_left_alone(command, refused, tmp_path, mine):
    (out := tmp_path / "config.json").write_text(json.dumps(mine))
    assert "--overwrite" in refused(*command(out))
    assert json.loads(out.read_text()) == mine


def test_overwrite_replaces_it(command, qa, tmp_path):
    (out := tmp_path / "config.json").write_text('{"theme": "dark"}')
    assert qa(*command(out), "--overwrite")[0] == 0
    assert ID in json.loads(out.read_text())


@pytest.mark.parametrize("earlier", ["", json.dumps({ID: "x", "other": "y"})])
def test_earlier_predictions_and_an_empty_file_may_be_replaced(tmp_path, earlier):
    (out := tmp_path / "out.json").write_text(earlier)
    assert check_output(out, [ID], [HELDOUT], overwrite=False) is None


def test_an_input_is_never_replaced_under_any_name(command, refused, trained, tmp_path):
    dataset, run = shutil.copy(HELDOUT, tmp_path), shutil.copytree(trained, tmp_path / "run")
    (tmp_path / "soft.json").symlink_to(dataset)
    os.link(dataset, tmp_path / "hard.json")
    before = files_of(tmp_path)
    for out in (HELDOUT.name, "soft.json", "hard.json", "run/best.npz", "run/run.json"):
        assert "is an input" in refused(*command(tmp_path / out, dataset, run), "--overwrite")
    assert files_of(tmp_path) == before


def test_standard_output_gets_the_predictions_alone(trained, tmp_path):
    (log := tmp_path / "log").write_text("mine\n")
    with log.open("a") as file:
        process = start("predict", "--ckpt", trained, HELDOUT, "/dev/stdout", stdout=file)
        assert finish(process)[0] == 0
    first, rest = log.read_text().split("\n", 1)
    assert first == "mine" and len(json.loads(rest)) == 100
