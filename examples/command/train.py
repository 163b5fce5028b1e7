"""Fits a Chebyshev series to a noisy curve by stochastic gradient descent. It stands for your own program."""

import argparse
import json
import math
import random

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--degree", type=int, required=True)
parser.add_argument("--optimizer", choices=["plain", "momentum"], required=True)
parser.add_argument("--momentum", type=float, default=0.0)  # left out where the optimizer is "plain"
args = parser.parse_args()

rng = random.Random(0)
xs = [rng.uniform(-1, 1) for _ in range(200)]
data = [([math.cos(k * math.acos(x)) for k in range(args.degree + 1)], math.sin(5 * x) + rng.gauss(0, 0.1)) for x in xs]
training, validation = data[:100], data[100:]
weights, velocity = [0.0] * (args.degree + 1), [0.0] * (args.degree + 1)


def residual(features, target):
    return sum(weight * feature for weight, feature in zip(weights, features, strict=True)) - target


for epoch in range(1, 21):
    for features, target in training:
        error = residual(features, target)
        velocity = [args.momentum * v - args.lr * error * f for v, f in zip(velocity, features, strict=True)]
        weights = [weight + v for weight, v in zip(weights, velocity, strict=True)]
    loss = math.hypot(*(residual(*example) for example in validation)) / math.sqrt(len(validation))
    print("leadline:", json.dumps({"step": epoch, "loss": loss}))  # the one line that Leadline needs
