"""Files as labelling tools write them. Those in labels/ are model-written."""

import json
import shutil
from pathlib import Path

import pytest

from qa.datasets.reading import read_examples
from qa.runs.folders import Run

LABELS = Path(__file__).with_name("labels")
VILLAGE = ["Vera Lund", "noon", "the school hall"]
OWN = "--columns", "context=review,answer=human_ans_spans"
RIGHT = {
    "answer-case.csv": [*VILLAGE, "Emil Roth"],
    "answer-decomposed.csv": [read_examples(LABELS / "answer-decomposed.csv")[0].context[:-6]],
    "answer-whitespace.json": [
        *("Vera\nLund", "the school\r\nhall", "half  past six", "12\xa0euros", "Mill\nStreet")
    ],
    "haystack-annotation.csv": VILLAGE,
    "haystack-shared-question-id.json": ["Vera Lund", "Emil Roth"],
    "hf-predictions-dataset.jsonl": VILLAGE,
    "hf-train.parquet": VILLAGE,
    "label-studio-full.json": VILLAGE,
    "label-studio-min.json": VILLAGE,
    "label-studio.csv": VILLAGE,
    "list-cells-flattened.csv": VILLAGE,
    "list-cells-two-answers.csv": ["Lund", "noon", "hall"],
    "mrqa.jsonl": VILLAGE,
    "one-row-per-answer-ids.csv": ["Lund", "noon"],
    "one-row-per-answer.csv": ["Lund", "noon"],
    "own-column-names.csv": VILLAGE,
    "start-picks-second.json": ["Ida"],
}
TWICE = "Noor met Ida at the gate.\nLater the prize went to Ida."
SECOND = {"start": 50, "end": 53, "text": "Ida"}


@pytest.fixture
def read(tmp_path):
    def write_and_read(*records):
        (tmp_path / "data.json").write_text(json.dumps(records))
        return read_examples(tmp_path / "data.json")

    return write_and_read


@pytest.mark.parametrize("name", RIGHT)
def test_right_predictions_score_100_and_every_question_is_trained_on(qa, trained, tmp_path, name):
    flags, out = OWN * name.startswith("own"), tmp_path / "out.json"
    assert qa("predict", "--ckpt", trained, LABELS / name, out, *flags)[0] == 0
    out.write_text(json.dumps(dict(zip(json.loads(out.read_text()), RIGHT[name], strict=True))))
    assert qa("evaluate", LABELS / name, out, *flags)[1:] == (
        '{"exact_match": 100.0, "f1": 100.0}\n',
        "",
    )
    prepare = (
        "preprocess",
        "--train_file",
        LABELS / name,
        "--vectors=random",
        "--data_dir",
        tmp_path,
    )
    assert f"kept {len(RIGHT[name])} of {len(RIGHT[name])} " in qa(*prepare, *flags)[1]


def test_predictions_as_the_hubs_metric_takes_them(qa):
    files = LABELS / "hf-predictions-dataset.jsonl", LABELS / "hf-predictions.json"
    assert json.loads(qa("evaluate", *files)[1]) == {"exact_match": 100, "f1": 100}


@pytest.mark.parametrize("name", ["short-row.csv", "stray-quotes.tsv"])
def test_misquoted_rows_are_refused_with_their_line(refused, name):
    assert f"{name}, line 2: " in refused("evaluate", LABELS / name, LABELS / "hf-predictions.json")


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ((), "--columns context=NAME"),
        (("--columns", "context=review"), "--columns answer=NAME"),
        (("--columns", "context=review,answer=spans"), 'no "spans" column'),
    ],
)
def test_other_column_names_are_listed(refused, columns, said):
    err = refused(
        "evaluate", LABELS / "own-column-names.csv", LABELS / "hf-predictions.json", *columns
    )
    assert "'domain', 'question', 'review', 'human_ans_spans'" in err and said in err


@pytest.mark.parametrize("columns", ["review", "label=x", "context=", "answer=a,answers=b"])
def test_a_wrong_columns_flag(refused, columns):
    assert "FIELD=COLUMN" in refused("evaluate", "--columns", columns)


def test_a_named_column_beats_the_usual_one_and_serves_one_field(tmp_path):
    (tmp_path / "a.csv").write_text(
        'title,question,answer,"Fix, final",at\nOslo Oslo,Where?,x,Oslo,"(5, 9)"'
    )
    columns = {"context": "title", "answer": "fix final", "answer_start": "at"}
    (example,) = read_examples(tmp_path / "a.csv", columns)
    assert (example.answers, example.span) == (("Oslo",), (5, 9)) and "Oslo" not in example.article


def task(*annotations):
    guess = {"result": [{"value": {"start": 0, "end": 4, "text": "Noor"}}]}
    data = {"text": TWICE, "question": f"Who won {annotations}?"}
    return {"data": data, "annotations": annotations, "predictions": [guess]}


@pytest.mark.parametrize(
    "record",
    [
        {"context": TWICE, "question": "Who?", "answer": [SECOND]},
        {"context": TWICE, "question": "Who?", "answers": {"text": "Ida", "start": 50}},
        {"id": 1, "text": TWICE, "question": "Who?", "label": [SECOND], "annotator": 1},
        task({"result": [{"value": {"start": 50, "end": 53}}]}),
        {
            "context": TWICE,
            "qas": [
                {
                    "question": "Who?",
                    "answers": ["Ida"],
                    "detected_answers": [{"text": "Ida", "char_spans": [[50, 52]]}],
                }
            ],
        },
        {
            "context": TWICE,
            "question": "Who?",
            "answers": ["Ida"],
            "detected_answers": {"text": ["Ida"], "char_spans": [{"start": [50], "end": [52]}]},
        },
    ],
)
def test_the_stated_occurrence_is_labelled(read, record):
    (example,) = read(record)
    assert (example.answers, example.span) == (("Ida",), (50, 53))


def test_what_label_studio_holds_besides_answers(read):
    span, wrapped = {"value": SECOND}, {"value": {"start": 20, "end": 31, "text": r"gate.\nLater"}}
    choice = {"type": "choices", "value": {"choices": ["hard"]}}
    remark = {"type": "textarea", "from_name": "remark", "value": {"text": ["unsure"]}}
    examples = read(
        task({"result": [choice, span, remark]}, {"result": [wrapped]}),
        task({"was_cancelled": True, "result": [span]}),
        task(),
        task({"result": []}),
    )
    assert [e.answers for e in examples] == [("Ida", "gate.\nLater"), None, None, ()]


def test_haystack_ids_stay_unless_documents_share_them():
    shared, own = (LABELS / f"haystack-{n}" for n in ("shared-question-id.json", "annotation.csv"))
    assert [e.id for e in read_examples(shared) + read_examples(own)] == [
        "7-0",
        "7-1",
        "20",
        "21",
        "22",
    ]


@pytest.fixture
def half(tmp_path):
    (tmp_path / "half.csv").write_text("id,context,question,answer\n1,Mira,Who?,Mira\n2,Bo,Who?,\n")
    (tmp_path / "right.json").write_text('{"1": "Mira", "2": "Bo"}')
    return tmp_path / "half.csv"


@pytest.mark.parametrize(
    ("flags", "f1", "said"), [((), 50, "took"), (("--skip_blank",), 100, "skipped")]
)
def test_blank_answers_are_counted_wherever_they_matter(
    qa, trained, half, tmp_path, flags, f1, said
):
    notice, run = (
        f"{said} 1 of 2 questions with a blank answer (2)",
        shutil.copytree(trained, tmp_path / "run"),
    )
    files = "--train_file", half, "--dev_file", half, "--vectors=random", "--data_dir", tmp_path
    assert qa("preprocess", *files, *flags)[2].count(notice) == 2
    qa("preprocess", *files)
    shutil.copy(next(tmp_path.glob("qa-data-*/dev.jsonl")), Run(run).dev)
    for source in (
        (half, tmp_path / "right.json"),
        ("--ckpt", run, "--dataset", half),
        ("--ckpt", run),
    ):
        _, out, err = qa("evaluate", *source, *flags)
        assert json.loads(out)["f1"] == f1 and notice in err and "no question" not in err
        assert flags or "--skip_blank" in err


def test_questions_without_a_label_or_with_a_lost_one_are_counted(qa, half, tmp_path):
    rows = [
        {"id": n, "context": "Mira", "question": "Who?", "answer": a}
        for n, a in enumerate([None, "Mira", "Bo"])
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    _, out, err = qa("evaluate", tmp_path / "a.json", tmp_path / "right.json")
    assert json.loads(out)["f1"] == 100
    assert (
        "left out 1 without a label (0)" in err
        and "1 whose answer is not in its context (2)" in err
    )


def test_ids_that_pandas_wrote_with_a_point_find_their_predictions(qa, half, tmp_path):
    half.write_text("id,context,question,answer\n1.0,Mira,Who?,Mira\n2.0,Bo,Who?,Bo\n")
    assert json.loads(qa("evaluate", half, tmp_path / "right.json")[1])["f1"] == 100
