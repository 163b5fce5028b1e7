"""One job for each feature and size, declared once for all the interfaces."""

import csv
import random
from pathlib import Path
from typing import NamedTuple

import leadline as ll
from timed.program import measure

PRICE_LIMIT, BATCH, FOLDS = 3.0, 8, 5
FEATURES = {
    "plain": {},
    "conditions": {},
    "noise": {},
    "failures": {},
    "parameter constraint": {"constraints": ["x0 + x1 + x2 <= 1"]},
    "outcome constraint": {"constraints": [f"price <= {PRICE_LIMIT}"]},
    "two objectives": {"minimize": ["loss", "price"]},
    "batches": {},
    "curves": {},
    "cost": {"cost": "price"},
    "fidelity": {},
    "SQLite": {},
    "folder": {},
    "learn_from": {},
    "descriptors": {},
    "match": {"minimize": [], "match": {"loss": [0.05, 0.06], "price": [2.0, 2.1]}},
    "desirability": {"minimize": [], "desirability": {"loss": [2, 0], "price": [6, 1]}},
    "computed": {"minimize": "total", "computed": {"total": "loss + price * x0 / 10"}},
    "explore": {"acquisition": "explore"},
    "censored results": {},
    "context": {},
    "shared in a batch": {},
    "folds": {},
}


class Size(NamedTuple):
    """`trials` are in the study already. `studies` and `choices` are for learn_from and for descriptors."""

    dimensions: int
    trials: int
    studies: int
    trials_each: int
    choices: int
    descriptors: int


SIZES = {"small": Size(6, 0, 2, 50, 12, 20), "large": Size(20, 2000, 20, 500, 500, 200)}


class Job(NamedTuple):
    """`trials` are timed, and `folder` is for the job's files."""

    feature: str
    size: Size
    trials: int
    folder: Path

    @property
    def options(self):
        return {"minimize": "loss", "random_seed": 0, **FEATURES[self.feature], **self.learn_from}

    @property
    def learn_from(self):
        return {"learn_from": str(self.folder / "earlier.db")} if self.feature == "learn_from" else {}

    @property
    def storage(self):
        """Where the study is, if it is stored."""
        return f"{self.folder}/study{'/' if self.feature == 'folder' else '.db'}"

    @property
    def is_stored(self):
        return self.feature in ("SQLite", "folder")

    @property
    def batch(self):
        return BATCH if self.feature in ("batches", "shared in a batch") else 1

    @property
    def ligands(self):
        return [f"L{i}" for i in range(self.size.choices)]

    @property
    def declared(self):
        """The space, as a study file has it."""
        space = {f"x{i}": {"type": "float", "low": 0.0, "high": 1.0} for i in range(self.size.dimensions)}
        match self.feature:
            case "conditions":
                space["kind"] = {"type": "choice", "values": list("abcd")}
                space["extra"] = {"type": "float", "low": 1e-3, "high": 1.0, "log": True, "when": {"kind": "a"}}
            case "fidelity":
                space["share"] = {"type": "fidelity", "low": 0.1, "high": 1.0}
            case "descriptors":
                space["ligand"] = {"type": "choice", "values": self.ligands, "features": f"{self.folder}/ligands.csv"}
            case "context":
                space["x0"]["context"] = True
        return space

    @property
    def space(self):
        kinds = {"float": ll.Float, "choice": ll.Choice, "fidelity": ll.Fidelity}
        return {name: kinds[entry.pop("type")](**entry) for name, entry in self.declared.items()}

    def write_inputs(self):
        """The earlier studies, or the table of descriptors, of which the first explains a ligand's effect."""
        rng = random.Random(1)
        for number in range(self.size.studies if self.learn_from else 0):
            with ll.Study(
                self.space, minimize="loss", storage=self.learn_from["learn_from"], name=str(number)
            ) as study:
                study.add_table(self.rows(self.size.trials_each, rng))
        if self.feature == "descriptors":
            others = range(1, self.size.descriptors)
            with (self.folder / "ligands.csv").open("w", newline="") as file:
                csv.writer(file).writerow(["ligand", "angle", *(f"descriptor_{i}" for i in others)])
                for place, ligand in enumerate(self.ligands):
                    csv.writer(file).writerow([ligand, place % 7, *(rng.random() for _ in others)])

    def rows(self, count, rng):
        """Random points with their results."""
        points = (self._random_point(rng) for _ in range(count))
        return [point | (measure(point, self.feature) or {"loss": "failed"}) for point in points]

    def _random_point(self, rng):
        width = 1 / 3 if self.feature == "parameter constraint" else 1
        point = {f"x{i}": width * rng.random() for i in range(self.size.dimensions)}
        match self.feature:
            case "conditions":
                point["kind"] = rng.choice("abcd")
                point |= {"extra": 1e-3 ** rng.random()} if point["kind"] == "a" else {}
            case "fidelity":
                point["share"] = rng.choice([0.1, 1.0])
            case "descriptors":
                point["ligand"] = f"L{rng.randrange(self.size.choices)}"
        return point
