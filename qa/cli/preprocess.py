"""qa preprocess"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.flags import add_dataset_flags, add_switch
from qa.datasets.example import Example
from qa.datasets.labels import settle_blanks
from qa.datasets.reading import read_examples
from qa.text.decoding import display_name


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--train_file", type=Path, help="Labelled questions. Default: download SQuAD 1.1.")
    add(
        "--dev_file",
        type=Path,
        help="What evaluate scores. Default: SQuAD's, if that is trained on.",
    )
    add(
        "--vectors",
        help="A table such as GloVe's; a word-piece model's folder or hub name; a run folder or "
        "`bundled`, to fine-tune it; or `random`. Default: download GloVe 6B 300d.",
    )
    add("--data_dir", type=Path, default=Path("data"), help="Where to write. Default: data.")
    add("--soft_labels", type=Path, help="A teacher's logits, for --teacher_weight.")
    add("--hints", type=Path, help="A teacher's states, for --hint_weight.")
    add_switch(parser, "drop_long", "Drop contexts over 300 tokens and questions over 30.")
    add_dataset_flags(parser)


def _read(path: Path, flags: Namespace) -> list[Example]:
    examples = read_examples(path, flags.columns, labelled=path == flags.train_file)
    return settle_blanks(examples, display_name(path), flags.skip_blank)


def run(flags: Namespace) -> None:
    from qa.datasets.downloads import glove_file, squad_file
    from qa.runs.folders import vectors_of_run
    from qa.training.hints import read_hints
    from qa.training.preprocessing import preprocess
    from qa.training.soft_labels import read_soft_labels

    examples = _read(flags.train_file or squad_file("train-v1.1.json"), flags)
    dev_file = flags.dev_file or (None if flags.train_file else squad_file("dev-v1.1.json"))
    dev = _read(dev_file, flags) if dev_file else None
    soft_labels = read_soft_labels(flags.soft_labels) if flags.soft_labels else None
    hints = read_hints(flags.hints) if flags.hints else None
    vectors = vectors_of_run(flags.vectors) or flags.vectors if flags.vectors else glove_file()
    lines = preprocess(
        examples,
        dev,
        str(vectors),
        flags.data_dir,
        flags.drop_long,
        soft_labels,
        hints,
        dev_file.name if dev_file else None,
    )
    print(*lines, f"wrote {flags.data_dir}", sep="\n")
