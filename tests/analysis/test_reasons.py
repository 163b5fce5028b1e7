import leadline as ll
from leadline.analysis.reasons import reasons

SPACE = {"x": ll.Float(0, 1), "base": ll.Choice(["KOH", "DBU"])}


def explained(points, count=6, **goal):
    study = ll.Study(SPACE, **goal)
    for i in range(count):
        study.add({"x": 0.2 + i / 10, "base": "KOH"}, {"value": 0.2 + i / 10, "size": 20 + 10 * i})
    with study.search() as search:
        return reasons(search, [{"x": x, "base": base} for x, base in points])


def test_each_point_is_given_what_it_is_good_for():
    assert explained([(0.1, "KOH"), (0.2, "KOH"), (0.25, "KOH"), (0.9, "KOH"), (0.9, "DBU")]) == [
        "predicted to beat the best",
        "repeats an earlier run",
        "varies the best so far",
        "explores an uncertain region",
        "first run with base DBU",
    ]


def test_a_specification_is_spoken_of_as_one():
    assert explained([(0.55, "KOH")], match={"size": (52, 58)}) == ["predicted to meet the specification"]


def test_a_better_result_that_breaks_a_limit_is_no_good_news():
    assert explained([(0.1, "KOH")], constraints=["size >= 35"]) == ["explores an uncertain region"]


def test_nothing_is_predicted_from_too_few_results():
    assert explained([(0.1, "KOH")], count=2) == ["initial design"]


def test_earlier_studies_take_the_place_of_the_initial_design():
    earlier = [{"x": 0.1, "base": "KOH", "value": 1.0}, {"x": 0.9, "base": "DBU", "value": 2.0}]
    assert explained([(0.1, "KOH"), (0.5, "DBU")], count=0, learn_from=earlier) == [
        "suggested by the earlier studies",
        "a control at the centre",
    ]
    assert explained([(0.1, "KOH")], count=0, learn_from=earlier, n_initial=3) == ["initial design"]
