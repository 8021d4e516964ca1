import csv
import gzip
import io
import json
import random
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa.datasets.example import Example
from qa.datasets.reading import read_examples, read_predictions, write_examples
from qa.errors import QAError

ROOT = Path(__file__).resolve().parents[2]

CAFE = 'Zoë opened the café, "Blue Door";\nit was 1918.'
RAIN = "It rained in Oslo. Then Oslo froze."
CLEAN = [
    Example("1", "Who opened it?", CAFE, ("Zoë",), (0, 3), "Cafe"),
    Example("2", "When, roughly?", CAFE, ("1918",), (41, 45), "Cafe"),
    Example("3", "What froze?", RAIN, ("Oslo",), (24, 28), "Rain"),
]
HEADER = ["id", "title", "context", "question", "answer", "answer_start"]
CELLS = [[e.id, e.article, e.context, e.question, e.answers[0], e.span[0]] for e in CLEAN]


def squad(examples=CLEAN):
    articles = {}
    for e in examples:
        answers = [{"text": e.answers[0], "answer_start": e.span[0]}]
        question = {"id": e.id, "question": e.question, "answers": answers}
        articles.setdefault(e.article, {}).setdefault(e.context, []).append(question)
    data = [
        {"title": title, "paragraphs": [{"context": c, "qas": q} for c, q in contexts.items()]}
        for title, contexts in articles.items()
    ]
    return json.dumps({"version": "1.1", "data": data}, ensure_ascii=False)


def flat(e):
    answers = {"text": list(e.answers), "answer_start": [e.span[0]]}
    return {
        **dict(zip(HEADER, [e.id, e.article, e.context, e.question], strict=False)),
        "answers": answers,
    }


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def nested_sheet(template):
    cells = [[*row[:4], template.format(*row[4:])] for row in CELLS]
    return sheet([[*HEADER[:4], "answers"], *cells])


def without(key, text):
    return re.sub(rf'"{key}": "[^"]*", ', "", text)


FLAT = [flat(e) for e in CLEAN]
TABLE = [HEADER, *CELLS]
SAME_AS_CLEAN = {
    "squad.json": squad(),
    "no-version.json": without("version", squad()),
    "integer-ids.json": re.sub(r'"id": "(\d)"', r'"id": \1', squad()),
    "text-offsets.json": re.sub(r'start": (\d+)', r'start": "\1"', squad()),
    "float-offsets.json": re.sub(r'start": (\d+)', r'start": \1.0', squad()),
    "number-answer.json": squad().replace('"1918"', "1918"),
    "bom.json": "\ufeff" + squad(),
    "UPPER.JSON": squad(),
    "no-extension": squad(),
    "packed.json.gz": gzip.compress(squad().encode(), mtime=0),
    "articles.json": json.dumps(json.loads(squad())["data"], indent=2),
    "lines.jsonl": lines(FLAT),
    "lines.json": lines(FLAT).replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(FLAT),
    "array.jsonl": json.dumps(FLAT, indent=2),
    "wrapped.json": json.dumps({"data": FLAT}),
    "records.jsonl": lines(dict(zip(HEADER, row, strict=True)) for row in CELLS),
    "commas.csv": sheet(TABLE),
    "semicolons.CSV": "\ufeff" + sheet(TABLE, delimiter=";"),
    "excel-hint.csv": "sep=;\r\n" + sheet(TABLE, delimiter=";"),
    "tabs.tsv": sheet(TABLE, delimiter="\t"),
    "tabs.txt": sheet(TABLE, delimiter="\t", quoting=csv.QUOTE_ALL),
    "pipes.csv": sheet(TABLE, delimiter="|", lineterminator="\n"),
    "packed.csv.gz": gzip.compress(sheet(TABLE).encode(), mtime=0),
    "headers.csv": sheet([[f" {name.replace('_', ' ').title()} " for name in HEADER], *CELLS]),
    "reversed.csv": sheet([["notes", *row[::-1], ""] for row in TABLE]),
    "empty-rows.csv": sheet([[], HEADER, [""] * 6, *CELLS, [], [" "]]),
    "title-row.csv": sheet([["[Draft] One question; one context"], [], *TABLE]),
    "total-row.csv": sheet([*TABLE, ["Total", "", "", "", "", 65]]),
    "joined.csv": sheet([*TABLE[:2], HEADER, *TABLE[2:]]),
    "json-cells.csv": nested_sheet('{{"text": ["{}"], "answer_start": [{}]}}'),
    "pandas.csv": nested_sheet(
        "{{'text': array(['{}'], dtype=object), 'answer_start': array([{}], dtype=int32)}}"
    ),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("datasets")


@pytest.fixture(scope="module")
def read(folder):
    def write_and_read(content, name="data.json", reader=read_examples):
        (folder / name).unlink(missing_ok=True)  # Much faster than overwriting on some disks.
        (folder / name).write_bytes(as_bytes(content))
        return reader(folder / name)

    return write_and_read


def one_row(**fields):
    return lines([{"id": "a", "context": RAIN, "question": "Where?", **fields}])


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_every_form_reads_as_the_clean_file(read, caplog, name):
    examples = read(SAME_AS_CLEAN[name], name)
    assert examples == CLEAN
    assert examples[0].context is examples[1].context
    assert not caplog.records


def test_generated_ids_depend_on_neither_format_nor_order(read):
    ids = [e.id for e in read(without("id", squad()))]
    assert len(set(ids)) == 3
    assert [e.id for e in read(without("id", lines(FLAT[::-1])))] == ids[::-1]
    assert [e.id for e in read(sheet(row[1:] for row in TABLE), "data.csv")] == ids


def test_a_repeated_row_without_an_id_gets_its_own(read):
    first, second = read(one_row(id=None) * 2)
    assert first.id != second.id


def test_without_titles_an_article_or_a_context_stays_together(read):
    two_paragraphs = [replace(CLEAN[0], article="Rain"), *CLEAN[:0:-1]]
    first, second, third = read(without("title", squad(two_paragraphs)))
    assert first.article == second.article != third.article
    first, second, third = read(without("title", lines(FLAT)))
    assert first.article == second.article != third.article


@pytest.mark.parametrize(
    ("context", "text", "offset", "start", "moved"),
    [
        (RAIN, " Oslo ", 23, 24, False),
        (RAIN, "Oslo", None, 13, False),
        (RAIN, "Oslo", 25, 24, True),
        (RAIN, "Oslo", 14, 13, True),
        (RAIN, "Oslo", 0, 13, True),
        (RAIN, "Oslo", -1, 13, True),
        (RAIN, "Oslo", "n/a", 13, True),
        (RAIN, "Oslo", 10**30, 24, True),
        ("Oslo.\r\nRain.\r\nOslo.", "Oslo", 12, 14, True),
        ("Oslo 🙂🙂 Oslo", "Oslo", 10, 8, True),
        ("Start the art show.", "art", -1, 10, True),
        ("Start the art show.", "art", 2, 2, False),
        ("東京は首都です", "首都", None, 3, False),
        ("Oslo " * 300, "Oslo", "1,200", 1200, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_text_is_the_truth(read, caplog, context, text, offset, start, moved):
    (example,) = read(one_row(context=context, answers=[{"text": text, "answer_start": offset}]))
    assert example.context == context
    assert example.span == (start, start + len(text.strip()))
    assert ("moved 1 " in caplog.text) == moved


def test_moved_offsets_are_reported_once(read, caplog):
    read(sheet([HEADER, *([*row[:5], -1] for row in CELLS)]), "data.csv")
    (message,) = caplog.messages
    assert "data.csv: moved 3 " in message


@pytest.mark.parametrize(
    ("fields", "answers", "span"),
    [
        ({}, None, None),
        ({"answers": None}, None, None),
        ({"answers": []}, (), None),
        ({"answers": {"text": [], "answer_start": []}}, (), None),
        ({"answers": {"text": [""], "answer_start": [-1]}}, (), None),
        ({"is_impossible": True, "plausible_answers": [{"text": "Oslo"}]}, (), None),
        ({"is_impossible": False, "answers": ["Oslo"]}, ("Oslo",), (13, 17)),
        ({"answer": "Bergen"}, ("Bergen",), None),
        ({"answers": ["Bergen", "Oslo"]}, ("Bergen", "Oslo"), (13, 17)),
    ],
)
def test_unlabelled_unanswerable_and_not_found(read, fields, answers, span):
    (example,) = read(one_row(**fields))
    assert (example.answers, example.span) == (answers, span)


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("context,question\nOslo,Where?\n", [None]),
        ("context,question,answer\nOslo,Where?,\n", [None]),
        ("context,question,answer\rOslo,Where?, Oslo \rOslo,Who?,", [("Oslo",), ()]),
        ("context,question,answer\nNone,What?,None\n", [("None",)]),
    ],
)
def test_answer_cells(read, text, answers):
    assert [e.answers for e in read(text, "data.csv")] == answers


def test_tabs_without_quoting(read):
    (example,) = read('context\tquestion\tanswer\n"Hi," said Zoë.\tWhat?\t"Hi,"\n', "data.tsv")
    assert (example.context, example.span) == ('"Hi," said Zoë.', (0, 5))


def test_a_long_cell_leaves_the_csv_module_as_it_was(read):
    limit = csv.field_size_limit()
    (example,) = read(f"context,question\n{'a' * 2 * limit},What?\n", "data.csv")
    assert (len(example.context), csv.field_size_limit()) == (2 * limit, limit)


def test_empty_questions_and_contexts_are_kept(read):
    examples = read(one_row(question=" ") + one_row(id="b", context=""))
    assert [(e.question, e.context) for e in examples] == [(" ", RAIN), ("Where?", "")]


REFUSED = {
    "twice.json": (squad().replace('"3"', "1"), r"data\[1\].*id '1' is also used at data\[0\]"),
    "twice.csv": (sheet([*TABLE, CELLS[2]]), "line 7: the id '3' is also used at line 6"),
    "cut.json": (squad()[:-20], r"line 1, column \d+: .*cut off"),
    "cut.jsonl": (lines(FLAT)[:-4], "line 3, .*cut off"),
    "cut.csv": (sheet(TABLE)[:70], "line 2: .*\n.*cut off"),
    "comma.json": (squad()[:-1] + ",}", "not valid JSON"),
    "page.json": ("\n<!DOCTYPE html><title>404</title>", "web page"),
    "error.json": ("404: Not Found", "expected JSON.*\n.*404: Not Found"),
    "latin.json": (squad().encode("cp1252"), "line 1: byte 0xeb is not UTF-8"),
    "predictions.json": ('{"1": "Zoë"}', "swapped"),
    "empty.json": (" \n", "empty"),
    "none.json": ('{"data": []}', "no questions"),
    "header.csv": (sheet([HEADER]), "no questions"),
    "deep.json": ("[" * 200_000, "nested too deeply"),
    "number.json": (f"[{'9' * 5000}]", "too long"),
    "numbers.json": ("[1]", "item 1: expected a JSON object"),
    "surrogate.json": (one_row(context="Hi \ud83d"), "line 1: .*at character 3.*surrogate"),
    "no-question.jsonl": (one_row() + '{"context": "Oslo"}', 'line 2: "question" is missing'),
    "list.json": (one_row(context=["Oslo"]), '"context" must be text'),
    "no-text.json": (one_row(answers=[{"answer_start": 1}]), 'no "text"'),
    "no-context.csv": ("question,answer\nWhere?,Oslo\n", '"context"'),
    "two-columns.csv": ("context,question,answer,Answer\na,b,c,d\n", "two columns"),
    "wide.csv": ("context,question\nOslo, Norway,Where?\n", "line 2: the row has 3 cells"),
    "narrow.csv": ("context,question,answer\nOslo,Whe", "line 2: the row has 2 cells"),
    "record.csv": ("context,question,answers\nOslo,Where?,{'text': [\n", "line 2: the answer"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_refused_with_the_place_and_the_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(QAError, match=f"{name}.*{cause}") as caught:
        read(content, name)
    assert len(str(caught.value).splitlines()) <= 2


def test_predictions(read):
    text = '\ufeff{"a": "Oslo", "b": "", "c": 1918, "d": null}'
    assert read(text, reader=read_predictions) == {"a": "Oslo", "b": "", "c": "1918", "d": ""}


@pytest.mark.parametrize("content", [squad(), lines(FLAT), one_row(), sheet(TABLE), "[]"], ids=len)
def test_a_dataset_in_place_of_predictions(read, content):
    with pytest.raises(QAError, match="swapped"):
        read(content, reader=read_predictions)


def test_a_prediction_that_is_not_text(read):
    with pytest.raises(QAError, match=r"id 'a'.*must be text"):
        read('{"a": ["Oslo"]}', reader=read_predictions)


texts = st.text(st.sampled_from('ab ,;"\\\t\r\n\0é🙂\u2028'), max_size=12)


@st.composite
def example_lists(draw):
    examples = []
    for index in range(draw(st.integers(1, 4))):
        before, answer, after = draw(texts), draw(texts), draw(texts)
        start = len(before) + len(answer) - len(answer.lstrip())
        labels = [(None, None), ((), None), (("absent",), None)]
        if answer.strip():
            labels = [(("absent", answer), (start, start + len(answer.strip()))), *labels]
        context, (answers, span) = before + answer + after, draw(st.sampled_from(labels))
        examples.append(Example(str(index), draw(texts), context, answers, span, draw(texts)))
    return examples


@given(example_lists())
def test_written_examples_read_back(folder, examples):
    write_examples(folder / "written.jsonl", iter(examples))
    assert read_examples(folder / "written.jsonl") == examples


@given(st.text("ab ", max_size=20), st.text("ab", min_size=1, max_size=2), st.integers(1, 25))
def test_a_wrong_offset_moves_to_the_nearest_occurrence(read, context, text, offset):
    (example,) = read(one_row(context=context, answer=text, answer_start=offset))
    starts = [start for start in range(len(context)) if context.startswith(text, start)]
    nearest = min(starts, key=lambda start: abs(start - offset), default=None)
    assert example.span == (None if nearest is None else (nearest, nearest + len(text)))


SPLICES = [b"", *b'" , ; { } [ ] : \\ null true -1 1e999 [] {} \\ud800 \\u0000 \xff'.split()]
SPLICES += [b"\n", b"\r", b"\t", b"\0"]


def mutate(data, rng):
    """Swap a few words, strings or single bytes for troublesome ones, or for one another."""
    pieces = re.findall(rb'"[^"]*"|\w+|.', data, re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        pieces[rng.randrange(len(pieces))] = rng.choice(rng.choice([SPLICES, pieces]))
    return b"".join(pieces if rng.random() < 0.9 else pieces[: rng.randrange(len(pieces))])


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.stress)])
@pytest.mark.parametrize(
    "name", ["squad.json", "lines.jsonl", "commas.csv", "tabs.tsv", "pandas.csv", "packed.json.gz"]
)
def test_a_mutated_file_gives_a_result_or_a_qa_error(read, name, count):
    rng = random.Random(name)
    for _ in range(count):
        data = mutate(as_bytes(SAME_AS_CLEAN[name]), rng)
        with suppress(QAError):
            read(data, name, read_predictions)
        with suppress(QAError):
            for e in read(data, name):
                f"{e.id}{e.question}{e.context}{e.article}".encode()
                assert not e.span or e.context[slice(*e.span)] in map(str.strip, e.answers)


@pytest.mark.parametrize(
    ("name", "questions", "unanswerable"), [("dev-v1.1", 10_570, 0), ("dev-v2.0-half", 6078, 3168)]
)
def test_real_squad(real_file, caplog, name, questions, unanswerable):
    examples = read_examples(real_file(f"squad/{name}.json"))
    assert len(examples) == questions
    assert sum(e.answers == () for e in examples) == unanswerable
    assert all(e.context[slice(*e.span)] == e.answers[0].strip() for e in examples if e.answers)
    assert not caplog.records


@pytest.mark.parametrize("pattern", ["qa/sample/{}.json", "examples/support-tickets/{}.csv"])
def test_bundled_data_is_answerable_and_held_out(caplog, pattern):
    train, heldout = (read_examples(ROOT / pattern.format(name)) for name in ("train", "heldout"))
    assert all(e.span for e in train + heldout)
    assert not {e.context for e in train} & {e.context for e in heldout}
    assert not caplog.records
