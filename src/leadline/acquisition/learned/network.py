"""The network, on NumPy. `training/` makes its weights.

A small network reads the history's features, and shifts and scales the first layer of another, which reads each
candidate's (FiLM; Perez et al., 2018). The output is the log of the expected fall in log regret, up to a constant.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

Weights = Mapping[str, Any]
COLD, TRANSFER = "cold", "transfer"  # the second also reads the views of earlier studies


@cache
def stored_weights(name: str) -> Weights:
    with (files("leadline.acquisition.learned") / f"{name}.npz").open("rb") as file:
        return {key: array.astype(np.float32) for key, array in np.load(file, allow_pickle=False).items()}


def forward(weights: Weights, candidates: Any, history: Any) -> Any:
    """(..., m, outputs) from (..., m, ·) and (..., 1, ·) features. Training calls it with PyTorch's tensors."""

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[name] + weights[f"{name}_bias"]

    context = layer("history", history).clip(min=0)
    hidden = (candidates @ weights["candidate"] + layer("shift", context)).clip(min=0)
    hidden = layer("first", hidden * (1 + layer("scale", context))).clip(min=0)
    return layer("output", layer("second", hidden).clip(min=0))
