"""python -m benchmarks.scale SQUAD_FOLDER: time and memory at the usual size, and ten times."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from benchmarks.inputs import write_table
from benchmarks.timing import Timed, timed
from qa.datasets.example import Example
from qa.datasets.reading import read_examples
from qa.datasets.stored import write_examples

SIZES = ((90_000, 220_000, 100_000), (900_000, 2_200_000, 1_000_000))  # questions, table, document


def copies(examples: Sequence[Example], count: int) -> Iterator[Example]:
    """The examples over and over. Each copy is a new article, with contexts of its own."""
    for index, e in enumerate(islice(cycle(examples), count)):
        mark = f" copy{index // len(examples)}"
        yield replace(e, id=e.id + mark, context=e.context + mark, article=e.article + mark)


def measure(
    examples: Sequence[Example], size: tuple[int, int, int], folder: Path
) -> dict[str, Timed]:
    questions, table_rows, words = size
    dataset, table, document = (folder / name for name in ("train.jsonl", "table.txt", "text.txt"))
    write_examples(dataset, copies(examples, questions))
    write_table(table, examples, table_rows)
    paragraphs = list(dict.fromkeys(example.context for example in examples))
    document.write_text(" ".join("\n\n".join(paragraphs).split(" ")[:words]), encoding="utf-8")
    data = "--data_dir", folder / "data"
    return {
        "`preprocess.py`": timed(
            "preprocess.py", *data, "--train_file", dataset, "--vectors", table
        ),
        "`train.py`, start-up and 10 steps": timed(
            "train.py", *data, "--run_dir", folder / "run", "--max_steps=10"
        ),
        "`qa answer`, bundled": timed(
            "-m", "qa", "answer", "--question", examples[0].question, document
        ),
    }


def main(squad: Path) -> None:
    examples, columns = read_examples(squad / "train-v1.1.json"), []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(examples, size, Path(folder)))
    print("| Command | Usual size | Ten times |\n| --- | --- | --- |")
    for name in columns[0]:
        cells = (
            f"{column[name].seconds:.1f} s, {column[name].peak_gb:.2f} GB" for column in columns
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
