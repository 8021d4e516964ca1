"""A run that learnt from untidy text, or to cut units, must go on reading and answering so."""

from collections.abc import Sequence
from statistics import fmean

from qa.datasets.example import Example
from qa.text.as_read import with_mark, without_shouting
from qa.text.units import is_inside_unit

_SAMPLED = 1000
_COMMON_IN_TEXT, _COMMON_IN_LABELS = 0.05, 0.01


def habits_of(examples: Sequence[Example]) -> dict[str, bool]:
    """The values of `HABIT_SETTINGS` for a run that is trained on examples like these."""
    some = examples[:: len(examples) // _SAMPLED + 1]
    unmarked = fmean(with_mark(e.question) != e.question for e in some)
    shouted = fmean(
        any(without_shouting(t) != t for t in (e.question, e.context[:2000])) for e in some
    )
    cutting = fmean(any(is_inside_unit(e.context, edge) for edge in e.span or ()) for e in some)
    return {
        "supply_mark": unmarked < _COMMON_IN_TEXT,
        "lower_capitals": shouted < _COMMON_IN_TEXT,
        "whole_units": cutting < _COMMON_IN_LABELS,
    }
