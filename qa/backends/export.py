"""A run as a SavedModel, laid out as TensorFlow Serving expects."""

import tempfile
from pathlib import Path

from qa.backends.graphs import building, open_session, session_config
from qa.backends.session import answering_graph
from qa.backends.startup import tf
from qa.errors import QAError
from qa.runs.folders import TrainedRun

OUTPUTS = ("start_logits", "end_logits", "attention")


def export(trained: TrainedRun, vector_width: int, folder: Path) -> Path:
    """Write the next numbered version under `folder`. It appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    versions = [int(path.name) for path in folder.iterdir() if path.name.isdecimal()]
    target = folder / str(max(versions, default=0) + 1)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        partial = Path(scratch) / target.name
        try:
            _save(trained, vector_width, partial)
        except tf.errors.OpError as error:
            cause = error.message.rpartition("; ")[2].strip()
            raise QAError(f"{target} could not be written: {cause}") from error
        partial.rename(target)
    return target


def _save(trained: TrainedRun, vector_width: int, folder: Path) -> None:
    with building(portable=True) as graph:
        batch, outputs = answering_graph(
            trained.weights, trained.settings, vector_width, portable=True
        )
        signature = tf.saved_model.predict_signature_def(
            batch._asdict(), dict(zip(OUTPUTS, outputs, strict=True))
        )
        builder = tf.saved_model.Builder(str(folder))
        with open_session(graph, session_config(1, 1)) as session:
            signatures = {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature}
            builder.add_meta_graph_and_variables(
                session, [tf.saved_model.SERVING], signatures, strip_default_attrs=True
            )
        builder.save()
