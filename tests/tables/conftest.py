import openpyxl
import pytest

from leadline.search import Goal
from leadline.space import Choice, Float, Int, Space
from leadline.tables import read_results


@pytest.fixture
def space():
    parameters = {"temperature": Float(20, 120), "time (min)": Int(10, 3000), "solvent": Choice(["water", "acétone"])}
    return Space(parameters, ["purity >= 90"])


@pytest.fixture
def read(space):
    """Reads a table of the usual space, or of another one, with `yield` to maximize."""

    def read(table, parameters=None, sheet=None):
        used = Space(parameters) if parameters else space
        return read_results(table, used, Goal.declare(used, maximize="yield"), sheet)

    return read


@pytest.fixture
def text_file(tmp_path):
    def write(text, encoding="utf-8", name="runs.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    """Saves sheets given as lists of rows. `edit` gets the workbook first."""

    def write(edit=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(book)
        book.save(tmp_path / "runs.xlsx")
        return tmp_path / "runs.xlsx"

    return write
