import json
import re
import shlex
import shutil
import socket

import pytest

from qa import QAError, Reader
from qa.datasets.reading import read_examples
from qa.metrics import score
from qa.runs.folders import BUNDLED, Run
from qa.vectors.hub import TOKENIZER, WEIGHTS
from qa.vectors.stored import describe_vectors, load_vectors
from tests.helpers import ROOT, files_of, finish, start

needs_word_pieces = pytest.mark.usefixtures("word_pieces")


def test_it_is_under_8_mb_and_is_the_reader_that_results_describe():
    assert sum(map(len, files_of(BUNDLED).values())) < 8e6
    assert Run(BUNDLED).manifest()["settings"] == json.loads(
        (ROOT / "results/plus/settings.json").read_text()
    )


def test_offline_without_the_table_the_error_says_how_to_get_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
    offline = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path), "QA_WORD_PIECES": ""}
    process = start("answer", "--question=Who?", ROOT / "examples/notes.txt", env=offline)
    status, _, err = finish(process)
    assert status == 1 and len(err.splitlines()) == 2 and "QA_WORD_PIECES" in err


@needs_word_pieces
def test_the_readme_shows_a_real_answer(qa, monkeypatch):
    monkeypatch.chdir(ROOT)
    command, shown = re.search(
        r"\$ qa (answer .*)\n([^`]*)```", (ROOT / "README.md").read_text("utf-8")
    ).groups()
    assert qa(*shlex.split(command))[1] == shown


@needs_word_pieces
def test_it_reads_squad(real_file):
    examples = read_examples(real_file("squad/dev-v1.1.json"))[::20]
    with Reader.load() as reader:
        assert score(examples, reader.predict(examples))["f1"] > 82


@needs_word_pieces
def test_a_fine_tuned_run_stands_alone_and_shares_no_file_with_the_package(qa, tmp_path):
    package = {path.stat().st_ino for path in BUNDLED.rglob("*")}
    steps = " ".join(f"step{n} then" for n in range(24))
    (tmp_path / "long.csv").write_text(f"context,question,answer\nDo {steps} rest.,How?,{steps}\n")
    data, run = tmp_path / "data", tmp_path / "run"
    qa("preprocess", "--train_file", tmp_path / "long.csv", "--vectors=bundled", "--data_dir", data)
    status, _, err = qa(
        "train", "--data_dir", data, "--run_dir", run, "--init_from=bundled", "--epochs=1"
    )
    assert status == 0 and Run(run).settings().max_answer_tokens == 48, err
    assert package.isdisjoint(path.stat().st_ino for path in tmp_path.rglob("*"))
    moved = shutil.copytree(run, tmp_path / "moved")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty"), "QA_WORD_PIECES": ""}
    process = start(
        "answer", "--ckpt", moved, "--question=Who?", tmp_path / "long.csv", env=offline
    )
    assert finish(process)[0] == 0


def test_a_manifest_without_checks_still_refuses_another_tokenizer(
    word_pieces, tmp_path, monkeypatch
):
    vectors = shutil.copytree(Run(BUNDLED).vectors, tmp_path / "vectors")
    manifest = describe_vectors(vectors)
    del manifest["checks"]
    (vectors / "vectors.json").write_text(json.dumps(manifest))
    assert load_vectors(vectors).width == 256
    (tmp_path / WEIGHTS).symlink_to(word_pieces / WEIGHTS)
    cased = (
        (word_pieces / TOKENIZER).read_bytes().replace(b'"lowercase":true', b'"lowercase":false')
    )
    (tmp_path / TOKENIZER).write_bytes(cased)
    monkeypatch.setenv("QA_WORD_PIECES", str(tmp_path))
    with pytest.raises(QAError, match="not the tokenizer"):
        load_vectors(vectors)
