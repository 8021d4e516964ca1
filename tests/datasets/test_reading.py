import csv
import gzip
import io
import json
import lzma
import random
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from datetime import date, time
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from qa.datasets.example import Example
from qa.datasets.predictions import read_predictions
from qa.datasets.reading import read_examples
from qa.datasets.stored import read_stored_examples, write_examples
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


def parquet_file(rows):
    parquet.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def workbook(rows, merge=None, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    if merge:
        book.active.merge_cells(merge)
    book.create_sheet("Notes", 0).append(["Read me"])
    book.save(file := io.BytesIO())
    return file.getvalue()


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
    "excel.csv": sheet(TABLE).encode("cp1252"),
    "latin.json": squad().encode("cp1252"),
    "unicode-text.txt": sheet(TABLE, delimiter="\t").encode("utf-16"),
    "powershell.json": squad().encode("utf-16"),
    "train.parquet": parquet_file(FLAT),
    "nested.parquet": parquet_file(json.loads(squad())["data"]),
    "book.xlsx": workbook([["Labels"], [], *TABLE[:3], [], [*CELLS[2]]], E5=1918, A4=1),
    "merged.xlsx": workbook(TABLE, merge="C2:C3"),
    "flattened.csv": sheet([[*HEADER[:4], "text", "answer_start"], *CELLS]),
    "list-columns.csv": sheet(
        [
            [*HEADER[:4], "answers.text", "answers.answer_start"],
            *([*r[:4], r[4:5], r[5:]] for r in CELLS),
        ]
    ),
    "spans.csv": nested_sheet('[{{"text": "{}", "start": {}, "labels": ["Answer"]}}]'),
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
    assert [e.id for e in read(unicodedata.normalize("NFD", without("id", squad())))] == ids
    assert [e.id for e in read(without("id", lines(FLAT[::-1])))] == ids[::-1]
    assert [e.id for e in read(sheet(row[1:] for row in TABLE), "data.csv")] == ids


@pytest.mark.parametrize("key", [None, "a"])
def test_rows_that_ask_the_same_are_one_question(read, key):
    rows = [one_row(id=key, answer=text) for text in ("", "in Oslo", "", "Oslo")]
    first, other = read(rows[0] + one_row(id="b", answer="It") + "".join(rows[1:]))
    assert (first.answers, first.span, first.blank_answer) == (("in Oslo", "Oslo"), (10, 17), False)
    assert other.answers == ("It",)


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


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        ("['Ann', 'Ann']", ("Ann", "Ann")),
        ('["Ann", "O\'Dea"]', ("Ann", "O'Dea")),
        ("['Ann' \"O'Dea\"\n 'Ann']", ("Ann", "O'Dea", "Ann")),
        ("array(['Ann'], dtype=object)", ("Ann",)),
        ("[np.str_('Ann')]", ("Ann",)),
        ("('Ann',)", ("Ann",)),
        (
            "[{'text': 'Ann', 'answer_start': 0}\n {'text': 'met', 'answer_start': 4}]",
            ("Ann", "met"),
        ),
        ('[{"start": 4, "end": 7}]', ("met",)),
        ('["\\ud83d\\ude42"]', ("🙂",)),
        ("[Ann, met]", ("Ann", "met")),
        ("[1918]", ("1918",)),
        ("[1]", ("[1]",)),
        ("['x']", ("['x']",)),
        ("[sic] (?)", ("[sic] (?)",)),
        ("[]", ()),
    ],
)
def test_list_cells(read, cell, answers):
    row = ["Ann met O'Dea [1] in 1918 🙂 ['x']", "Who?", cell]
    (example,) = read(sheet([HEADER[2:5], row]), "data.csv")
    assert (example.answers, example.blank_answer) == (answers, False)


@pytest.mark.parametrize(
    ("context", "typed", "spelt"),
    [
        ("They planned it. Ann came.", "ann", "Ann"),
        ("It was Vera\r\n  Lund's.", "vera lund", "Vera\r\n  Lund"),
        ("Pay 12\xa0euros.", "12 euros", "12\xa0euros"),
        ("Ask Jose\u0301.", "José", "Jose\u0301"),
        ("Ask José.", "Jose\u0301", "José"),
        ("The ﬁrst ofﬁce, Straße 1", "office, STRASSE", "ofﬁce, Straße"),
        ("At O’Dea’s, 9–5.", "O'Dea's, 9-5", "O’Dea’s, 9–5"),
    ],
)
@pytest.mark.parametrize("stated", [False, True])
def test_an_answer_is_kept_as_its_context_spells_it(read, context, typed, spelt, stated):
    start = context.index(spelt)
    (example,) = read(one_row(context=context, answer=typed, start=start if stated else None))
    assert (example.answers[0], example.span) == (spelt, (start, start + len(spelt)))


def test_other_words_are_not_taken_for_an_answer(read):
    assert read(one_row(answer="no"))[0].span is None  # "in Oslo"


@given(st.lists(st.text("aB\u00e9ß1", min_size=1), min_size=1, max_size=5), st.data())
def test_case_blanks_and_form_never_lose_an_answer(read, words, data):
    form, case = (
        data.draw(st.sampled_from(["NFC", "NFD"])),
        data.draw(st.sampled_from([str.upper, str.lower])),
    )
    typed = unicodedata.normalize(form, case("  ".join(words)))
    (example,) = read(one_row(context="-- " + "\n".join(words) + " --", answer=typed))
    assert example.span == (3, len(example.context) - 3)


@pytest.mark.parametrize(
    ("value", "spelt"),
    [
        (0.15, "15%"),
        (3.5, "3.50"),
        (1200, "1,200"),
        (7, "007"),
        (date(2021, 5, 3), "3 May"),
        (time(9, 30), "9:30"),
    ],
)
def test_what_a_spreadsheet_made_a_value_is_read_as_it_was_typed(read, value, spelt):
    context = "Van 007 came on 3 May at 9:30 with 1,200 jars at $3.50, less 15%."
    (example,) = read(workbook([HEADER[2:5], [context, "What?", value]]), "data.xlsx")
    assert example.answers == (spelt,)


prose = st.lists(
    st.sampled_from(["Ann", "left", "so,", '"no"', "1,000", "why?", "a;", "\n"]), min_size=1
)


@given(st.lists(st.tuples(prose, prose, prose), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_a_well_quoted_sheet_is_not_taken_for_a_misquoted_one(read, rows, separator):
    cells = [
        [n, f"So {' '.join(context)} then", f"Who {' '.join(question)}", "So", " ".join(notes)]
        for n, (context, question, notes) in enumerate(rows)
    ]
    text = sheet([["id", *HEADER[2:5], "notes"], *cells], delimiter=separator)
    assert [e.context for e in read(text, "data.csv")] == [row[1] for row in cells]


def test_tabs_without_quoting(read):
    (example,) = read('context\tquestion\tanswer\n"Hi," said Zoë.\tWhat?\t"Hi,"\n', "data.tsv")
    assert (example.context, example.span) == ('"Hi," said Zoë.', (0, 5))


def test_a_long_cell_leaves_the_csv_module_as_it_was(read):
    limit = csv.field_size_limit()
    assert limit == 131_072
    (example,) = read(f"context,question\n{'a' * 2 * limit},What?\n", "data.csv")
    assert (len(example.context), csv.field_size_limit()) == (2 * limit, limit)


def test_empty_questions_and_contexts_are_kept(read):
    examples = read(one_row(question=" ") + one_row(id="b", context=""))
    assert [(e.question, e.context) for e in examples] == [(" ", RAIN), ("Where?", "")]


REFUSED = {
    "twice.json": (squad().replace('"3"', "1"), r"data\[1\].*id '1' is also used at data\[0\]"),
    "twice.csv": (sheet([*TABLE, [3, *CELLS[1][1:]]]), "line 7: the id '3' is also used at line 6"),
    "cut.json": (squad()[:-20], r"line 1, column \d+: .*cut off"),
    "cut.jsonl": (lines(FLAT)[:-4], "line 3, .*cut off"),
    "cut.csv": (sheet(TABLE)[:70], "line 2: .*\n.*cut off"),
    "comma.json": (squad()[:-1] + ",}", "not valid JSON"),
    "page.json": ("\n<!DOCTYPE html><title>404</title>", "web page"),
    "error.json": ("404: Not Found", "expected JSON.*\n.*404: Not Found"),
    "listed.json": ('[{"id": "1", "prediction_text": "Zoë"}]', "swapped"),
    "own.json": ('{"review": "Oslo", "ask": "Where?"}', "among 'review', 'ask'.\n.*--columns"),
    "own.csv": (
        "Labels\nreview;question\na;b\n",
        "line 2: .*'review', 'question'.\n.*context=NAME",
    ),
    "paper.csv": (b"%PDF-1.4 context,question", "is a PDF file.*\n.*CSV"),
    "data.xz": (lzma.compress(squad().encode()), "XZ file"),
    "cut.parquet": (parquet_file(FLAT)[:-20], "damaged or cut off"),
    "cut.xlsx": (workbook(TABLE)[:-200], "damaged"),
    "no-header.xlsx": (workbook([["a", "question"], [1, 2]]), "row 1: .*among 'a', 'question'"),
    "far.xlsx": (workbook(TABLE, XFD1048576="x"), "XFD1048576.*limit"),
    "date.xlsx": (workbook(TABLE, E2=date(2020, 1, 2)), "row 2: .*stored as the date"),
    "short.csv": (
        "id,context,question,answer,notes\n1,Hi, Bo left.,Who left?,Bo\n",
        "line 2: a ','",
    ),
    "short-number.csv": ("context,question,answer,x\nIt is 1,000 m.,How far?,m\n", "line 2: a ','"),
    "short-first.csv": ("question,context,answer,x\nHow far?,It is 1,000 m.,m\n", "line 2: a ','"),
    "short-question.csv": ("context,question,answer,x\nBo left.,So, who?,Bo\n", "line 2: a ','"),
    "short-answer.csv": (
        'context,question,answer,x\n"Ås, Norway",Where?,Ås, Norway',
        "line 2: a ','",
    ),
    "short-unlabelled.csv": ("context,question,notes\nHi, Bo left.,Who left?\n", "line 2: a ','"),
    "stray.tsv": (
        'context\tquestion\tanswer\n"No, Bo said.\tWho?\tBo\nIt is 5"\tHow long?\t5\n',
        "line 2: a quote",
    ),
    "stray.csv": (
        'question,context,answer\nwho,"No said Bo.,Bo\nsize,It is 5",5\n',
        "line 2: a quote",
    ),
    "fenced.json": (f"```json\n{squad()}\n```", "expected JSON.*\n.*```json"),
    "predictions.json": ('{"1": "Zoë"}', "swapped"),
    "empty.json": (" \n", "empty"),
    "none.json": ('{"data": []}', "no questions"),
    "header.csv": (sheet([HEADER]), "no questions"),
    "deep.json": ("[" * 200_000, "nested too deeply"),
    "number.json": (f"[{'9' * 5000}]", "too long"),
    "numbers.json": ("[1]", "item 1: expected a JSON object"),
    "surrogate.json": (one_row(context="Hi \ud83d"), "line 1: .*at character 3.*surrogate"),
    "no-question.jsonl": (one_row() + '{"context": "Oslo"}', 'line 2: there is no "question"'),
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


@pytest.mark.parametrize("write", [json.dumps, lines])
def test_predictions_as_records(read, write):
    rows = [{"id": 1, "prediction_text": "Oslo"}, {"id": "b", "prediction_text": "", "p": 0.9}]
    assert read(write(rows), reader=read_predictions) == {"1": "Oslo", "b": ""}
    with pytest.raises(QAError, match="two different"):
        read(write([*rows, {"id": "1", "prediction_text": "x"}]), reader=read_predictions)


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
    assert read_stored_examples(folder / "written.jsonl") == examples
    assert read_examples(folder / "written.jsonl") == examples


@given(st.text("ab-", max_size=20), st.text("ab", min_size=1, max_size=2), st.integers(1, 25))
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
    "name",
    [
        "squad.json",
        "lines.jsonl",
        "commas.csv",
        "tabs.tsv",
        "pandas.csv",
        "packed.json.gz",
        "book.xlsx",
        "train.parquet",
    ],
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
