import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa.datasets.example import Example
from qa.datasets.predictions import read_predictions
from qa.datasets.reading import read_examples
from qa.errors import QAError
from qa.metrics import exact_match, f1, official_scores, score

phrases = st.lists(st.sampled_from(["the", "A", "red", "Red.", "door", "1918", "-"])).map(" ".join)


def examples(**answers):
    return [Example(key, "Which?", "A context.", texts) for key, texts in answers.items()]


@pytest.mark.parametrize(
    ("prediction", "answers", "expected_match", "expected_f1"),
    [
        ("The  Red\tdoor!", ["red door"], 1, 1),
        ("red", ["red door"], 0, 2 / 3),
        ("door red", ["red door"], 0, 1),
        ("red red red", ["red door"], 0, 0.4),
        ("red door", ["blue", "a red door", "red"], 1, 1),
        ("blue-grey", ["bluegrey"], 1, 1),
        ("1914–1918", ["1914-1918"], 0, 0),  # Only ASCII punctuation is dropped.
        ("theatre", ["atre"], 0, 0),
        ("", ["red"], 0, 0),
        ("", ["."], 1, 0),  # The 1.1 script gives no F1 where there are no words to share.
        ("", [], 1, 1),
        ("the", [], 1, 1),
        ("red", [], 0, 0),
    ],
)
def test_one_prediction(prediction, answers, expected_match, expected_f1):
    assert exact_match(prediction, answers) == expected_match
    assert f1(prediction, answers) == pytest.approx(expected_f1)


@given(phrases, phrases, phrases)
def test_f1_is_symmetric_bounded_and_best_over_answers(a, b, c):
    assert 0 <= f1(a, [b]) == pytest.approx(f1(b, [a]))
    assert f1(a, [b, c]) == max(f1(a, [b]), f1(a, [c])) <= 1


def test_missing_predictions_score_zero_and_extra_ones_are_ignored():
    dataset = examples(a=("red",), b=("blue",), c=(), d=())
    assert score(dataset, {"a": "red", "c": "", "z": "blue"}) == {"exact_match": 50, "f1": 50}


def test_the_keys_are_those_of_the_official_script_for_that_version():
    predictions = {"a": "red", "b": "red door", "c": "", "d": "red"}
    version_1 = examples(a=("red",), b=("red",))
    assert list(official_scores(version_1, predictions)) == ["exact_match", "f1"]
    assert official_scores(version_1 + examples(c=(), d=(), e=()), predictions) == pytest.approx(
        {"exact_match": 40, "exact": 40, "f1": 160 / 3, "total": 5}
        | {"HasAns_exact": 50, "HasAns_f1": 250 / 3, "HasAns_total": 2}
        | {"NoAns_exact": 100 / 3, "NoAns_f1": 100 / 3, "NoAns_total": 3}
    )
    assert "HasAns_total" not in official_scores(examples(c=()), predictions)


def test_answers_without_words_count_only_under_the_1_1_rule():
    predictions = {"a": "", "b": "", "c": ""}
    version_1 = examples(a=(".", "red"), b=("the",))
    assert score(version_1, predictions) == {"exact_match": 100, "f1": 0}
    version_2 = version_1 + examples(c=())
    assert score(version_2, predictions) == pytest.approx({"exact_match": 200 / 3, "f1": 200 / 3})


@pytest.mark.parametrize(("dataset", "cause"), [(examples(a=None), "'a'"), ([], "no questions")])
def test_nothing_to_score_against(dataset, cause):
    with pytest.raises(QAError, match=cause):
        score(dataset, {"a": "red"})


@pytest.mark.parametrize(
    ("name", "expected_match", "expected_f1"),
    [
        ("match_lstm_boundary_ensemble", 67.63481551561021, 76.75556184979695),
        ("logistic_regression", 40.14191106906339, 50.98153647324461),
    ],
)
def test_published_scores(real_file, name, expected_match, expected_f1):
    dataset = read_examples(real_file("squad/dev-v1.1.json"))
    scores = score(dataset, read_predictions(real_file(f"predictions/{name}.json")))
    assert scores == pytest.approx({"exact_match": expected_match, "f1": expected_f1}, abs=1e-10)


def test_never_answering_squad_2_scores_its_unanswerable_share(real_file):
    dataset = read_examples(real_file("squad/dev-v2.0-half.json"))
    share = 100 * 3168 / 6078
    scores = score(dataset, {example.id: "" for example in dataset})
    assert scores == pytest.approx({"exact_match": share, "f1": share})
