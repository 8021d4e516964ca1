import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from qa import QAError, Reader
from qa.training.preprocessing import preprocess
from qa.vectors.stored import load_vectors, store_vectors
from tests.helpers import TINY, sample, train

PIECES = ["[UNK]", "the", "lamp", "##s", *"abcdefghijklmnopqrstuvwxyz"]
PIECES += [f"##{letter}" for letter in "abcdefghijklmnopqrtuvwxyz"]


def stored(source, folder):
    store_vectors(str(source), folder)
    return load_vectors(folder)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t.txt").write_text("apple 1 2\nApple 3 4\npear 5 6\npear 7 8\n")
    return stored(tmp_path / "t.txt", tmp_path / "stored")


@pytest.fixture
def model(tmp_path):
    """A word-piece model's folder."""
    folder = tmp_path / "model"
    folder.mkdir()
    rows = np.random.default_rng(0).normal(size=(len(PIECES), 12)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": rows}, folder / "model.safetensors")
    normalizer = {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 100, "vocab": {p: i for i, p in enumerate(PIECES)}}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", "strip_accents": None, **normalizer},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", **pieces},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def test_exact_spelling_then_lower_case_and_the_first_of_a_repeat(table):
    assert table(["Apple", "APPLE", "Pear"]).tolist() == [[3, 4], [1, 2], [5, 6]]


def test_an_unknown_word_has_a_vector_that_depends_on_it_alone(table):
    alone, among = table(["Zorblax"]), table(["apple", "quux", "zorblax"])
    assert (alone[0] == among[2]).all() and (among[1] != among[2]).any()
    assert table.covers(["apple", "quux"]).tolist() == [True, False]


def test_many_words_at_once_get_the_same_vectors(table):
    words = ["pear", "x", "Apple"]
    assert (table(words * 3000) == np.tile(table(words), (3000, 1))).all()


def test_a_word_is_its_first_four_pieces_over_the_root_of_their_number(model, tmp_path):
    vectors = stored(model, tmp_path / "stored")
    lamp, lamps, a, a_s = vectors(["lamp", "Lamps", "a", "as"])
    np.testing.assert_allclose(lamps * 2**0.5 - lamp, a_s * 2**0.5 - a, atol=1e-5)
    np.testing.assert_allclose(*vectors(["abcd", "abcdxyz"]), atol=1e-6)
    assert np.isfinite(vectors(["\x07", "東", "x" * 500])).all()
    assert vectors.covers(["lamp", "東"]).tolist() == [True, False]
    assert 0.3 < vectors(PIECES[4:30]).std() < 0.5


def test_a_run_on_word_pieces_stands_alone(model, tmp_path):
    preprocess(sample(40), None, str(model), tmp_path / "data")
    run = train(tmp_path / "data", tmp_path / "run", max_steps=2, **TINY)
    shutil.rmtree(model)
    shutil.rmtree(tmp_path / "data")
    with Reader.load(run.folder) as reader:
        assert reader.answer("Who?", "Mira").text == "Mira"


def test_a_table_kept_elsewhere_is_checked_and_never_refitted(model, tmp_path, monkeypatch):
    before = stored(model, tmp_path / "stored")(["lamps"])
    (tmp_path / "stored/model.safetensors").unlink()
    monkeypatch.setenv("QA_WORD_PIECES", str(model))
    monkeypatch.setattr(np.linalg, "eigh", None)
    assert (load_vectors(tmp_path / "stored")(["lamps"]) == before).all()
    other = np.ones((len(PIECES), 12), np.float32)
    save_file({"word_embeddings.weight": other}, model / "model.safetensors")
    with pytest.raises(QAError, match="not the table"):
        load_vectors(tmp_path / "stored")


def test_a_hub_name_is_downloaded_through_the_hub_client(model, tmp_path, monkeypatch):
    asked = []

    def download(repository, name):
        asked.append((repository, name))
        return model / name

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert stored("no-owner/no-model", tmp_path / "stored").width == 12
    assert asked == [("no-owner/no-model", n) for n in ("model.safetensors", "tokenizer.json")]


@pytest.mark.parametrize("damage", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_model_is_an_error(model, tmp_path, damage):
    (model / damage).write_text("<html>")
    with pytest.raises(QAError):
        preprocess(sample(10), None, str(model), tmp_path / "data")
