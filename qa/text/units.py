"""Units: the tokens of a passage, joined where an answer must not start or end between them."""

import re
from typing import NamedTuple

import numpy as np

from qa.text.tokens import token_offsets

_REACH = 2000  # characters: how far a unit may run on past the edge of a window
_IN_URL = r"""[^\s<>"“”()\[\]]"""
_URL_END = r"""(?<![.,;:!?'’*`])"""
_URL_REST = rf"(?:{_IN_URL}|\({_IN_URL}*+\))*{_URL_END}"
_NAME = r"[\w.~%+@$-]*[\w~%+$]"
_DIGITS = r"\d++(?:[.,:]\d++)*+"
_PATTERNS = (
    rf"(?:[A-Za-z][\w+]*+://|www\.|mailto:){_URL_REST}",
    r"\w[\w.+'-]{0,63}+@[\w-]++(?:\.[\w-]++)++",  # an address
    rf"(?:~|\.\.?)?(?:/{_NAME})++/?",  # /etc/hosts, ~/.config
    rf"(?:[A-Za-z]:|\\)(?:\\(?:[\w.-]++(?: [\w.()-]++){{1,2}}(?=\\)|{_NAME}))++\\?",  # C:\Temp
    # docs/api.md, example.org:80/help, .env.local
    rf"\.?\w[\w-]*+(?:[./\\][\w-]++){{0,20}}?\.[a-z][a-z\d]{{1,7}}\b(?![.]\w)"
    rf"(?:[/:](?=\w){_URL_REST})?",
    r"(?:\+\d{1,3}[ .-]?(?:\(\d{1,4}\)[ .-]?)?|\(\d{2,4}\)[ .-]?)"
    r"\d{1,4}(?:[ .-]\d{2,8}\b){1,4}",
    r"(?:\d-)?\d{3}-\d{3}-\d{4}\b|0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4}\b",  # telephone numbers
    r"v\d++(?:\.\d++)++|\d\d?/\d\d?\b(?!/)",  # v1.2.3, 3/4
    # A sign follows a blank or a bracket, which tells it from the dash in 1914–1918.
    r"(?:(?<![^\s(\[:=|~≈])[-−–+±][$€£¥]?|[$€£¥][-−]|(?<![^\s(\[:=$])(?=\.\d))?"
    rf"(?:\d{{1,3}}(?:[ \xa0\u202f\u2009]\d{{3}}\b)++(?:[.,]\d++)?|\.?{_DIGITS})"
    r"(?:[eE][-−+]?\d++)?",
)
_UNIT = re.compile(rf"(?<![\w/\\@])(?<!\w\.)(?:{'|'.join(_PATTERNS)})")


class Units(NamedTuple):
    firsts: np.ndarray  # [units]: each one's first token
    offsets: np.ndarray  # [units, 2], in characters

    def logits(self, of_tokens: np.ndarray) -> np.ndarray:
        """A unit has the probability of all its tokens together."""
        if len(self.firsts) == len(of_tokens):
            return of_tokens
        return np.logaddexp.reduceat(of_tokens, self.firsts)


def is_inside_unit(text: str, place: int) -> bool:
    matches = _UNIT.finditer(text, max(place - 200, 0), place + 200)
    return any(m.start() < place < m.end() and len(token_offsets(m[0], 2)) > 1 for m in matches)


def units_of(text: str, offsets: np.ndarray, whole: bool = True) -> Units:
    """Of the tokens at `offsets`. A URL, an address, a path or a signed number is one unit.

    Unless `whole`, every token is a unit of its own.
    """
    if not whole:
        return Units(np.arange(len(offsets)), offsets)
    matches = _UNIT.finditer(text, max(offsets[0, 0] - _REACH, 0), offsets[-1, 1] + _REACH)
    joined, edges = np.zeros(len(offsets), bool), offsets.copy()
    for start, end in [match.span() for match in matches if not match[0].isdigit()]:
        first, stop = offsets[:, 1].searchsorted(start, "right"), offsets[:, 0].searchsorted(end)
        if first < stop:
            joined[first + 1 : stop] = True
            edges[first, 0] = min(edges[first, 0], start)
            edges[stop - 1, 1] = max(edges[stop - 1, 1], end)
    firsts = np.flatnonzero(~joined)
    lasts = np.append(firsts[1:], len(offsets)) - 1
    return Units(firsts, np.stack([edges[firsts, 0], edges[lasts, 1]], 1))
