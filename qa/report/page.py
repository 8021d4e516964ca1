"""The report: one HTML page that holds its figures, and the same figures as PNG files."""

import base64
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2

from qa.datasets.stored import read_stored_examples
from qa.errors import QAError
from qa.files import damage_as_error, read_stored_json, write_bytes
from qa.report import analysis, figures
from qa.runs.folders import Run

EXAMPLES_OF_EACH_KIND = 3


class _Report:
    def __init__(self, runs: Mapping[str, Run]) -> None:
        self.files: dict[str, bytes] = {}
        self._missing: list[str] = []
        histories = {name: run.history() for name, run in runs.items()}
        parts = {
            "summaries": {name: _summary(history) for name, history in histories.items()},
            "curves": self._curves(histories),
            "lengths": self._lengths(runs),
            "errors": [self._errors(n, *named) for n, named in enumerate(runs.items(), 1)],
        }
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("qa.report", ""), autoescape=True
        )
        page = templates.get_template("page.html")
        html = page.render(**parts, missing=self._missing, maker=figures.MAKER)
        self.files["report.html"] = html.encode(errors="replace")

    def _figure(self, name: str, draw: Callable[..., Any], *arguments: Any) -> str:
        """Draw a figure, keep it as a file, and return it as a URL."""
        image = self.files[f"{name}.png"] = figures.png(draw, *arguments)
        return f"data:image/png;base64,{base64.b64encode(image).decode()}"

    def _curves(self, histories: figures.Histories) -> dict[str, str]:
        curves = {}
        for name, key, caption, draw, *labels in (
            ("scores", "validation_f1", "F1 and EM after each epoch", figures.per_epoch),
            ("loss", "loss", "Loss per 100 batches", figures.per_step, "loss", "loss"),
            (
                "norm",
                "parameter_norm",
                "Parameter norm",
                figures.per_step,
                "parameter_norm",
                "norm",
            ),
        ):
            lacking = [run for run, lines in histories.items() if all(key not in x for x in lines)]
            self._missing += [f"{run}: {caption}, as none is logged yet" for run in lacking]
            if len(lacking) < len(histories):
                curves[caption] = self._figure(name, draw, histories, *labels)
        return curves

    def _lengths(self, runs: Mapping[str, Run]) -> dict[str, str]:
        """One figure for each distinct training set, under the names of its runs."""
        alike: dict[bytes, list[str]] = {}
        for name, run in runs.items():
            if run.lengths.exists():
                alike.setdefault(run.lengths.read_bytes(), []).append(name)
            else:
                self._missing.append(f"{name}: lengths, as it has no {run.lengths.name}")
        drawn = {}
        for number, names in enumerate(alike.values(), 1):
            with damage_as_error(path := runs[names[0]].lengths):
                figure = self._figure(f"lengths-{number}", figures.lengths, read_stored_json(path))
            drawn[", ".join(names)] = figure
        return drawn

    def _errors(self, number: int, name: str, run: Run) -> dict[str, Any] | None:
        if absent := [path.name for path in (run.analysis, run.validation) if not path.exists()]:
            self._missing.append(f"{name}: error analysis and attention, as it has no {absent[0]}")
            return None
        with damage_as_error(run.analysis):
            stored = read_stored_json(run.analysis)
            found = analysis.outcomes(read_stored_examples(run.validation), stored["spans"])
            groups = (
                analysis.grouped(found, analysis.question_word, analysis.QUESTION_WORDS),
                analysis.grouped(found, analysis.answer_length, analysis.LENGTHS),
                analysis.grouped(found, analysis.kind, analysis.KINDS),
            )
            maps = [
                self._figure(
                    f"attention-{number}-{n}",
                    figures.attention,
                    m["question"],
                    m["context"],
                    m["weights"],
                )
                for n, m in enumerate(stored["attention"], 1)
            ]
        breakdown = self._figure(f"errors-{number}", figures.breakdown, *groups)
        return {"name": name, "breakdown": breakdown, "maps": maps, "examples": _examples(found)}


def _examples(found: list[analysis.Outcome]) -> dict[str, list[Any]]:
    """A few of each kind, spread over the validation set."""
    examples = {}
    for kind in analysis.KINDS:
        if some := [outcome for outcome in found if analysis.kind(outcome) == kind]:
            spread = some[:: max(1, len(some) // EXAMPLES_OF_EACH_KIND)][:EXAMPLES_OF_EACH_KIND]
            examples[kind] = [(o.example.question, analysis.marked(o)) for o in spread]
    return examples


def _summary(history: list[dict[str, Any]]) -> dict[str, Any]:
    scored = [line for line in history if "validation_f1" in line]
    best = max(scored, key=lambda line: line["validation_f1"], default=None)
    return {"steps": history[-1]["step"] if history else 0, "best": best}


def write_report(runs: Mapping[str, Run], folder: Path) -> Path:
    """Returns the page's path. Only files that an earlier report wrote are replaced."""
    files = {folder / name: content for name, content in _Report(runs).files.items()}
    for path in files:
        if path.is_file() and figures.MAKER.encode() not in path.read_bytes()[:400]:
            raise QAError(f"{path} exists and is not from a report: give another --out")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        write_bytes(path, content)
    return folder / "report.html"
