import numpy as np
import pandas as pd
import pytest

from leadline import LeadlineError
from leadline.sheets.features import read_features

LIGANDS = ["XPhos", "PPh3"]


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "ligands.csv").write_text(text)
        return tmp_path / "ligands.csv"

    return write


def test_the_column_of_names_is_found_wherever_it_stands(table):
    path = table(";HOMO;smiles;cone;name\n0;-0,2;CP;145;pph3\n1;9;CCP;9;dppf\n2;-0,3;CCCP;N/A;XPhos\n")
    np.testing.assert_equal(read_features(path, LIGANDS), {"XPhos": [-0.3, np.nan], "PPh3": [-0.2, 145]})


def test_a_frame_may_name_them_in_its_index():
    frame = pd.DataFrame({"cone": [145, 210]}, index=["PPh3", "XPhos"])
    assert (
        read_features(frame, LIGANDS) == read_features(frame.reset_index(), LIGANDS) == {"XPhos": [210], "PPh3": [145]}
    )


def test_in_a_sheet_of_experiments_only_what_follows_from_the_choice_describes_it(table):
    path = table("ligand,cone,T,yield\nXPhos,210,20,1\nXPhos,210,40,2\nPPh3,145,20,3\nPPh3,145,40,\n")
    assert read_features(path, LIGANDS) == {"XPhos": [210], "PPh3": [145]}
    with pytest.raises(LeadlineError, match=r"cell C3\) differs from another row for 'XPhos'"):
        read_features(path, LIGANDS, key="ligand", columns=["cone", "T"])


@pytest.mark.parametrize("header", ["", ",0,1\n", "cone,charge\n"], ids=["none", "pandas", "R"])
def test_the_first_value_is_not_taken_for_the_header(table, header):
    assert read_features(table(f"{header}XPhos,210,1\nPPh3,145,2\n"), LIGANDS) == {"XPhos": [210, 1], "PPh3": [145, 2]}


def test_flags_are_numbers_and_ids_dates_and_arrays_are_not(table):
    frame = pd.DataFrame({"name": LIGANDS, "ligand id": [7, 9], "coordination number": [2, 1], "biaryl": [True, False]})
    frame = frame.assign(bought=pd.date_range("2026", periods=2), spectrum=list(np.eye(2)), chiral=["no", "Yes"])
    for source in (frame, table(frame.to_csv()), frame.assign(kind="P").set_index(["kind", "name"])):
        assert read_features(source, LIGANDS) == {"XPhos": [2, 1, 0], "PPh3": [1, 0, 1]}


def test_a_word_among_numbers_is_unknown_and_is_mentioned(table, caplog):
    path = table("name,MDEC\nXPhos,2\nPPh3,float division by zero (MDEC-11)\ndppf,4\n")
    np.testing.assert_equal(read_features(path, [*LIGANDS, "dppf"]), {"XPhos": [2], "PPh3": [np.nan], "dppf": [4]})
    assert "cell B3" in caplog.text


def test_each_choice_may_have_a_sheet_of_one_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "descriptors.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        pd.DataFrame({"base": ["KOH", "CsF", "NaH"], "pKa": [14, 3, 35]}).to_excel(book, sheet_name="bases")
        pd.DataFrame({"ligand": LIGANDS, "cone": [210, 145]}).to_excel(book, sheet_name="ligands")
    assert read_features(path, LIGANDS) == {"XPhos": [210], "PPh3": [145]}
    assert read_features(path, ["NaH", "KOH"]) == {"NaH": [35], "KOH": [14]}


def test_numbered_values_are_not_matched_with_the_wrong_column(table):
    assert read_features(pd.DataFrame({"n": [1, 0], "mass": [7, 8]}), [0, 1]) == {0: [8], 1: [7]}
    path = table("id,ligand,mass\n1,2,7\n2,1,8\n")
    with pytest.raises(LeadlineError, match="both 'id' and 'ligand'"):
        read_features(path, [1, 2])
    assert read_features(path, [1, 2], key="ligand") == {1: [8], 2: [7]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,cone\nXPhos,210\nPPh,145\n", "no row for 'PPh3'.*Did you mean 'PPh'"),
        ("name,cone\nXPhos,210\nPPh3,145\nPPh3,150\n", "differs from another row"),
        ("name,what,value\nXPhos,a,1\nXPhos,b,2\nPPh3,a,3\nPPh3,b,4\n", "one row.*pivot"),
        ("what,XPhos,PPh3\ncone,210,145\n", "transpose"),
        ("name,cone\nXPhos,210\nPPh3,1A5\nXPhos,210\n", "cell B3.*'1A5' is not a number"),
        ("name,cone,charge\nXPhos,210,(0.21)\nPPh3,145,(0.3)\n", r"cell C2.*'\(0.21\)' is not a number"),
        ("name,cone,charge\nXPhos,210,0.4\nPPh3,145,0.21-\n", "cell C3.*'0.21-' is not a number"),
        ("name,size\nXPhos,2 nm\nPPh3,9 mm\n", "in one unit"),
        ("name,colour\nXPhos,red\nPPh3,white\n", "no column of numbers"),
    ],
)
def test_a_table_that_does_not_describe_each_value_once_is_refused(table, text, message):
    with pytest.raises(LeadlineError, match=message):
        read_features(table(text), LIGANDS)
