"""Our scores beside the published ones, as Markdown."""

from collections.abc import Mapping
from typing import Any

# Dev F1 and EM with GloVe 300d: Blaine & Sur's Table 1, then Wang & Jiang's and Xiong et al.'s.
PUBLISHED = {
    "wang-jiang": (72.7, 63.0),
    "unregularized": (45.0, 35.0),
    "dropout-0.8": (61.6, 49.2),
    "dropout-0.5": (61.3, 48.6),
    "sequence": (68.2, 54.4),
    "dcn": (75.6, 65.4),
}
HEADER = (
    "Preset",
    "Published F1 / EM",
    "Ours",
    "Ours, `--truncate`",
    "Our vectors (width)",
    "Epochs",
)


def markdown_table(scores: Mapping[str, Mapping[str, Any]]) -> str:
    """A row for each name and the contents of its scores.json."""
    rows = [HEADER, ("---",) * len(HEADER)]
    for name, ours in scores.items():
        published = _pair(*PUBLISHED[name]) if name in PUBLISHED else "none"
        whole, cut = (_pair(s["f1"], s["exact_match"]) for s in (ours, ours["truncated"]))
        rows.append((f"`{name}`", published, whole, cut, ours["vectors"], str(ours["epochs"])))
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)


def _pair(f1: float, exact_match: float) -> str:
    return f"{f1:.1f} / {exact_match:.1f}"
