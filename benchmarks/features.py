"""What Fidelity, cost= and guess= save, each against the same study without it; and a long run beside CMA-ES.

    python benchmarks/features.py [fidelity] [cost] [guess] [long] [--seeds 10]

`long` needs the packages coco-experiment and cma.
"""

import argparse

import numpy as np

import leadline as ll

CHECKPOINTS = (0.5, 0.75, 1.0)  # shares of the plain study's budget
TOLERANCE = 1e-3  # of a typical point's regret: closer counts as solved


def problem(kind, seed):
    """A function on the unit cube whose least value is 0, and where that is. The seed moves and turns it."""
    dimensions = {"bowl": 6, "valley": 3, "well": 5, "ripples": 4}[kind]
    rng = np.random.default_rng([seed, dimensions])
    optimum = rng.uniform(0.1, 0.9, dimensions)
    turn = np.linalg.qr(rng.standard_normal((dimensions, dimensions)))[0]

    def loss(x):
        z = turn @ (x - optimum)
        if kind == "bowl":
            return float(z**2 @ np.geomspace(0.3, 5, dimensions))
        if kind == "valley":
            return float(np.sqrt(10 * (z[1:] - 2 * z[:-1] ** 2) @ (z[1:] - 2 * z[:-1] ** 2) + z @ z + 0.01) - 0.1)
        if kind == "well":
            return float(1 - np.exp(-(z**2) @ np.geomspace(1, 12, dimensions)))
        return float((2 * z**2 + 0.04 * (1 - np.cos(20 * z))).sum())

    return loss, optimum, 10 * dimensions + 10


def point(params):
    return np.array([value for name, value in params.items() if name.startswith("x")])


def unit_space(dimensions, guess=None):
    return {f"x{i}": ll.Float(0, 1, guess=None if guess is None else guess[i]) for i in range(dimensions)}


def progress(study, cost_of):
    """The cost spent after each trial, and the best full-level result by then."""
    counted = [t.value if t.params.get("share", 1) == 1 else np.inf for t in study.trials]
    return np.cumsum([cost_of(t) for t in study.trials]), np.minimum.accumulate(counted)


def with_fidelity(kind, seed, on):
    """A small share of the data moves the optimum, adds a bias and adds a ripple."""
    loss, optimum, budget = problem(kind, seed)
    drift = np.random.default_rng(seed).normal(0, 0.03, len(optimum))

    def objective(params):
        x, lack = point(params), (params.get("share", 1) ** -0.5 - 1) / (0.03**-0.5 - 1)
        return loss(x + lack * drift) + lack * (0.2 + 0.02 * np.sin(7 * x.sum()))

    space = unit_space(len(optimum)) | ({"share": ll.Fidelity(0.03, 1.0)} if on else {})
    limits = {"max_cost": 0.7 * budget, "n_calls": 5 * budget} if on else {"n_calls": budget}
    return progress(
        ll.bayes_optimize(objective, space, random_seed=seed, **limits).study, lambda t: t.params.get("share", 1)
    )


def with_cost(kind, seed, on):
    """As with a network's width and its epochs: two more parameters multiply the cost, with gains that level off."""
    loss, optimum, budget = problem(kind, seed)
    enough = np.random.default_rng(seed).uniform(0.2, 0.6, 2)

    def objective(params):
        size = np.array([params["width"], params["epochs"]])
        return {"value": loss(point(params)) + (np.maximum(enough - size, 0) ** 2).sum(), "price": 30.0 ** size.sum()}

    space = unit_space(len(optimum)) | dict.fromkeys(["width", "epochs"], ll.Float(0, 1))
    options = {"cost": "price", "n_calls": 2 * budget} if on else {"n_calls": budget}
    return progress(
        ll.bayes_optimize(objective, space, random_seed=seed, **options).study, lambda t: t.metrics["price"]
    )


def with_guess(kind, seed, on, good=True):
    """A good guess is off by 5% of each range, and a wrong one is the worst of 20 random points."""
    loss, optimum, budget = problem(kind, seed)
    rng = np.random.default_rng(seed)
    guess = (
        (optimum + rng.normal(0, 0.05, len(optimum))).clip(0, 1)
        if good
        else max(rng.random((20, len(optimum))), key=loss)
    )
    space, calls = unit_space(len(optimum), guess if on else None), budget * (2 if on and not good else 1)
    return progress(
        ll.bayes_optimize(lambda p: loss(point(p)), space, n_calls=calls, random_seed=seed).study, lambda t: 1
    )


def cost_ratio(play, kind, seeds):
    """The feature's cost over the plain study's, to reach the latter's mean log regret at each checkpoint."""
    plain, featured = ([play(kind, seed, on) for seed in range(seeds)] for on in (False, True))
    budget = np.median([spent[-1] for spent, _ in plain])
    grid = np.linspace(0, 2 * budget, 801)[1:]

    def curve(runs):
        regrets = [np.append(1, best.clip(0, 1))[np.searchsorted(spent, grid, "right")] for spent, best in runs]
        return np.log(np.array(regrets) + TOLERANCE).mean(axis=0)

    before, after = curve(plain), curve(featured)
    targets = [max(before[grid <= share * budget][-1], np.log(2 * TOLERANCE)) for share in CHECKPOINTS]
    reached = [[grid[np.argmax(np.append(c[:-1] <= target, True))] for c in (after, before)] for target in targets]
    return float(np.exp(np.mean([np.log(ours / theirs) for ours, theirs in reached])))


def long_runs(seeds):
    import cma
    import cocoex

    print("regret after 2,000 trials in 20-D (median)    Leadline      CMA-ES")
    for function, name in ((8, "Rosenbrock"), (10, "ellipsoid"), (15, "Rastrigin")):
        ours, theirs = [], []
        for seed in range(seeds):
            f = cocoex.BareProblem("bbob", function, 20, seed + 1)
            ours.append(ll.bayes_optimize(f, [(-5, 5)] * 20, n_calls=2000, random_seed=seed).fun - f.best_value())
            options = {"bounds": [-5, 5], "maxfevals": 2000, "seed": seed + 1, "verbose": -9}
            theirs.append(cma.CMAEvolutionStrategy([0] * 20, 2, options).optimize(f).result.fbest - f.best_value())
        print(f"{f'f{function} {name}':42}{np.median(ours):12.4g}{np.median(theirs):12.4g}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["fidelity", "cost", "guess"])
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    kinds = ("bowl", "valley", "well", "ripples")
    plays = {
        "fidelity": with_fidelity,
        "cost": with_cost,
        "guess, good": with_guess,
        "guess, wrong": lambda *run: with_guess(*run, good=False),
    }
    print(f"{'cost with it / without':24}" + "".join(f"{name:>9}" for name in (*kinds, "all")))
    for name, play in plays.items():
        if name.split(",")[0] in args.parts:
            ratios = [cost_ratio(play, kind, args.seeds) for kind in kinds]
            print(f"{name:24}" + "".join(f"{r:9.2f}" for r in (*ratios, np.exp(np.log(ratios).mean()))), flush=True)
    if "long" in args.parts:
        long_runs(args.seeds)


if __name__ == "__main__":
    main()
