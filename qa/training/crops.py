"""Short stretches of context around each answer, which cost less to train on than paragraphs."""

import numpy as np

from qa.text.corpus import Corpus


def sentence_ends(corpus: Corpus) -> np.ndarray:
    """[words]: which of them end a sentence."""
    return np.array([word in (".", "?", "!") for word in corpus.words])


def random_crops(
    examples: np.ndarray, corpus: Corpus, size: int, random: np.random.Generator
) -> np.ndarray:
    """A copy of the examples, with each context cut to `size` tokens at a random place.

    A crop holds its answer's whole sentence, or lies within a longer one. It never cuts the answer.
    """
    first, length = examples["context"].T
    start, end = first + examples["answer"].T
    is_stop = sentence_ends(corpus)
    stops = np.concatenate([[-1], np.flatnonzero(is_stop[corpus.tokens]), [len(corpus.tokens)]])
    opens, closes = stops[stops.searchsorted(start) - 1] + 1, stops[stops.searchsorted(end)]
    kept = np.minimum(length, np.maximum(size, end - start + 1))
    allowed = np.maximum(first, end - kept + 1), np.minimum(first + length - kept, start)
    earliest, latest = np.sort(np.clip([closes - kept + 1, opens], *allowed), axis=0)
    places = random.integers(earliest, latest, endpoint=True)
    cropped = examples.copy()
    cropped["context"] = np.stack([places, kept], 1)
    cropped["answer"] -= (places - first)[:, None]
    return cropped
