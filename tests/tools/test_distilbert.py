"""The peer and the teacher, on a small DistilBERT with random weights."""

from importlib.util import find_spec

from qa.training.hints import read_hints
from qa.training.preprocessing import preprocess
from qa.training.soft_labels import read_soft_labels
from tests.helpers import TRAIN, missing, python, sample

PROGRAM = """if True:
    import json, string, sys
    from pathlib import Path
    import torch, transformers as hf
    from qa.datasets.reading import read_examples
    from tools import distilbert, teacher

    folder, examples = Path(sys.argv[1]), read_examples(Path(sys.argv[2]))[:12]
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{c}" for c in letters)]
    tokenizer = hf.BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)})
    torch.manual_seed(0)
    model = hf.DistilBertForQuestionAnswering(
        hf.DistilBertConfig(vocab_size=len(pieces), dim=160, hidden_dim=32, n_heads=2)
    ).eval()
    for part in (tokenizer, model):
        part.save_pretrained(folder)
    distilbert.MODEL = teacher.MODEL = str(folder)
    distilbert.hf_hub_download = lambda model, name: f"{model}/{name}"

    def by_pytorch(question, context):
        encoded = tokenizer(question, context, return_tensors="pt")
        out = model(encoded["input_ids"])
        start, end = out.start_logits[0].tolist(), out.end_logits[0].tolist()
        inside = [n for n, part in enumerate(encoded.sequence_ids()) if part == 1]
        _, a, b = max((start[a] + end[b], a, b) for a in inside for b in inside if 0 <= b - a < 30)
        return context[encoded.token_to_chars(a).start : encoded.token_to_chars(b).end]

    pairs = [(example.question, example.context) for example in examples]
    teacher.teach(examples, folder / "soft.jsonl", folder / "hints.npz")
    answers = distilbert.DistilBert().answers(pairs), [by_pytorch(*pair) for pair in pairs]
    print(json.dumps(answers))
"""


def test_the_peer_answers_as_pytorch_does_and_the_teacher_writes_what_preprocessing_reads(tmp_path):
    if not all(map(find_spec, ("onnx", "onnxruntime", "threadpoolctl", "torch", "transformers"))):
        missing("needs tools/requirements.txt")
    env = {"QA_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    by_onnx, by_pytorch = python(PROGRAM, tmp_path, TRAIN, env=env)
    assert by_onnx == by_pytorch and all(by_onnx)
    soft, hints = read_soft_labels(tmp_path / "soft.jsonl"), read_hints(tmp_path / "hints.npz")
    lines = preprocess(sample(12), None, "random", tmp_path / "data", False, soft, hints)
    assert {"soft labels for 12 questions", "hints for 12 questions"} <= set(lines)
    for example in sample(12):
        assert example.span[0] in hints[example.id].starts
