"""Which columns and which rows hold the experiments."""

import zipfile

import pytest
from openpyxl.styles import Font

from leadline import LeadlineError
from leadline.space import Choice, Float
from leadline.tables import Row

X = {"x": Float(0, 200)}
XY = {"x": Float(0, 200), "y": Float(0, 200)}
DATA = [["x", "y", "yield"], [10, 1, 5], [20, 2, 7], [30, 6, 9]]
TEXT = "x,y,yield\n10,1,5\n20,2,7\n30,6,9\n"


def yields(rows):
    return [row.metrics.get("yield") for row in rows]


def test_a_row_knows_where_it_came_from(read, text_file):
    path = text_file("Screen\nPlate no,Entry,x,yield\n1,3,10,5\n\n1,4,20,7\n")
    source = read(path, X)[1].source
    assert (str(source), source.cell("yield"), source.table) == ("row 5 (Entry 4)", "D5", str(path.resolve()))
    assert str(read(text_file("ELN page,x,yield\nJB-7,1,5\n,2,\n"), X)[0].source) == "row 2 (ELN page JB-7)"
    assert str(read(text_file("x,batch,yield\n1,F-01,5\n"), X)[0].source) == "row 2 (batch F-01)"


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("yield", "yield 1,yield 2"),
        ("yield", "Yield_rep1,Yield_rep2"),
        ("yield", "yield,yield 2"),
        ("yield (%)", "yield 1 (%),yield 2 (%)"),
        ("yield (%)", "yield (%) #1,yield (%) #2"),
    ],
)
def test_each_replicate_column_gives_an_experiment(read, text_file, name, titles):
    rows = read(text_file(f"Title\nx,{titles}\n1,50,54\n2,,60\n3,,\n"), X, maximize=name)
    assert [(row.point["x"], row.metrics.get(name), row.source.cell(name)) for row in rows] == [
        (1, 50, "B3"),
        (1, 54, "C3"),
        (2, 60, "C4"),
        (3, None, "B5"),
    ]


def test_a_mean_beside_its_replicates_is_not_one_more(read, text_file):
    assert yields(read(text_file("x,yield 1,yield 2,yield\n1,50,54,52\n"), X)) == [52]


@pytest.mark.parametrize(
    "title", ["yield_standard_error", "yield SE", "SEM", "yield_err", "yield (s.e.)", "std err of yield", "±"]
)
def test_a_column_may_hold_the_standard_error(read, text_file, title):
    rows = read(text_file(f"x,yield,{title}\n1,50,2.5\n2,60,-\n3,70 ± 4,\n"), X)
    assert [row.errors for row in rows] == [{"yield": 2.5}, {}, {"yield": 4}]


def test_an_exported_bound_stays_a_bound(read, text_file):
    assert [row.bounds for row in read(text_file("x,yield,yield_bound\n1,5,<\n2,6,\n"), X)] == [{"yield": "<"}, {}]


def test_a_context_a_constant_and_a_computed_result_need_no_cell(read, text_file):
    space = {**X, "humidity": Float(0, 100, context=True), "day": Choice(["Mon"], context=True), "rpm": 300}
    rows = read(text_file("x,humidity,mass\n1,40,2\n2,,3\n3,N/A,4\n"), space, computed={"yield": "mass / x"})
    assert [row.point for row in rows] == [
        {"x": 1, "humidity": 40, "rpm": 300},
        *({"x": x, "rpm": 300} for x in (2, 3)),
    ]


@pytest.mark.parametrize(
    "below",
    [
        "Yields by NMR\n",
        "\nNote:,dried overnight,weighed twice\n",
        "* first, second, third, and then a fourth\n",
        "\nOperator AB,2026\n",
        "Total,,21\n",
        "Mean,3,7\nSD,2.6,2\n",
    ],
)
def test_notes_and_totals_under_the_table_are_no_experiments(read, text_file, below):
    assert read(text_file(TEXT + below), XY) == read(text_file(TEXT), XY)


def test_a_labelled_summary_is_no_experiment_though_it_has_every_setting(read, text_file, remarks):
    text = "who,x,yield\nAnna,10,5\nBo,30,9\n"
    assert yields(read(text_file(text + "Average,20,7\nMax,30,9\n"), X)) == [5, 9]
    assert "rows 4 and 5" in remarks[0]
    assert yields(read(text_file(text + "Max,15,8\n"), X)) == [5, 9, 8]
    assert yields(read(text_file("run,x,yield\n1,10,5\nPlate 1 mean,10,5\n2,30,9\n"), X)) == [5, 9]


@pytest.mark.parametrize("row", ["40,,8", ",,8", "\nrt,5,8", "rt,dry,n.d."])
def test_an_experiment_with_a_gap_is_not_taken_for_a_note(read, text_file, row):
    with pytest.raises(LeadlineError, match=r"row [56]"):
        read(text_file(f"{TEXT}{row}\n"), XY)


def test_a_total_row_is_no_experiment(read, calculated):
    def add_table(book, sheet):
        columns = [{"header": name, "total_function": "average", "total_value": 8} for name in DATA[0]]
        sheet.add_table("A1:C5", {"total_row": True, "columns": columns})

    assert yields(read(calculated(DATA, add_table), XY)) == [5, 7, 9]
    by_hand = [("=AVERAGE(A2:A4)", 20), ("=AVERAGE(B2:B4)", 3), ("=SUM(C2:C4)", 21)]
    assert yields(read(calculated([*DATA, by_hand]), XY)) == [5, 7, 9]


@pytest.mark.parametrize(("title", "marks"), [("Exclude", ["", "x", "no"]), ("include?", ["yes", "FALSE", ""])])
def test_a_row_can_be_kept_but_left_out(read, text_file, remarks, title, marks):
    text = f"x,yield,{title}\n1,5,{marks[0]}\nwho knows,999,{marks[1]}\n3,9,{marks[2]}\n"
    assert yields(read(text_file(text), X)) == [5, 9]
    assert "Left out row 3" in remarks[0]


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (lambda sheet: setattr(sheet["A4"], "font", Font(strike=True)), "struck through"),
        (lambda sheet: setattr(sheet["C4"], "font", Font(strike=True)), "struck through"),
        (lambda sheet: setattr(sheet.row_dimensions[4], "hidden", True), "hidden"),
    ],
)
def test_a_struck_or_hidden_row_is_left_out_with_a_word(read, workbook, remarks, edit, why):
    assert yields(read(workbook(lambda book: edit(book["Runs"]), Runs=DATA), XY)) == [5, 7]
    assert "row 4" in remarks[0] and why in remarks[0]


def test_a_struck_replicate_leaves_the_others(read, workbook):
    rows = [["x", "yield 1", "yield 2"], [1, 50, 500]]
    path = workbook(lambda book: setattr(book["Runs"]["C2"], "font", Font(strike=True)), Runs=rows)
    assert yields(read(path, X)) == [50]


def test_a_filter_that_was_left_on_loses_no_row(read, calculated, remarks):
    def hide(book, sheet):
        sheet.autofilter("A1:C4")
        sheet.filter_column(0, "x < 25")
        sheet.set_row(3, options={"hidden": True})

    assert yields(read(calculated(DATA, hide), XY)) == [5, 7, 9]
    assert "A filter hides row 4" in remarks[0]


def test_an_opendocument_sheet_has_the_same_marks(read, tmp_path):
    def row(x, share, row_attribute="", style="plain"):
        return (
            f'<table:table-row {row_attribute}><table:table-cell table:style-name="{style}" office:value-type="float"'
            f' office:value="{x}"/><table:table-cell office:value-type="percentage" office:value="{share}"/>'
            "</table:table-row>"
        )

    titles = "".join(
        f'<table:table-cell office:value-type="string"><text:p>{title}</text:p></table:table-cell>'
        for title in ("x", "yield")
    )
    rows = row(1, 0.5, 'table:number-rows-repeated="2"') + row(2, 0.9, 'table:visibility="collapse"')
    cell = '<table:table-cell office:value-type="float" office:value="{}" {}/>'.format
    for x in (4, 5):
        lookup = f'table:formula="of:=VLOOKUP([.A{x + 1}];[$HPLC.$A$1:.$B$2];2;0)"'
        rows += f"<table:table-row>{cell(x, '')}{cell(0, lookup)}</table:table-row>"
    hplc = (
        f"<table:table-row>{cell(4, '')}{cell(0, '')}</table:table-row><table:table-row>{cell(5, '')}</table:table-row>"
    )
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text", "style")
    )
    with zipfile.ZipFile(tmp_path / "runs.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {names}><office:automatic-styles><style:style style:name="struck">'
            '<style:text-properties style:text-line-through-style="solid"/></style:style></office:automatic-styles>'
            f'<office:body><office:spreadsheet><table:table table:name="Runs"><table:table-row>{titles}'
            f"</table:table-row>{rows}{row(3, 0.99, style='struck')}</table:table>"
            f'<table:table table:name="HPLC">{hplc}</table:table></office:spreadsheet></office:body>'
            "</office:document-content>",
        )
    assert read(tmp_path / "runs.ods", X) == [
        *[Row({"x": 1}, {"yield": 50}, "complete")] * 2,
        Row({"x": 4}, {"yield": 0}, "complete"),
        Row({"x": 5}, {}, "pending"),
    ]


def test_the_zero_that_a_script_stores_for_a_formula_is_no_result(read, calculated):
    header = ["x", "mass", "moles", "yield"]
    with pytest.raises(LeadlineError, match=r"cell D2.*never been worked out"):
        read(calculated([header, [1, 1.2, "=B2/9", "=C2*100"]]), X)
    assert yields(read(calculated([header, [1, 0, ("=B2/9", 0), ("=C2*100", 0)]]), X)) == [0]


@pytest.mark.parametrize(
    ("formula", "shown"),
    [("=B2/5*100", 0), ("=100*(1-B2/A2)", 100), ("=A2/B2", "#DIV/0!"), ("=IFERROR(A2/B2,0)", 0), ("=HPLC!B2", 0)],
)
def test_a_formula_that_waits_for_a_measurement_is_pending(read, calculated, formula, shown):
    path = calculated([["x", "mass", "yield"], [1, None, (formula, shown)]], lambda book, _: book.add_worksheet("HPLC"))
    assert read(path, X) == [Row({"x": 1}, {}, "pending")]


HPLC = [
    ["sample", "area", "percent"],
    ["S-1", 40, ("=B2*2", 80)],
    ["S-2", 0, ("=B3*2", 0)],
    ["S-3", None, ("=B4*2", 0)],
]


def with_hplc_sheet(book, runs):
    sheet = book.add_worksheet("HPLC, May")
    for row, (name, area, percent) in enumerate(HPLC):
        sheet.write_row(row, 0, [name, area])
        sheet.write(row, 2, *((percent[0], None, percent[1]) if row else (percent,)))
        sheet.write_column(9, row, [name, area])
    book.define_name("areas", "='HPLC, May'!$A$1:$B$4")
    book.calc_on_load = False  # as a spreadsheet program saves it


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("=VLOOKUP(A{n},{hplc}A:B,2,FALSE)", [40, 0, 0]),
        ("=VLOOKUP(A{n},{hplc}$A$2:$C$4,3,0)", [80, 0, 0]),
        ("=100-ROUND(VLOOKUP(A{n},areas,2,0),1)", [60, 100, 100]),
        ('=IFERROR(VLOOKUP("s-"&B{n},{hplc}A:C,MATCH("area",{hplc}$A$1:$C$1,0),0),0)', [40, 0, 0]),
        ("=IFERROR(VLOOKUP(A{n},{hplc}$A$2:$B$3,2,0),0)", [40, 0, 0]),
        ("=IFNA(VLOOKUP(A{n},{hplc}$A$2:$B$2,2,0),VLOOKUP(A{n},{hplc}$A$3:$B$4,2,0))", [40, 0, 0]),
        ("=HLOOKUP(A{n},{hplc}$10:$11,2,0)", [40, 0, 0]),
        ("=_xlfn.XLOOKUP(A{n},{hplc}A:A,{hplc}B:B)", [40, 0, 0]),
        ("=INDEX({hplc}B:B,MATCH(A{n},{hplc}A:A,0))", [40, 0, 0]),
        ("=INDEX({hplc}$A$2:$C$4,B{n},2)", [40, 0, 0]),
        ("={hplc}C{n}", [80, 0, 0]),
        ("=100-{hplc}B{n}", [60, 100, 100]),
        ("=SUM({hplc}B{n}:C{n})", [120, 0, 0]),
    ],
)
def test_a_formula_that_leads_to_a_blank_is_pending_and_one_that_leads_to_a_zero_is_not(
    read, calculated, formula, shown
):
    rows = [[f"S-{n - 1}", n - 1, (formula.format(n=n, hplc="'HPLC, May'!"), shown[n - 2])] for n in (2, 3, 4)]
    found = read(calculated([["sample", "x", "yield"], *rows], with_hplc_sheet), X)
    assert [row.metrics for row in found] == [{"yield": shown[0]}, {"yield": shown[1]}, {}]


def test_a_reference_to_another_row_is_followed_however_long_the_chain(read, calculated):
    rows = [[1, (f"=B{n + 1}", 0)] for n in range(2, 1000)]
    path = calculated([["x", "yield"], *rows, [1, 0], [2, ("=B1002", 0)], [3, None]], with_hplc_sheet)
    assert [row.state for row in read(path, X)] == ["complete"] * 999 + ["pending"] * 2


def test_a_mean_of_the_replicates_so_far_is_a_result(read, calculated):
    assert yields(read(calculated([["x", "a", "b", "yield"], [1, 8, None, ("=AVERAGE(B2,C2)", 8)]]), X)) == [8]
