"""Sheets and data frames, in and out.

Reading goes one way: a file → grids (`grid`, `workbook`) → the table under its header (`table`) → columns of floats
(`cells`, `columns`) → results or candidates (`reading`).
"""

from leadline.tables.reading import Library, Row, read_candidates, read_results, read_setting

__all__ = ["Library", "Row", "read_candidates", "read_results", "read_setting"]
