import fcntl
import json
import os
import shutil

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from qa import QAError, Reader
from qa.training.preprocessing import preprocess
from qa.vectors import hub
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


def test_a_table_in_bfloat16(model, tmp_path):
    exact = stored(model, tmp_path / "exact")
    table = load_file(model / "model.safetensors")
    save_file(
        {n: t.astype(ml_dtypes.bfloat16) for n, t in table.items()}, model / "model.safetensors"
    )
    products = [
        v(PIECES[4:30]) @ v(PIECES[4:30]).T for v in (exact, stored(model, tmp_path / "half"))
    ]
    np.testing.assert_allclose(*products, atol=0.05)


def test_stored_files_obey_the_umask_and_are_synced_through_writable_handles(
    model, tmp_path, monkeypatch
):
    modes = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: modes.append(fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE)
    )
    preprocess(sample(10), None, str(model), tmp_path / "data")
    files = [path for path in (tmp_path / "data").rglob("[!.]*") if path.is_file()]
    assert {path.stat().st_mode for path in files} == {(model / "tokenizer.json").stat().st_mode}
    assert len(modes) >= len(files) and os.O_RDONLY not in modes


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("table.f32", lambda data: bytes(len(data))),
        ("table.f32", lambda data: data[:-4]),
        ("words.txt", lambda data: data.replace(b"\n", b"\r\n")),
    ],
)
def test_a_changed_table_is_an_error(table, tmp_path, name, change, checks):
    folder = shutil.copytree(tmp_path / "stored", tmp_path / "copy")
    if not checks:
        rewrite(folder / "vectors.json", lambda data: data.replace(b'"checks"', b'"other"'))
    rewrite(folder / name, change)
    with pytest.raises(QAError, match="damaged"):
        load_vectors(folder)


def test_a_row_that_opening_does_not_read_is_checked_when_it_is_used(tmp_path):
    (tmp_path / "t.txt").write_text("".join(f"w{n} {n} 1\n" for n in range(9000)))
    store_vectors(str(tmp_path / "t.txt"), tmp_path / "stored")
    rewrite(tmp_path / "stored/table.f32", lambda data: data[:8] + bytes(8) + data[16:])
    vectors = load_vectors(tmp_path / "stored")
    assert vectors(["w2"]).tolist() == [[2, 1]]
    with pytest.raises(QAError, match="damaged"):
        vectors(["w1"])


@pytest.mark.parametrize("part", ["tokenizer", "centre", "projection"])
def test_changed_word_pieces_are_an_error(model, tmp_path, part):
    store_vectors(str(model), folder := tmp_path / "stored")
    rewrite(folder / "tokenizer.json", lambda data: json.dumps(json.loads(data), indent=1).encode())
    assert load_vectors(folder).width == 12
    if part == "tokenizer":
        rewrite(folder / "tokenizer.json", lambda data: data.replace(b'"lamp"', b'"lump"'))
    else:
        arrays = dict(np.load(folder / "projection.npz"))
        np.savez(folder / "projection.npz", **arrays | {part: -arrays[part]})
    with pytest.raises(QAError, match=r"is not the (tokenizer|projection)"):
        load_vectors(folder)


def test_a_run_refuses_vectors_that_are_whole_but_not_its_own(trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    rewrite(run / "vectors/vectors.json", lambda data: data.replace(b"0.6", b"0.1"))
    with pytest.raises(QAError, match="other vectors"):
        Reader.load(run)


class Hub:
    """Stands in for the hub's client, with an empty cache. It serves a folder by revision."""

    NAME = "no-owner/no-model"

    def __init__(self, cache, monkeypatch):
        self.served, self.snapshots = {}, cache / "models--no-owner--no-model/snapshots"
        monkeypatch.setitem(hub.PINNED_REVISIONS, self.NAME, "a" * 40)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
        monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url: None)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", self.download)
        monkeypatch.delenv("QA_WORD_PIECES", raising=False)

    def download(self, repository, name, revision):
        assert repository == self.NAME
        return self.served[revision] / name


def test_the_pinned_revision_comes_first_and_hashes_decide(model, tmp_path, monkeypatch):
    moved = shutil.copytree(model, tmp_path / "moved")
    save_file({"word_embeddings.weight": np.ones((9, 3), np.float32)}, moved / "model.safetensors")
    site, folder = Hub(tmp_path / "cache", monkeypatch), tmp_path / "stored"
    site.served = {"a" * 40: model, "main": moved}
    assert stored(Hub.NAME, folder).width == 12
    (folder / "model.safetensors").unlink()
    for site.served in ({"a" * 40: model, "main": moved}, {"main": model}):
        assert load_vectors(folder).width == 12
    for site.served, cause in (({"main": moved}, "not the table"), ({}, "could not download")):
        with pytest.raises(QAError, match=cause):
            load_vectors(folder)
    # Offline, the right files are in the cache under a name that nothing leads to.
    shutil.copytree(moved, site.snapshots / ("b" * 40))
    shutil.copytree(model, site.snapshots / ("c" * 40))
    assert load_vectors(folder).width == 12


@pytest.mark.parametrize("damage", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_model_is_an_error(model, tmp_path, damage):
    (model / damage).write_text("<html>")
    with pytest.raises(QAError):
        preprocess(sample(10), None, str(model), tmp_path / "data")
