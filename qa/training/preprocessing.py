"""From examples to a data folder: filter, split, tokenize, and store with the word vectors."""

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qa.datasets.example import Example
from qa.datasets.labels import counted
from qa.datasets.stored import write_examples
from qa.errors import QAError
from qa.files import replacing, write_bytes, write_json
from qa.text.corpus import MAX_CONTEXT_TOKENS, MAX_QUESTION_TOKENS, Corpus, CorpusBuilder
from qa.text.limits import check_sizes, is_blank
from qa.text.tokens import covering_tokens
from qa.training.distillation import TeacherTargets
from qa.training.hints import PieceHints
from qa.training.prepared import EXAMPLE, fingerprint, new_prepared_data
from qa.training.split import shuffle_key, split
from qa.vectors.stored import describe_vectors, load_vectors, store_vectors

TRAINING_SAMPLE = 1000
LEAST_COVERAGE = 0.2


class _Encoder:
    """Tokenizes examples into EXAMPLE rows, and notes what it drops and how long things are."""

    def __init__(self, drop_long: bool, targets: TeacherTargets) -> None:
        self._drop_long, self._targets = drop_long, targets
        self._articles: dict[str, int] = {}
        self._builder = CorpusBuilder()
        self.dropped: defaultdict[str, list[str]] = defaultdict(list)
        self.lengths: dict[str, Counter[int]] = defaultdict(Counter)
        self.cut = 0

    def usable(self, examples: Sequence[Example]) -> Iterator[Example]:
        for example in examples:
            check_sizes(example.question, [example.context], f"question {example.id!r}")
            if is_blank(example.question) or is_blank(example.context):
                self.dropped["with a blank question or context"].append(example.id)
            elif example.answers is None:
                self.dropped["without a label"].append(example.id)
            elif not example.answers:
                self.dropped["marked unanswerable"].append(example.id)
            elif example.span is None:
                self.dropped["whose answer is not in its context"].append(example.id)
            else:
                yield example

    def encode(self, examples: Sequence[Example]) -> tuple[Corpus, np.ndarray]:
        """The corpus, and the rows of the examples that are kept."""
        rows = np.zeros(len(examples), EXAMPLE)
        contexts: dict[str, int] = {}
        ordered = sorted(examples, key=lambda e: contexts.setdefault(e.context, len(contexts)))
        progress, kept = tqdm(ordered, "tokenizing", unit="question", leave=False, disable=None), 0
        for context, group in groupby(progress, lambda e: e.context):
            first, offsets = self._builder.add(context)
            for example in group:
                if (row := self._row(example, first, offsets)) is None:
                    continue
                rows[kept] = row
                self._targets.place(example.id, kept, offsets[row[0][0] - first :][: row[0][1]])
                kept += 1
        return self._builder.build(), rows[:kept]

    def _row(self, example: Example, first: int, offsets: np.ndarray) -> tuple | None:
        assert example.span
        question, question_offsets = self._builder.add(example.question)
        start, end = covering_tokens(offsets, *example.span)
        sizes = {
            "context": len(offsets),
            "question": len(question_offsets),
            "answer": end - start + 1,
        }
        for name, size in sizes.items():
            self.lengths[name][size] += 1
        if reason := self._reason_to_drop(**sizes):
            self.dropped[reason].append(example.id)
            return None
        length = min(len(offsets), MAX_CONTEXT_TOKENS)
        # The answer's place in the window follows its place in the context: it may be anywhere.
        before = (length - sizes["answer"]) * start // max(len(offsets) - sizes["answer"], 1)
        self.cut += length < len(offsets)
        article = self._articles.setdefault(example.article, len(self._articles))
        answer = before, before + end - start
        return (first + start - before, length), (question, sizes["question"]), answer, article

    def _reason_to_drop(self, context: int, question: int, answer: int) -> str | None:
        if self._drop_long and context > MAX_CONTEXT_TOKENS:
            return f"with a context over {MAX_CONTEXT_TOKENS} tokens"
        if self._drop_long and question > MAX_QUESTION_TOKENS:
            return f"with a question over {MAX_QUESTION_TOKENS} tokens"
        if answer > MAX_CONTEXT_TOKENS:
            return f"with an answer over {MAX_CONTEXT_TOKENS} tokens"
        return "whose answer has no token" if answer < 1 else None

    def report(self) -> list[str]:
        lines = [f"dropped {counted(ids, reason)}" for reason, ids in self.dropped.items()]
        if self.cut:
            lines.append(f"cut {self.cut:,} long contexts to a window around the answer")
        return lines


def _coverage(corpus: Corpus, folder: Path, source: str) -> str:
    manifest = describe_vectors(folder)
    name = f"{manifest['name']} ({manifest['width']}-d)"
    if manifest.get("words") == 0:
        return f"vectors: {name}, none pretrained"
    covered = load_vectors(folder).covers(corpus.words)
    counts = np.bincount(corpus.tokens, minlength=len(corpus.words))
    counts *= np.array([word[0].isalpha() for word in corpus.words])
    share = counts[covered].sum() / counts.sum() if counts.any() else 1.0
    if share < LEAST_COVERAGE:
        raise QAError(f"{source} covers only {share:.1%} of the text: is it for another language?")
    return (
        f"vectors: {name} cover {share:.1%} of the running words, "
        f"and {covered.sum():,} of {len(covered):,} distinct tokens"
    )


def preprocess(
    examples: Sequence[Example],
    dev: Sequence[Example] | None,
    vectors: str,
    data_dir: Path,
    drop_long: bool = False,
    soft_labels: dict[str, np.ndarray] | None = None,
    hints: dict[str, PieceHints] | None = None,
    dev_name: str | None = None,
) -> list[str]:
    """Write a data folder. Returns lines that say what was kept, dropped and covered."""
    targets = TeacherTargets(soft_labels or {}, hints or {})
    encoder = _Encoder(drop_long, targets)
    training, validation, validated_on = split(list(encoder.usable(examples)))
    corpus, rows = encoder.encode(training)
    if not len(rows):
        raise QAError(f"no question is left to train on: {'; '.join(encoder.report())}")
    arrays, taught = targets.arrays(len(rows))
    sample = heapq.nsmallest(TRAINING_SAMPLE, training, key=lambda e: shuffle_key(e.id))
    with new_prepared_data(data_dir) as (folder, manifest):
        store_vectors(vectors, folder / "vectors")
        coverage = _coverage(corpus, folder / "vectors", vectors)
        write_bytes(folder / "words.json", json.dumps(corpus.words).encode())
        for name, array in {"tokens": corpus.tokens, "examples": rows, **arrays}.items():
            with replacing(folder / f"{name}.npy") as file:
                np.save(file, array)
        write_examples(folder / "validation.jsonl", validation)
        write_examples(folder / "sample.jsonl", sample)
        manifest |= {"fingerprint": fingerprint(folder), "questions": len(rows)}
        manifest |= {**taught, "validated_on": validated_on}
        write_json(folder / "lengths.json", encoder.lengths)
        if dev:
            write_examples(folder / "dev.jsonl", dev)
            manifest["dev_file"] = dev_name
    return [
        f"kept {len(rows):,} of {len(examples):,} questions for training",
        f"validation: {validated_on}",
        *encoder.report(),
        *[f"{name.replace('_', ' ')} for {n:,} questions" for name, n in taught.items() if n],
        coverage,
    ]
