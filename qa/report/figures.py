"""The figures of both papers, and those of the error analysis."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from qa.report.analysis import Group

MAKER = "qa report"
# The paper's cut-offs: 300 and 30 tokens in training, and 15 in the span search.
CUT_OFFS = {"context": 300, "question": 30, "answer": 15}

Histories = Mapping[str, Sequence[Mapping[str, float]]]

_STYLE: Any = {
    "text.parse_math": False,  # users' text stays text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(
        color=[matplotlib.colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]
    ),
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}


def png(draw: Callable[..., Figure], *arguments: Any) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        file = io.BytesIO()
        draw(*arguments).savefig(file, format="png", dpi=110, metadata={"Software": MAKER})
    return file.getvalue()


def lengths(counts: Mapping[str, Mapping[str, int]]) -> Figure:
    figure = Figure((11, 3))
    for axes, (name, cut_off) in zip(figure.subplots(1, 3), CUT_OFFS.items(), strict=True):
        sizes, weights = np.array([(int(size), n) for size, n in counts[name].items()]).T
        bins = np.arange(0, 2 * cut_off + 2, max(cut_off // 30, 1)) + 0.5
        axes.hist(np.minimum(sizes, 2 * cut_off), bins, weights=weights)
        axes.axvline(cut_off + 0.5, color="tab:red")
        over = weights[sizes > cut_off].sum() / weights.sum()
        axes.set(title=f"{name.title()}s: {over:.2%} over {cut_off}", xlabel="tokens")
    figure.axes[0].set_ylabel("questions")
    return figure


def _curve(history: Sequence[Mapping[str, float]], x: str, y: str) -> tuple[list[float], ...]:
    return tuple([line[name] for line in history if y in line] for name in (x, y))


def _legend(figure: Figure, histories: Histories, *more: tuple[Line2D, str]) -> None:
    runs = [(Line2D([], [], color=f"C{i}"), name) for i, name in enumerate(histories)]
    figure.legend(*zip(*runs, *more, strict=True), loc="outside right upper")


def per_step(histories: Histories, name: str, label: str) -> Figure:
    figure = Figure((9, 3.6))
    axes = figure.subplots()
    for history in histories.values():
        steps, values = _curve(history, "step", name)
        axes.plot(steps, values, marker="." if len(steps) < 20 else None, linewidth=1.2)
    axes.set(xlabel="batches", ylabel=label)
    _legend(figure, histories)
    return figure


def per_epoch(histories: Histories) -> Figure:
    figure = Figure((11, 3.8))
    styles: dict[str, Any] = {"validation": "-", "train": ":"}
    for axes, metric in zip(figure.subplots(1, 2, sharey=True), ("f1", "em"), strict=True):
        for index, history in enumerate(histories.values()):
            for side, style in styles.items():
                curve = _curve(history, "epoch", f"{side}_{metric}")
                axes.plot(*curve, linestyle=style, marker=".", color=f"C{index}")
        axes.set(xlabel="epoch", title=metric.upper())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y", alpha=0.3)
    keys = [(Line2D([], [], color="black", linestyle=s), side) for side, s in styles.items()]
    _legend(figure, histories, *keys)
    return figure


def breakdown(
    by_word: Sequence[Group], by_length: Sequence[Group], kinds: Sequence[Group]
) -> Figure:
    figure = Figure((11, 3.6))
    *panels, last = figure.subplots(1, 3)
    titles = "By question word", "By the answer's length in words"
    for axes, groups, title in zip(panels, (by_word, by_length), titles, strict=True):
        places = np.arange(len(groups))
        axes.barh(places - 0.2, [group.f1 for group in groups], 0.4, label="F1")
        axes.barh(places + 0.2, [group.exact for group in groups], 0.4, label="EM")
        axes.set_yticks(places, [f"{group.name} ({group.size:,})" for group in groups])
        axes.set(title=title, xlim=(0, 100))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower left", ncols=2)
    total = sum(group.size for group in kinds)
    bars = last.barh([g.name for g in kinds], [100 * g.size / total for g in kinds], color="gray")
    last.bar_label(bars, fmt="%.1f", padding=2)
    last.set(title="Predictions, % of questions", xlim=(0, 110))
    for axes in figure.axes:
        axes.invert_yaxis()
    return figure


def attention(question: Sequence[str], context: Sequence[str], weights: Any) -> Figure:
    """The first 80 context tokens, against the first 40 of the question."""
    question, context = question[:40], context[:80]
    figure = Figure((max(5, 2.5 + 0.16 * len(context)), 1.8 + 0.2 * len(question)))
    axes = figure.subplots()
    shown = np.array(weights)[: len(context), : len(question)].T
    figure.colorbar(axes.imshow(shown, cmap="Blues", vmin=0, aspect="auto"), label="attention")
    axes.set_xticks(range(len(context)), [token[:20] for token in context], rotation=90, size=8)
    axes.set_yticks(range(len(question)), [token[:20] for token in question], size=8)
    return figure
