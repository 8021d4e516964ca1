"""python -m benchmarks.articles DATASET OUT: put each question to its whole article.

Score the result with `evaluate.py --ckpt RUN --dataset OUT`.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from qa.datasets.reading import read_examples
from qa.datasets.stored import write_examples

if __name__ == "__main__":
    examples = read_examples(Path(sys.argv[1]))
    paragraphs: dict[str, dict[str, None]] = defaultdict(dict)
    for example in examples:
        paragraphs[example.article][example.context] = None
    articles = {title: "\n\n".join(texts) for title, texts in paragraphs.items()}
    whole = (replace(e, context=articles[e.article], span=None) for e in examples)
    write_examples(Path(sys.argv[2]), whole)
