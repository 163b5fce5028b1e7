"""A study's tables: results and candidates in, suggestions and exports out.

Reading goes one way: which column holds what (`layout`) → an array for each (`columns`) → the rows that count
(`left_out`) → the checked table (`reading`) → `results`, `candidates` or an `earlier` study.
"""

from leadline.tables.candidates import Library, read_candidates
from leadline.tables.earlier import read_earlier
from leadline.tables.results import read_results
from leadline.tables.rows import Row, RowSource
from leadline.tables.typed import read_result, read_setting

__all__ = [
    "Library",
    "Row",
    "RowSource",
    "read_candidates",
    "read_earlier",
    "read_result",
    "read_results",
    "read_setting",
]
