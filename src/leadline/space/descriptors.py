"""The numbers that describe the values of a `Choice`: typed, read from a table, or computed from SMILES.

They are stored with the study as one row for each label, so that it opens without the file and without RDKit.
"""

import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np

from leadline.arrays import Array
from leadline.errors import InvalidType, InvalidValue, near_match, needs_extra
from leadline.plain import identity, unwrap
from leadline.validation import finite_number

logger = logging.getLogger("leadline")

MOST_NUMBERS = 5_000_000  # of one Choice, since a study stores them and reads them on every opening

Features = tuple[tuple[float, ...], ...]
Check = Callable[[Any, str], Any]
"""`Choice.check`: the label that a key stands for."""


def describe_labels(labels: Sequence[Any], check: Check, features: Any, smiles: Any) -> Features | None:
    """One row for each label, from the keywords of `Choice`. A missing number is its column's median."""
    blocks = []
    if features is not None:
        blocks.append(_numbers(labels, _feature_rows(labels, check, features)))
    if smiles is not None and smiles is not False:
        blocks.append(_molecular(labels, _smiles_rows(labels, check, smiles)))
    if not blocks:
        return None
    table = np.hstack(blocks)
    table = table[:, ~np.isnan(table).all(axis=0)]
    if not table.size:
        raise InvalidValue("features= holds no number. Give each value at least one.")
    if np.isnan(table).any():
        table = np.where(np.isnan(table), np.nanmedian(table, axis=0), table)
    if len(labels) > 1 and (table == table[0]).all():
        logger.warning("%r and all other values have the same descriptors, which tell the search nothing.", labels[0])
    return tuple(map(tuple, table.tolist()))


def _feature_rows(labels: Sequence[Any], check: Check, features: Any) -> Sequence[Any]:
    is_records = isinstance(features, list) and features and all(isinstance(row, Mapping) for row in features)
    if is_records or isinstance(features, str | PathLike) or hasattr(features, "columns"):
        from leadline.sheets.features import read_features  # the readers of tables are slow to import

        by_label = read_features(features, labels)
        return [by_label[label] for label in labels]
    if hasattr(features, "keys"):
        return _by_label(labels, check, features, "features=")
    is_sequence = isinstance(features, list | tuple) or (isinstance(features, np.ndarray) and features.ndim > 0)
    if not is_sequence or len(features) != len(labels):
        raise InvalidType(
            "features= must be a file, a data frame, or a dict from each value to a list of numbers,"
            f" not {repr(features)[:200]}."
        )
    return list(features)


def _by_label(labels: Sequence[Any], check: Check, given: Any, keyword: str) -> list[Any]:
    """The entries of a dict in the order of the labels. Entries for other values are ignored."""
    entries, listed = {}, set(map(identity, labels))
    exact = {identity(unwrap(key)): entry for key, entry in given.items()}
    for key, entry in given.items() if not listed <= exact.keys() else ():
        try:
            entries[identity(check(key, "A key"))] = entry
        except InvalidValue:
            continue
    entries |= exact
    for label in labels:
        if identity(label) not in entries:
            others = (key for key in given.keys() if identity(unwrap(key)) not in listed)  # noqa: SIM118, a Series too
            raise InvalidValue(
                f"{keyword} has no entry for {label!r}.{near_match(label, others)} Describe every value."
            )
    return [entries[identity(label)] for label in labels]


def _numbers(labels: Sequence[Any], rows: Sequence[Any]) -> Array:
    if all(isinstance(row, Mapping) for row in rows):  # numbers by the names of the descriptors
        names = list(dict.fromkeys(name for row in rows for name in row))
        rows = [[row.get(name) for name in names] for row in rows]
    rows = [list(row) if isinstance(row, Iterable) and not isinstance(row, str) else [row] for row in rows]
    if len(lengths := set(map(len, rows))) != 1:
        raise InvalidValue(
            f"features= needs equally many numbers for each value, not {min(lengths)} to {max(lengths)}."
        )
    _require_few_enough(len(rows) * lengths.pop())
    return np.array([[_number(x, label) for x in row] for label, row in zip(labels, rows, strict=True)], float)


def _number(value: Any, label: Any) -> float:
    value = unwrap(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return math.nan
    if isinstance(value, bool) or (type(value) is float and abs(value) <= 1e300):
        return value
    return finite_number(value, f"A feature of {label!r}")


def _smiles_rows(labels: Sequence[Any], check: Check, smiles: Any) -> Sequence[Any]:
    if smiles is True:
        return labels
    if not hasattr(smiles, "keys") or hasattr(smiles, "columns"):
        raise InvalidType(
            f"smiles={repr(smiles)[:200]} must be a dict from each value to its SMILES,"
            " or True where the values are SMILES themselves."
        )
    return _by_label(labels, check, smiles, "smiles=")


def _molecular(labels: Sequence[Any], smiles: Sequence[Any]) -> Array:
    """RDKit's descriptors of the molecular graph, but for those that all the molecules share."""
    _require_few_enough(len(labels) * 200)
    rows = []
    for label, text in zip(labels, smiles, strict=True):
        if not isinstance(text, str | None) or (row := _descriptors_of(text or "")) is None:
            raise InvalidValue(
                f"The SMILES of {label!r} is {text!r}, which RDKit cannot read. Correct it; '' is no substance."
            )
        rows.append(row)
    table = np.array(rows)
    table[~(np.abs(table) < 1e300)] = np.nan
    varies = np.fmax.reduce(table) > np.fmin.reduce(table)
    return table[:, varies] if varies.any() else np.zeros((len(labels), 1))


@lru_cache(maxsize=10_000)
def _descriptors_of(smiles: str) -> tuple[float, ...] | None:
    with needs_extra("chem", "smiles="):
        from rdkit import Chem, rdBase
        from rdkit.Chem import Descriptors

    with rdBase.BlockLogs(), np.errstate(all="ignore"):
        if any(map(str.isspace, smiles.strip())):  # RDKit would take the rest for the molecule's name
            return None
        if (molecule := Chem.MolFromSmiles(smiles.strip())) is None:
            return None
        numbers = Descriptors.CalcMolDescriptors(molecule, missingVal=math.nan).values()  # type: ignore[no-untyped-call]
    return tuple(float(f"{number:.6g}") for number in numbers)  # the same on any machine, and shorter to store


def _require_few_enough(count: int) -> None:
    if count > MOST_NUMBERS:
        raise InvalidValue(f"A Choice is described by {count:,} numbers; the limit is {MOST_NUMBERS:,}. Keep fewer.")
