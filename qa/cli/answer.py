"""qa answer"""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from qa.cli.flags import add_reader_flags, given_settings
from qa.errors import QAError
from qa.text.decoding import display_name, read_text
from qa.text.limits import MAX_DOCUMENT_BYTES, check_request

if TYPE_CHECKING:
    from qa.answering.search import Answer

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="*", metavar="FILE", help='Text files; "-" is standard input.')
    add("--question", help="Without it, on a terminal, qa keeps asking.")
    add("--top_k", type=int, default=1, help="How many answers to show. Default: 1.")
    add("--json", action="store_true", help="Print a JSON list of answers, best first.")
    add_reader_flags(parser)


def run(flags: Namespace) -> None:
    on_terminal = sys.stdin is not None and sys.stdin.isatty()
    if not flags.files and on_terminal:
        raise QAError('name the files to read, or "-" for standard input')
    paths = list(dict.fromkeys(flags.files)) or [Path("-")]
    if flags.question is None and (not on_terminal or Path("-") in paths):
        raise QAError("give a --question, or run on a terminal with files to be asked for them")
    if flags.top_k < 1:
        raise QAError("--top_k must be at least 1")
    names, texts = [display_name(path) for path in paths], _read_all(paths)
    shown = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
    check_request("?" if flags.question is None else flags.question, texts, source=shown)
    from qa.reader import Reader

    with Reader.load(flags.ckpt, **given_settings(flags)) as reader:
        for question in _typed_questions() if flags.question is None else [flags.question]:
            try:
                answers = reader.top_answers(question, texts, flags.top_k)
            except QAError as error:  # A question that was typed can be typed again.
                print(f"error: {error}", file=sys.stderr)
            else:
                print((_as_json if flags.json else as_text)(answers, names, texts), flush=True)


def _read_all(paths: Sequence[Path]) -> list[str]:
    texts, size = [], 0
    for path in paths:
        texts.append(read_text(path, MAX_DOCUMENT_BYTES))
        if (size := size + len(texts[-1])) > MAX_DOCUMENT_BYTES:
            raise QAError(
                f"the files up to {path} are over the limit of {MAX_DOCUMENT_BYTES:,} bytes"
            )
    return texts


def _typed_questions() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` line editing and history)
    print("Ask away. An empty line or Ctrl-D ends.", file=sys.stderr)
    with suppress(EOFError):
        while question := input("question> " if sys.stdout.isatty() else "").strip():
            yield question


def _as_json(answers: Sequence["Answer"], names: Sequence[str], texts: Sequence[str]) -> str:
    from qa.answering.excerpts import excerpt, line_number

    rows = [
        {
            "text": answer.text,
            "score": answer.score,
            "file": names[answer.document],
            "line": line_number(texts[answer.document], answer.start),
            "start": answer.start,
            "end": answer.end,
            "sentence": "".join(excerpt(texts[answer.document], answer.start, answer.end)),
        }
        for answer in answers
    ]
    return json.dumps(rows)


def as_text(answers: Sequence["Answer"], names: Sequence[str], texts: Sequence[str]) -> str:
    """Each answer and its score, then its place and its sentence. No control code gets through."""
    from qa.answering.excerpts import excerpt, line_number

    lines = []
    for answer in answers:
        text = texts[answer.document]
        before, found, after = excerpt(text, answer.start, answer.end)
        place = f"{names[answer.document]}:{line_number(text, answer.start)}"
        lines += [f"{found}  (score {answer.score:.2f})", f"  {place}: {before}[{found}]{after}"]
    return "\n".join(_CONTROL.sub(lambda code: ascii(code[0])[1:-1], line) for line in lines)
