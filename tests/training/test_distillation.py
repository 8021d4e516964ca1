"""A teacher's soft labels and hints, from their files to the arrays of a batch."""

import json

import numpy as np
import pytest

from qa import QAError
from qa.config import HINT_WIDTH
from qa.training.hints import read_hints
from qa.training.preprocessing import preprocess
from qa.training.soft_labels import read_soft_labels
from tests.training.test_preprocessing import batches_of, numbered


def write_hints(path, starts_by_id, **changes):
    """Each piece's hint is its start plus 1, modulo 100."""
    starts = np.concatenate(list(starts_by_id.values()))
    arrays = {
        "ids": list(starts_by_id),
        "counts": [len(its_starts) for its_starts in starts_by_id.values()],
        "starts": starts,
        "states": np.tile(starts[:, None] % 100 + 1, HINT_WIDTH).astype(np.int8),
    }
    np.savez(path, **arrays | changes)
    return path


def first_labels(folder, step=1, **settings):
    batches = batches_of(folder, **settings)
    plan = batches.plan(step)
    return plan, batches.arrays(plan)[1]


def test_soft_labels_land_on_the_tokens_that_hold_their_offsets(tmp_path):
    row = {"id": "5-1", "start": [[3, 2 * np.log(3)], [0, 0]], "end": [[4, 1], [3, 1]]}
    (tmp_path / "soft.jsonl").write_text(json.dumps(row) + "\n")
    soft = read_soft_labels(tmp_path / "soft.jsonl")
    preprocess([numbered(5, 1)], None, "random", tmp_path, soft_labels=soft)
    teacher = first_labels(tmp_path, teacher_weight=0.5)[1].teacher[0]
    np.testing.assert_allclose(teacher, [[0.25, 0.75, 0, 0, 0], [0, 1, 0, 0, 0]], atol=1e-3)
    with pytest.raises(QAError, match="no id in common"):
        preprocess([numbered(6, 1)], None, "random", tmp_path, soft_labels=soft)
    (tmp_path / "soft.jsonl").write_text('{"id": 1}')
    with pytest.raises(QAError, match="line 1"):
        read_soft_labels(tmp_path / "soft.jsonl")


def test_a_token_takes_the_hint_of_its_first_piece(tmp_path):
    hints = read_hints(write_hints(tmp_path / "hints.npz", {"5-1": [3, 4, 6, 7], "6-2": [9]}))
    examples = [numbered(5, 1), numbered(7, 0), numbered(6, 2)]
    lines = preprocess(examples, None, "random", tmp_path, hints=hints)
    assert "hints for 2 questions" in lines
    plan, labels = first_labels(tmp_path, hint_weight=1.0)
    expected = [[0, 4, 7, 0, 0, 0, 0], [0] * 7, [0, 0, 0, 10, 0, 0, 0]]
    assert labels.hints[..., 0].tolist() == [expected[index] for index in plan.examples]
    with pytest.raises(QAError, match="hints have no id in common"):
        preprocess([numbered(7, 0)], None, "random", tmp_path, hints=hints)


@pytest.mark.parametrize("step", [1, 2, 3, 4])
def test_labels_follow_a_long_context_through_its_window_and_its_crops(tmp_path, step):
    example = numbered(1000, 650)
    start = example.span[0]
    soft = np.full((2, 12, 2), [-1, -1e4], np.float32)
    soft[:, :2] = [[start, 0], [start - 5 * 20, 0]]
    hints = read_hints(write_hints(tmp_path / "hints.npz", {example.id: [start - 5, start]}))
    preprocess([example], None, "random", tmp_path, soft_labels={example.id: soft}, hints=hints)
    settings = {"teacher_weight": 0.5, "hint_weight": 1.0, "crop_tokens": 9, "cropped_epochs": 3}
    labels = first_labels(tmp_path, step, **settings)[1]
    answer, cropped = labels.answers[0, 0], step <= 3
    assert labels.hints.shape[1] == (9 if cropped else 300)
    assert labels.teacher[0, 0, answer] == (1 if cropped else 0.5)
    assert labels.hints[0, answer, 0] == start % 100 + 1
    assert np.count_nonzero(labels.hints[0, :, 0]) == (2 if answer else 1)


@pytest.mark.parametrize(
    "changes",
    [
        {"counts": [3]},
        {"ids": ["a", "b"]},
        {"states": np.zeros((2, HINT_WIDTH))},
        {"starts": [4, 0]},
    ],
)
def test_hints_whose_arrays_disagree_are_refused(tmp_path, changes):
    with pytest.raises(QAError, match=r"hints\.npz"):
        read_hints(write_hints(tmp_path / "hints.npz", {"a": [0, 4]}, **changes))


@pytest.mark.parametrize("contents", [b"", b'{"id": "a"}', b"PK\x03\x04 cut short"])
def test_a_file_of_another_kind_is_refused_as_hints(tmp_path, contents):
    (tmp_path / "hints.npz").write_bytes(contents)
    with pytest.raises(QAError, match=r"hints\.npz"):
        read_hints(tmp_path / "hints.npz")
