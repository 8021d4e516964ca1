import resource

import numpy as np

from qa.datasets.reading import read_examples
from tests.helpers import HELDOUT, finish, python, start


def test_an_export_gives_the_readers_logits_in_a_fresh_process(qa, trained, reader, tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "1/mine.txt").write_text("mine")
    assert qa("export", "--ckpt", trained, "--out", tmp_path)[1].strip() == str(tmp_path / "2")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "2"]
    program = """if True:
        import json, sys
        import tensorflow as tf
        from qa.serving import Codec
        folder, run, question, context = sys.argv[1:]
        model, codec = tf.saved_model.load(folder, tags="serve"), Codec(run)
        out = model.signatures["serving_default"](**codec.inputs(question, context))
        logits = out["start_logits"].numpy(), out["end_logits"].numpy()
        print(json.dumps([[x[0].tolist() for x in logits], codec.answer(context, *logits).text]))
    """
    example = read_examples(HELDOUT)[0]
    pair = example.question, example.context
    logits, text = python(program, tmp_path / "2", trained, *pair)
    np.testing.assert_allclose(logits, reader.logits(*pair), atol=1e-4)
    assert text == reader.answer(*pair).text


def test_a_full_disk_is_an_error_and_leaves_nothing(trained, tmp_path):
    """A limit on the size of files stands in for the disk."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    status, _, err = finish(start("export", "--ckpt", trained, "--out", tmp_path, preexec_fn=limit))
    assert status == 1 and err.count("\n") == 1 and "could not be written" in err
    assert not list(tmp_path.iterdir())
