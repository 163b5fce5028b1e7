import json

import numpy as np
import pytest

import leadline as ll
from leadline.space import parameter_from_description

LIGANDS = ["XPhos", "SPhos", "dppf"]
ROWS = ((1.5, 20.0), (2.5, 30.0), (4.0, 25.0))
SHEET = "cone;name;supplier;charge\n4,0;dppf;B;\n1,5;XPhos;A;20\n2,5;SPhos;A;30\n9,0;PPh3;C;70\n"


def test_a_file_describes_the_values_in_any_order_and_the_study_opens_without_it(tmp_path):
    (path := tmp_path / "ligands.csv").write_text(SHEET)
    study = ll.Study({"ligand": ll.Choice(LIGANDS, features=path)}, storage=tmp_path / "runs.db")
    study.tell(study.ask(), 1.0)
    path.unlink()
    assert ll.Study.load(tmp_path / "runs.db").space.parameters["ligand"].features == ROWS


def test_a_frame_names_its_rows_by_its_index_or_by_a_column():
    frame = pytest.importorskip("pandas").DataFrame(ROWS, index=LIGANDS, columns=["cone", "charge"]).iloc[::-1]
    assert ll.Choice(LIGANDS, features=frame).features == ROWS
    assert ll.Choice(LIGANDS, features=frame.reset_index()).features == ROWS


@pytest.mark.parametrize(
    "features",
    [
        {"other": [0, 0], "dppf": [4, None], "XPhos": np.array([1.5, 20]), "SPhos": (2.5, 30)},
        {"dppf": {"cone": 4}, "XPhos": {"cone": 1.5, "charge": 20}, "SPhos": {"charge": 30, "cone": 2.5}},
        np.array(ROWS),
    ],
)
def test_typed_features_may_have_gaps_and_entries_for_other_values(features):
    assert ll.Choice(LIGANDS, features=features).features == ROWS


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"features": "no such file.csv"}, "no such file.csv"),
        ({"features": {"XPhos": 1, "Sphos": 2, "dppf": 3}}, "no entry for 'SPhos'. Did you mean 'Sphos'"),
        ({"features": {"XPhos": [1], "SPhos": [2, 3], "dppf": [3]}}, "equally many"),
        ({"features": dict.fromkeys(LIGANDS, "CCO")}, "must be a number"),
        ({"features": dict.fromkeys(LIGANDS)}, "no number"),
        ({"features": 3}, "must be a file"),
        ({"smiles": "CCO"}, "must be a dict"),
    ],
)
def test_a_bad_description_is_refused_with_its_cause(keywords, words):
    with pytest.raises(ll.LeadlineError, match=words):
        ll.Choice(LIGANDS, **keywords)


def test_smiles_are_stored_as_finite_numbers_also_for_salts_and_for_no_substance():
    pytest.importorskip("rdkit")
    choice = ll.Choice(["THF", "KOH", "none"], smiles={"THF": "C1CCOC1", "KOH": "[K+].[OH-]", "none": ""})
    stored = json.loads(json.dumps(choice.describe(), allow_nan=False))
    assert "smiles" not in stored
    assert len(choice.features[0]) > 50
    assert parameter_from_description(stored) == choice


@pytest.mark.parametrize("smiles", ["C1CC", "THF", "C C", 7])
def test_a_smiles_that_cannot_be_read_is_named_and_nothing_else_is_printed(smiles, capfd):
    pytest.importorskip("rdkit")
    with pytest.raises(ll.LeadlineError, match="The SMILES of 'a' is"):
        ll.Choice(["a", "b"], smiles={"a": smiles, "b": "CCO"})
    assert not capfd.readouterr().err


def test_descriptors_that_are_the_same_for_all_values_are_mentioned(caplog):
    ll.Choice(LIGANDS, features=np.array(ROWS))
    assert not caplog.text
    ll.Choice(LIGANDS, features=dict.fromkeys(LIGANDS, ROWS[0]))
    assert "tell the search nothing" in caplog.text
