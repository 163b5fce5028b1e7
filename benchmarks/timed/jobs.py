"""One job for each feature and size, declared once for all the interfaces."""

import random
from typing import NamedTuple

import leadline as ll

PRICE_LIMIT, BATCH = 3.0, 8
FEATURES = {
    "plain": {},
    "conditions": {},
    "noise": {},
    "failures": {},
    "rules": {"constraints": ["x0 + x1 + x2 <= 1"]},
    "limits": {"constraints": [f"price <= {PRICE_LIMIT}"]},
    "two objectives": {"minimize": ["loss", "price"]},
    "batches": {},
    "curves": {},
    "cost": {"cost": "price"},
    "fidelity": {},
    "stored": {},
}
SIZES = {"small": (6, 0), "large": (20, 2000)}  # parameters, and trials that are there already


class Job(NamedTuple):
    feature: str
    dimensions: int
    earlier: int
    trials: int

    @property
    def options(self):
        return {"minimize": "loss", "random_seed": 0, **FEATURES[self.feature]}

    @property
    def declared(self):
        """The space, as a study file has it."""
        space = {f"x{i}": {"type": "float", "low": 0.0, "high": 1.0} for i in range(self.dimensions)}
        if self.feature == "conditions":
            space["kind"] = {"type": "choice", "values": list("abcd")}
            space["extra"] = {"type": "float", "low": 1e-3, "high": 1.0, "log": True, "when": {"kind": "a"}}
        if self.feature == "fidelity":
            space["share"] = {"type": "fidelity", "low": 0.1, "high": 1.0}
        return space

    @property
    def space(self):
        kinds = {"float": ll.Float, "choice": ll.Choice, "fidelity": ll.Fidelity}
        return {name: kinds[entry.pop("type")](**entry) for name, entry in self.declared.items()}

    def earlier_points(self):
        rng = random.Random(0)
        for _ in range(self.earlier):
            point = {f"x{i}": rng.random() / (3 if self.feature == "rules" else 1) for i in range(self.dimensions)}
            if self.feature == "conditions":
                point["kind"] = rng.choice("abcd")
                point |= {"extra": 1e-3 ** rng.random()} if point["kind"] == "a" else {}
            yield point | ({"share": rng.choice([0.1, 1.0])} if self.feature == "fidelity" else {})
