import lzma
import os
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache
from hypothesis import settings

from qa import Reader
from qa.cli import demo, main
from qa.datasets.reading import read_examples
from qa.runs.folders import BUNDLED, Run
from qa.training.preprocessing import preprocess
from qa.vectors.hub import PINNED_REVISIONS, TOKENIZER, WEIGHTS
from qa.vectors.stored import describe_vectors
from tests.helpers import HELDOUT, ROOT, missing, sample, train

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("QA_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def real_file(tmp_path_factory):
    """Unpack a public data file, such as "squad/dev-v1.1.json"."""
    folder = tmp_path_factory.mktemp("real")

    def unpack(name):
        packed, target = REAL_DATA / f"{name}.xz", folder / Path(name).name
        if not packed.exists():
            missing(f"needs {name}.xz in the folder that QA_TEST_DATA names")
        if not target.exists():
            target.write_bytes(lzma.decompress(packed.read_bytes()))
        return target

    return unpack


@pytest.fixture(scope="session")
def word_pieces():
    """The folder in the hub's cache that holds the bundled reader's table. No test downloads it."""
    source = describe_vectors(Run(BUNDLED).vectors)["source"]
    for revision in (PINNED_REVISIONS[source], "main"):
        files = [try_to_load_from_cache(source, n, revision=revision) for n in (WEIGHTS, TOKENIZER)]
        if all(isinstance(file, str) for file in files):
            return Path(files[0]).parent
    return missing("needs the word-piece table: run `qa answer` once, online")


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """Prepared data with 57 training questions: seven batches of eight, and one of one."""
    folder = tmp_path_factory.mktemp("small")
    lines = preprocess(sample(61), sample(20), "random", folder)
    assert lines[0].startswith("kept 57 ")
    return folder


@pytest.fixture(scope="session")
def sample_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    preprocess(sample(), read_examples(HELDOUT), "random", folder)
    return folder


@pytest.fixture(scope="session")
def trained(sample_data, tmp_path_factory):
    """The run folder of the demo's model. Tests must not change it."""
    return train(sample_data, tmp_path_factory.mktemp("trained") / "run", **demo.SETTINGS).folder


@pytest.fixture(scope="session")
def reader(trained):
    with Reader.load(trained) as loaded:
        yield loaded


@pytest.fixture
def qa(capsys):
    """Run a command in this process. Returns its status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main.run(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(qa):
    """Run a command that must fail with a short message, and return that."""

    def run(*arguments):
        status, out, err = qa(*arguments)
        assert status and not out
        assert 1 <= len(err[err.index("error: ") :].splitlines()) <= 2
        return err

    return run
