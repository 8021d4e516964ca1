"""python -m benchmarks [--squad FOLDER] [--peer_python PATH] [--only PART ...]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.inputs import write_table
from benchmarks.timing import ROOT, fastest, timed
from qa.config import DEFAULT_PRESET, GRAPH_SETTINGS, PRESETS
from qa.datasets.downloads import squad_file
from qa.datasets.reading import read_examples
from qa.datasets.stored import write_examples
from qa.runs.folders import Run

RESULTS = sorted(ROOT.glob("results/*/"))
PARTS = ("training", "answering", "presets", "peer")


def row(what: str, measured: str, ratio: str = "", target: str = "") -> None:
    print(f"| {what} | {measured} | {ratio} | {target} |", flush=True)


class Bench:
    def __init__(self, train_file: Path, dev_file: Path, scratch: Path) -> None:
        self.dev, self.scratch = dev_file, scratch
        write_table(scratch / "table.txt", read_examples(train_file), 400_000)
        self.time_baseline()
        files = (
            "--train_file",
            train_file,
            "--dev_file",
            dev_file,
            "--vectors",
            scratch / "table.txt",
        )
        seconds = timed(
            "preprocess.py", *files, "--data_dir", scratch / "data", "--drop_long"
        ).seconds
        row(
            "`preprocess.py`, 400,000 x 300",
            f"{seconds:.1f} s",
            f"{seconds / self.step:.1f} steps",
            "under 30",
        )

    def time_baseline(self) -> None:
        """Shared machines drift, so each part's ratios use a baseline timed just before it."""
        self.baseline: float = timed("-m", "benchmarks.plain_baseline", 8).json()
        self.step: float = PRESETS[DEFAULT_PRESET].batch_size / self.baseline
        row("Plain baseline", f"{self.baseline:.1f} examples/s", f"a step is {self.step:.2f} s")

    def _train(self, preset: str, steps: int) -> tuple[Run, float, float]:
        """A run of `steps`, its examples per second by its own log, and its peak memory."""
        run = Run(self.scratch / f"{preset}-{steps}")
        flags = "--data_dir", self.scratch / "data", "--run_dir", run.folder, "--preset", preset
        peak = timed("train.py", *flags, "--max_steps", steps).peak_gb
        seconds = [line["seconds"] for line in run.history() if "loss" in line][-1]
        return run, steps * PRESETS[preset].batch_size / seconds, peak

    def training(self) -> None:
        _, rate, peak = self._train(DEFAULT_PRESET, 200)
        row(
            "`train.py`, 200 steps",
            f"{rate:.0f} examples/s",
            f"{rate / self.baseline:.1f} x",
            "5 x",
        )
        row("Its peak memory", f"{peak:.2f} GB", "", "under 2.5")

    def presets(self) -> None:
        graphs = {
            tuple(getattr(PRESETS[p], name) for name in GRAPH_SETTINGS): p
            for p in reversed(PRESETS)
        }
        for preset in reversed(graphs.values()):
            _, rate, _ = self._train(preset, 2000 // PRESETS[preset].batch_size)
            target = "1.5 x" if preset == "dcn" else ""
            row(
                f"`{preset}`, first 2,000 examples",
                f"{rate:.0f} examples/s",
                f"{rate / self.baseline:.1f} x",
                target,
            )

    def answering(self) -> None:
        run, _, _ = self._train(DEFAULT_PRESET, 1)
        examples, one = read_examples(self.dev), self.scratch / "one.jsonl"
        write_examples(one, examples[:1])
        start_up = fastest(2, "evaluate.py", "--ckpt", run.folder, "--dataset", one).seconds
        rate = len(examples) / (timed("evaluate.py", "--ckpt", run.folder).seconds - start_up)
        row(
            "`evaluate.py`, start-up aside",
            f"{rate:.0f} questions/s",
            f"{rate / self.baseline:.1f} x",
            "18 x",
        )
        api = timed("-m", "benchmarks.answering", run.folder, self.dev).json()
        row(
            "`answer_all`",
            f"{api['per_second']:.0f} questions/s",
            f"{api['per_second'] / rate:.2f} of that",
            "1",
        )
        row(
            "One question",
            f"{api['one_ms']:.1f} ms",
            f"{api['one_ms'] / 10 / self.step:.2f}% of a step",
            "under 1.2%",
        )
        (text := self.scratch / "notes.txt").write_text(examples[0].context, encoding="utf-8")
        bare = fastest(3, "-c", "import tensorflow").seconds
        row("`import tensorflow`", f"{bare:.2f} s")
        for name, reader, target in (
            (DEFAULT_PRESET, run.folder, "1.5"),
            ("bundled", "bundled", ""),
        ):
            seconds = fastest(
                3, "-m", "qa", "answer", "--ckpt", reader, "--question=Who?", text
            ).seconds
            row(
                f"`qa answer`, {name}, from start",
                f"{seconds:.2f} s",
                f"{seconds / bare:.2f} imports",
                target,
            )
        predictions = self.scratch / "predictions.json"
        for what, *arguments in (
            ("`qa predict`, dev", "predict", "--ckpt", run.folder, self.dev, predictions),
            ("`qa evaluate`, dev and its predictions", "evaluate", self.dev, predictions),
            ("`qa export`, bundled", "export", "--out", self.scratch / "exported"),
            ("`qa report`, all of results/", "report", *RESULTS, "--out", self.scratch / "report"),
            ("`qa demo`", "demo"),
            ("`qa train --help`", "train", "--help"),
        ):
            row(str(what), f"{timed('-m', 'qa', *arguments).seconds:.2f} s")


def peer(dev: Path, python: str, every: int) -> None:
    theirs = timed("-m", "benchmarks.answering", "distilbert", dev, every, python=python).json()
    ours = timed("-m", "benchmarks.answering", "bundled", dev, every).json()
    for name, it in (("DistilBERT", theirs), ("Bundled reader", ours)):
        figures = (
            f"{it['per_second']:.0f} questions/s, one in {it['one_ms']:.1f} ms, F1 {it['f1']:.1f}"
        )
        row(f"{name}, {it['questions']:,} dev questions", figures)
    row(
        "Bundled against DistilBERT: rate",
        "",
        f"{ours['per_second'] / theirs['per_second']:.1f} x",
        "10 x",
    )
    row(
        "Bundled against DistilBERT: one question",
        "",
        f"{ours['one_ms'] / theirs['one_ms']:.2f}",
        "0.33",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the table of docs/performance.md.")
    parser.add_argument("--squad", type=Path, help="A folder with SQuAD 1.1. Default: download it.")
    parser.add_argument("--peer_python", help="A Python that has tools/requirements.txt.")
    parser.add_argument("--peer_every", type=int, default=12, help="Use every nth dev paragraph.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    flags = parser.parse_args()
    names = "train-v1.1.json", "dev-v1.1.json"
    train_file, dev = (flags.squad.resolve() / n if flags.squad else squad_file(n) for n in names)
    row("What", "Measured", "Ratio", "Target")
    row(*["---"] * 4)
    if parts := [part for part in flags.only if part != "peer"]:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(train_file, dev, Path(scratch))
            for part in parts:
                bench.time_baseline()
                getattr(bench, part)()
    if "peer" in flags.only and flags.peer_python:
        peer(dev, flags.peer_python, flags.peer_every)


if __name__ == "__main__":
    main()
