"""Fits the network to the histories, on a GPU where there is one.

The first output is trained so that its softmax over a shortlist matches the candidates' gains, which makes it the log
of the expected gain. Gains are rare, so the other outputs give every candidate something to teach: they are the
chances that its log regret lies below the best one's by each of some thresholds.
"""

import numpy as np
import torch
from searches import NO_CANDIDATE, Examples
from torch.nn.functional import binary_cross_entropy_with_logits

from leadline.acquisition.learned.network import Weights, forward

WIDTH, CONTEXT = 96, 64
BATCH, LEARNING_RATE, WEIGHT_DECAY = 128, 5e-3, 0.1
ADAPTING_RATE = 2.5e-3
TOLERANCE = 5e-3  # a regret this small is as good as none
THRESHOLDS = (-2, -1, -0.5, -0.2, -0.05, 1e-6, 0.03, 0.1, 0.2, 0.4, 0.7, 1.1, 1.7, 2.5)
THRESHOLD_WEIGHT = 0.3
HISTORY_NOISE = 0.15  # or the network recognises each objective by its history's features


def fit(examples: Examples, passes: int, seed: int, start: Weights | None = None) -> Weights:
    """`start` is a network that reads the first of the features, and is adapted to all of them."""
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = [torch.from_numpy(part).to(device) for part in examples]
    weights = _first_weights(examples.features.shape[2], examples.history_features.shape[1], start, device)
    rate = ADAPTING_RATE if start else LEARNING_RATE
    steps = max(passes * len(examples.trials) // BATCH, 20)
    optimizer = torch.optim.AdamW(weights.values(), betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, steps, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    for _ in range(steps):
        rows = torch.randint(len(examples.trials), (BATCH,), device=device)
        optimizer.zero_grad()
        _loss(weights, *(part[rows].float() for part in data)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.3)
        optimizer.step()
        schedule.step()
    arrays = {name: tensor.detach().cpu().numpy().astype(np.float16) for name, tensor in weights.items()}
    return arrays | {"output": arrays["output"][:, :1], "output_bias": arrays["output_bias"][:1]}


def _first_weights(features: int, history_features: int, start: Weights | None, device: str) -> dict[str, torch.Tensor]:
    shapes = {
        "history": (history_features, CONTEXT),
        "shift": (CONTEXT, WIDTH),
        "scale": (CONTEXT, WIDTH),
        "candidate": (features, WIDTH),
        "first": (WIDTH, WIDTH),
        "second": (WIDTH, WIDTH // 2),
        "output": (WIDTH // 2, 1 + len(THRESHOLDS)),
    }
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        weights[name] = torch.randn(inputs, outputs) * (0.2 if name in ("shift", "scale") else 0.6) / inputs**0.5
        if name != "candidate":
            weights[f"{name}_bias"] = torch.zeros(outputs)
    for name, array in (start or {}).items():
        if name in ("history", "candidate"):
            weights[name].zero_()
        weights[name][tuple(map(slice, array.shape))] = torch.from_numpy(array)
    return {name: tensor.to(device).requires_grad_() for name, tensor in weights.items()}


def _loss(
    weights: Weights,
    features: torch.Tensor,
    history_features: torch.Tensor,
    regrets: torch.Tensor,
    best_regret: torch.Tensor,
    trials: torch.Tensor,
) -> torch.Tensor:
    noisy = history_features + HISTORY_NOISE * torch.randn_like(history_features)
    with torch.autocast("cuda", torch.bfloat16, enabled=features.is_cuda):  # many CPUs are slow at bfloat16
        outputs = forward(weights, features, noisy[:, None]).float()
    exists = regrets != NO_CANDIDATE
    falls = ((best_regret[:, None] + TOLERANCE) / (regrets.clamp(min=0) + TOLERANCE)).log()
    gains = falls.relu() * exists / exists.sum(dim=1, keepdim=True)

    # Late gains are smaller, but save as many trials. A history with huge ones must not drown the others.
    importance = (trials / 20) ** 0.7 / (gains.sum(dim=1) + 0.3) ** 0.5
    log_shares = outputs[..., 0].masked_fill(~exists, -1e4).log_softmax(dim=1)
    ranking = -((gains * log_shares).sum(dim=1) * importance).mean()
    passed = falls[..., None] > torch.tensor(THRESHOLDS, device=falls.device)
    chances = binary_cross_entropy_with_logits(outputs[..., 1:], passed.float(), reduction="none").mean(dim=2)
    return ranking + THRESHOLD_WEIGHT * (chances * exists).mean()
