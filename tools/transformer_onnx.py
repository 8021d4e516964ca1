"""Export a transformer that answers questions to ONNX. Only this needs PyTorch."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import torch
from transformers import AutoModelForQuestionAnswering


class _Outputs(torch.nn.Module):
    def __init__(self, name: str, layers: Sequence[int]) -> None:
        super().__init__()
        self.model = AutoModelForQuestionAnswering.from_pretrained(
            name, attn_implementation="eager"
        )
        self.layers = layers

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> list[torch.Tensor]:
        output = self.model(ids, mask, output_hidden_states=True)
        states = (
            [reduce(torch.add, (output.hidden_states[i] for i in self.layers))]
            if self.layers
            else []
        )
        return [output.start_logits, output.end_logits, *states]


def export(name: str, path: Path, layers: Sequence[int] = ()) -> None:
    """The outputs are the start and end logits, then the summed states of any `layers`."""
    ids = torch.ones((2, 16), dtype=torch.int64)
    inputs = ["input_ids", "attention_mask"]
    outputs = ["start", "end", "states"] if layers else ["start", "end"]
    torch.onnx.export(
        _Outputs(name, layers).eval(),
        (ids, torch.tril(ids, 8)),
        path,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: {0: "batch", 1: "pieces"} for name in inputs + outputs},
        dynamo=False,
    )
