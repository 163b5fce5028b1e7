"""The problems. They were fixed before Leadline played any: add to them, but change none in the light of a result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from . import data, models
from .coco import coco
from .data import Data
from .interface import History, Objective, Task
from .models import Model
from .optimizers import optuna

TUNING, CONSTRAINED = "tuning", "constrained"
RELATED, MISLEADING = "after related studies", "after misleading studies"
COCO, ON_BOUNDS, MIXED = "COCO", "COCO, optimum on bounds", "COCO, mixed integers"

# By position: the first, second and third function of each of COCO's five groups.
FIRST, SECOND, THIRD = (1, 6, 10, 15, 20), (2, 7, 11, 16, 21), (3, 8, 12, 17, 22)
THREE_CONSTRAINTS = (2, 20, 38)  # on every third objective of bbob-constrained
COCO_BUDGET, TRANSFER_BUDGET, EARLIER_TRIALS = 40, 24, 30


@dataclass(frozen=True)
class Problem:
    family: str
    name: str
    budget: int
    objective: Callable[[int], Objective]  # of the seed
    optimum: float | None = None  # where it is known


def earlier_study(model: Model, other: Data, seed: int) -> History:
    """Run by Optuna's TPE, so that it is the same for all contenders and after any change to Leadline."""
    suggestions, results, history = optuna("TPESampler", Task(model.space), seed), None, []
    for _ in range(EARLIER_TRIALS):
        point = suggestions.send(results)
        results = model.evaluate(other, point)
        history.append((point, results["loss"]))
    return history


def live(family: str, name: str, budget: int, model: Model, own: Data, *others: Data, **limits: float) -> Problem:
    @cache
    def objective(seed: int) -> Objective:
        earlier = [earlier_study(model, other, 1000 * place + seed) for place, other in enumerate(others, start=1)]
        return Objective(Task(model.space, limits, earlier), partial(model.evaluate, own))

    return Problem(family, name, budget, objective)


def tuning_tasks() -> list[Problem]:
    task = partial(live, TUNING)
    cancer, diabetes, digits, friedman = data.breast_cancer(), data.diabetes(), data.digits(600), data.friedman(600, 1)
    return [
        task("SVM on digits, by exponents", 30, models.SVM, digits),
        task("NuSVR on Friedman", 30, models.NU_SVR, friedman),
        task("kernel ridge on diabetes, by exponents", 30, models.KERNEL_RIDGE, diabetes),
        task("nearest neighbours on breast cancer", 30, models.NEIGHBOURS, cancer),
        task("elastic net on Friedman, by exponents", 30, models.POLYNOMIAL_NET, friedman),
        task("PCA and logistic regression on digits", 30, models.PCA_LOGISTIC, digits),
        task("SGD on digits", 40, models.SGD, digits),
        task("splines on Friedman", 30, models.SPLINES, friedman),
        task("random forest on breast cancer", 40, models.RANDOM_FOREST, cancer),
        task("extra trees on diabetes", 30, models.EXTRA_TREES, diabetes),
        task("gradient boosting on Hastie", 40, models.GRADIENT_BOOSTING, data.hastie(600)),
        task("LightGBM on Hastie, linear ranges", 40, models.LIGHTGBM_LINEAR_RANGES, data.hastie(1200)),
        task("LightGBM on breast cancer", 40, models.LIGHTGBM, cancer),
        task("LightGBM on diabetes, by exponents", 40, models.LIGHTGBM_BY_EXPONENTS, diabetes),
        task("neural network on clusters", 40, models.NETWORK, data.clusters(800)),
        task("neural network on Friedman, by exponents", 40, models.NETWORK_BY_EXPONENTS, friedman),
    ]


def size_limits() -> list[Problem]:
    task = partial(live, CONSTRAINED)
    return [
        task("SVM with at most 220 support vectors", 40, models.SVM, data.clusters(800), size=220),
        task("elastic net with at most 8 terms", 40, models.POLYNOMIAL_NET, data.diabetes(), size=8),
        task("tree with at most 30 leaves", 40, models.TREE, data.friedman(2000, 1), size=30),
    ]


def transfer_tasks() -> list[Problem]:
    def task(family: str, name: str, model: Model, own: Data, *others: Data) -> Problem:
        return live(family, name, TRANSFER_BUDGET, model, own, *others)

    return [
        task(
            RELATED,
            "LightGBM after half as many rows",
            models.LIGHTGBM_BY_EXPONENTS,
            data.friedman(1000, 1),
            data.friedman(500, 1, seed=101),
        ),
        task(
            RELATED,
            "LightGBM after three other data sets",
            models.LIGHTGBM,
            data.clusters(600),
            data.breast_cancer(),
            data.hastie(600),
            data.digits(360, range(8, 10)),
        ),
        task(RELATED, "SGD after other digits", models.SGD, data.digits(800, range(5, 10)), data.digits(800, range(5))),
        task(
            RELATED,
            "neural network after three similar data sets",
            models.NETWORK,
            data.clusters(600, seed=101),
            *(data.clusters(600, seed) for seed in (102, 103, 104)),
        ),
        task(
            MISLEADING,
            "kernel ridge after other units",
            models.KERNEL_RIDGE,
            data.friedman(400, 1),
            data.in_other_units(data.friedman(400, 1, seed=101), 30),
        ),
        task(
            MISLEADING,
            "tree on noisy data after clean data",
            models.TREE,
            data.friedman(1000, 8),
            *(data.friedman(2000, 0, seed) for seed in (101, 102, 103)),
        ),
    ]


def functions(family: str, suite: str, numbers: tuple[int, ...], on_bounds: bool = False) -> list[Problem]:
    return [
        Problem(
            family, f"{suite} f{number}", COCO_BUDGET, partial(coco, suite, number, on_bounds=on_bounds), optimum=0.0
        )
        for number in numbers
    ]


def problems() -> list[Problem]:
    return [
        *tuning_tasks(),
        *functions(COCO, "bbob", FIRST),
        *functions(ON_BOUNDS, "bbob", THIRD, on_bounds=True),
        *functions(MIXED, "bbob-mixint", SECOND),
        *size_limits(),
        *functions(CONSTRAINED, "bbob-constrained", THREE_CONSTRAINTS),
        *transfer_tasks(),
    ]
