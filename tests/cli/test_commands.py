import csv
import io
import json
import os
import pty
import shutil
import sys
from importlib.metadata import version

import pytest

from benchmarks.inputs import write_table
from qa.cli import demo
from qa.cli.main import COMMANDS
from qa.datasets.reading import read_examples
from qa.datasets.stored import write_examples
from tests.helpers import HELDOUT, ROOT, TINY, TRAIN, finish, python, start, train

EXAMPLE = read_examples(HELDOUT)[0]


@pytest.fixture
def notes(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_bytes(f"\ufeff\r\n\r\n{EXAMPLE.context}\r\n".encode())
    return path


def test_answer_shows_the_file_the_line_and_the_marked_sentence(qa, trained, notes, reader):
    text = reader.answer(EXAMPLE.question, EXAMPLE.context).text
    status, out, err = qa("answer", "--ckpt", trained, "--question", EXAMPLE.question, notes)
    assert (status, err) == (0, "")
    assert out.startswith(text) and f"{notes}:3: " in out and f"[{text}]" in out


def test_answer_as_json_from_files_and_standard_input(qa, trained, notes, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Heading")))
    flags = "--ckpt", trained, "--question", EXAMPLE.question, "--top_k=3"
    answers = json.loads(qa("answer", *flags, "--json", "-", notes)[1])
    best, text = answers[0], notes.read_bytes().decode("utf-8-sig")
    assert len(answers) == 3 and (best["file"], best["line"]) == (str(notes), 3)
    assert text[best["start"] : best["end"]] == best["text"] in best["sentence"]


def test_control_codes_never_reach_the_terminal(qa, trained, notes):
    notes.write_text("Mira \x1b[2J\x07 founded it.")
    out = qa("answer", "--ckpt", trained, "--question=Who?", notes)[1]
    assert "\x1b" not in out and r"\x1b" in out


def test_answer_keeps_asking_on_a_terminal_and_is_quiet_otherwise(trained, notes):
    keyboard, terminal = pty.openpty()
    process = start("answer", "--ckpt", trained, "--json", notes, stdin=terminal)
    os.write(keyboard, f"{EXAMPLE.question}\n{'x' * 2001}\nWho?\n\n".encode())
    status, out, err = finish(process)
    os.close(keyboard)
    os.close(terminal)
    assert status == 0 and len([json.loads(line) for line in out.splitlines()]) == 2
    assert [line.split()[0] for line in err.splitlines()] == ["Ask", "error:"]


def test_evaluate_predict_and_the_scorer_agree_on_any_form(qa, trained, tmp_path):
    status, out, _ = qa("evaluate", "--ckpt", trained, "--predictions_out", tmp_path / "a.json")
    assert status == 0 and list(json.loads(out)) == ["exact_match", "f1"]
    assert qa("evaluate", HELDOUT, tmp_path / "a.json")[1:] == (out, "")
    with (tmp_path / "open.csv").open("w", newline="") as file:
        rows = [(e.id, e.question, e.context) for e in read_examples(HELDOUT)]
        csv.writer(file, delimiter=";").writerows([("ID", "Question", "Context"), *rows])
    assert qa("predict", "--ckpt", trained, tmp_path / "open.csv", tmp_path / "b.json")[0] == 0
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()


def test_missing_and_extra_predictions_get_one_notice(qa, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({EXAMPLE.id: EXAMPLE.answers[0], "stray": "x"}))
    _, out, err = qa("evaluate", HELDOUT, tmp_path / "p.json")
    assert json.loads(out) == {"exact_match": 1.0, "f1": 1.0}
    assert err.count("\n") == 1 and "99 questions" in err and "1 predictions" in err


def test_a_bare_ckpt_takes_the_default_run_or_else_the_newest(
    qa, refused, trained, small_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "no run" in refused("evaluate", "--ckpt")
    shutil.copytree(trained, "runs/old")
    train(small_data, tmp_path / "runs/new", max_steps=1, **TINY)
    assert "runs/new" in qa("evaluate", "--ckpt")[2]
    shutil.copytree(trained, "runs/dropout-0.8")
    assert "runs/dropout-0.8" in qa("evaluate", "--ckpt", "--truncate")[2]


def test_evaluate_scores_the_dev_file_that_was_prepared_last_and_names_it(qa, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    for name, count, steps in (("first", 3, 1), ("second", 5, 2), ("third", 7, 2)):
        write_examples(dev := tmp_path / f"{name}.jsonl", read_examples(HELDOUT)[:count])
        qa(
            "preprocess",
            "--train_file",
            HELDOUT,
            "--dev_file",
            dev,
            "--vectors=random",
            "--data_dir",
            data,
        )
        qa("train", "--data_dir", data, "--run_dir", run, "--hidden_size=4", f"--max_steps={steps}")
        assert f"{name}.jsonl: {count} questions" in qa("evaluate", "--ckpt", run)[2]
        assert f"{name}.jsonl" in qa("table", run)[2]


def test_the_version(qa):
    assert qa("--version") == (0, f"qa {version('qa')}\n", "")


def test_only_training_tunes_the_process(trained):
    program = """if True:
        import contextlib, csv, gc, json, sys
        from qa.cli.main import main
        state = lambda: (gc.get_threshold(), gc.isenabled(), csv.field_size_limit())
        before = state()
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
            main()
        print(json.dumps(state() == before))
    """
    assert python(
        program,
        "evaluate",
        "--ckpt",
        trained,
        "--dataset",
        ROOT / "examples/support-tickets/heldout.csv",
    )


def test_preprocess_downloads_by_default(qa, tmp_path, monkeypatch):
    write_table(tmp_path / "glove.txt", read_examples(TRAIN), 2000, width=2)
    files = {"train-v1.1.json": TRAIN, "dev-v1.1.json": HELDOUT}
    monkeypatch.setattr("qa.datasets.downloads.squad_file", files.get)
    monkeypatch.setattr("qa.datasets.downloads.glove_file", lambda: tmp_path / "glove.txt")
    status, out, _ = qa("preprocess", "--data_dir", tmp_path / "data", "--drop_long")
    assert status == 0 and "of 600 questions" in out and "glove.txt (2-d)" in out
    assert len(list(tmp_path.glob("data/*/dev.jsonl"))) == 1


def test_the_demo_trains_scores_and_answers(qa, monkeypatch):
    monkeypatch.setitem(demo.SETTINGS, "epochs", 1)
    status, out, err = qa("demo")
    assert status == 0 and "model-written" in err
    assert out.count("(score ") == demo.SHOWN and "On 100 held-out questions" in out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_the_commands_own_flags(qa, command):
    status, out, _ = qa(command, "--help")
    assert status == 0 and f"usage: qa {command}" in out
    assert ("--learning_rate" in out) == (command == "train")


def test_help_scoring_and_errors_load_no_tensorflow(small_data, tmp_path, notes):
    (tmp_path / "p.json").write_text("{}")
    (tmp_path / "blank.txt").write_text(" ")
    commands = [
        *[([command, "--help"], 0) for command in COMMANDS],
        (["evaluate", HELDOUT, tmp_path / "p.json"], 0),
        (["evaluate", tmp_path / "p.json", HELDOUT], 1),
        (["evaluate", "--ckpt", tmp_path], 1),
        (["evaluate", "--ckpt", ""], 1),
        (["evaluate"], 1),
        (["train", "--epoch", "3"], 2),
        (["train", "--data_dir", tmp_path], 1),
        (["train", "--data_dir", small_data, "--keep_prob", "0"], 1),
        (["train", "--data_dir", small_data, "--learning_rate", "nan"], 1),
        (["train", "--data_dir", small_data, "--init_from", "nowhere"], 1),
        (
            [
                "preprocess",
                "--train_file",
                TRAIN,
                "--vectors",
                "no/such.txt",
                "--data_dir",
                tmp_path,
            ],
            1,
        ),
        (["answer", "--question", "Who?", "nowhere.txt"], 1),
        (["answer", "--question", "Who?", tmp_path / "blank.txt"], 1),
        (["answer", "--question", " ", notes], 1),
        (["answer", "--question", "Who?", "--ckpt", "nowhere", notes], 1),
        (["predict", HELDOUT, tmp_path / "no/p.json"], 1),
        (["export", "--ckpt", "nowhere", "--out", tmp_path], 1),
        (["report", tmp_path, "--out", tmp_path], 1),
        (["unknown"], 2),
    ]
    program = """if True:
        import contextlib, json, sys
        from qa.cli.main import run
        def status(arguments):
            try:
                return run(arguments)
            except SystemExit as stop:
                return stop.code
        with contextlib.redirect_stdout(sys.stderr):
            statuses = [status(arguments) for arguments in json.loads(sys.argv[1])]
        print(json.dumps([statuses, "tensorflow" in sys.modules]))
    """
    lines = json.dumps([list(map(str, arguments)) for arguments, _ in commands])
    assert python(program, lines) == [[status for _, status in commands], False]


def test_the_table_scores_a_run_once_and_again_from_its_scores_alone(qa, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "dropout-0.8")
    f1 = json.loads(qa("evaluate", "--ckpt", run)[1])["f1"]
    _, table, err = qa("table", run)
    assert "Scoring" in err and f"| `dropout-0.8` | 61.6 / 49.2 | {f1:.1f} / " in table
    assert qa("table", run)[1:] == (table, "")
    (run / "run.json").unlink()
    assert qa("table", run)[1] == table
