from xml.etree import ElementTree

import pytest

import leadline as ll
from leadline.analysis.phrases import duration, number, setting


def text_of(study):
    return list(ElementTree.fromstring(study._repr_html_()).itertext())


def test_every_study_has_a_short_well_formed_summary(any_study):
    assert f"{len(any_study.trials):,}" in text_of(any_study)
    assert len(any_study._repr_html_()) < 20_000


def test_the_summary_has_the_aim_the_best_trial_and_each_range(example):
    study = example("varied")
    shown = text_of(study)
    assert {"· Minimize loss", f"{study.best.value:.6g}", f"trial {study.best.number}", "1e-5 to 0.1, log"} <= set(
        shown
    )
    assert "· Minimize loss and maximize speed, subject to size <= 6" in text_of(example("several objectives"))


def test_markup_stays_text_and_a_string_is_told_from_a_number(example, markup):
    assert {f"Study {markup}", markup, "Best <i>", f"{markup}, <b>, 1 or '1'"} <= set(text_of(example("markup")))


@pytest.mark.parametrize(
    ("value", "text"), [(0.30000000000000004, "0.3"), (3e-5, "3e-5"), (-0.0, "0"), (123456.7, "123,457"), (12, "12")]
)
def test_numbers_are_short(value, text):
    assert number(value) == text


def test_values_of_different_types_look_different():
    assert [setting(None, value) for value in (1, 1.0, "1", True, "True", 0.99999, "a")] == [
        "1", "1.0", "'1'", "True", "'True'", "1.0", "a",
    ]  # fmt: skip


def test_the_best_is_the_mean_of_its_replicates_with_their_count_and_spread():
    study = ll.Study({"x": ll.Choice(["A", "B"])}, maximize="crop")
    for x, crop in zip("AAAABBBB", [91, 55, 58, 52, 85, 86, 84, 87], strict=True):
        study.add({"x": x}, crop)
    assert {"85.5", "85.5, mean of 4 with standard deviation 1.29", "B", "at trial 4"} <= set(text_of(study))


def test_the_last_improvement_goes_by_finishing_time():
    study = ll.Study({"x": ll.Float(0, 1)})
    slow, *quick = study.ask_batch(4)
    for trial in quick:
        study.tell(trial, 5)
    study.tell(slow, 1)
    assert {"latest trial", "at trial 0"} <= set(text_of(study))


def test_the_aim_names_a_match_and_a_desirability():
    study = ll.Study({"x": ll.Float(0, 1)}, match={"pH": 7.4}, desirability={"crop": (60, 95)})
    assert "· Match pH 7.4 and maximize desirability of crop" in text_of(study)


def test_durations_have_a_fitting_unit():
    assert list(map(duration, [0.012, 90, 600, 9000, 864_000])) == ["12 ms", "90 s", "10 min", "2.5 h", "10 days"]


def test_a_suspected_typo_is_not_shown_as_the_best():
    study = ll.Study({"x": ll.Float(0, 20)}, maximize="yield")
    for x in range(21):
        study.add({"x": x}, 540 if x == 6 else 90 - (x - 12) ** 2)
    shown = text_of(study)
    assert shown[shown.index("Best yield") + 1 :][:2] == ["90", "trial 12, leaving out trial 6"]
    assert "at trial 12" in shown and "540" not in shown
