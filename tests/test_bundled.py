import json
import re
import shlex
import socket

import pytest
from huggingface_hub import try_to_load_from_cache

from qa import Reader
from qa.datasets.reading import read_examples
from qa.metrics import score
from qa.runs.folders import BUNDLED, Run
from qa.vectors.stored import describe_vectors
from qa.vectors.word_pieces import TOKENIZER, WEIGHTS
from tests.helpers import ROOT, files_of, finish, start


def has_word_pieces():
    source = describe_vectors(Run(BUNDLED).vectors)["source"]
    return all(isinstance(try_to_load_from_cache(source, n), str) for n in (WEIGHTS, TOKENIZER))


needs_word_pieces = pytest.mark.skipif(
    not has_word_pieces(), reason="needs the word-piece table: run `qa answer` once, online"
)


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
