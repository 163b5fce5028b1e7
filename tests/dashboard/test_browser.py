"""The report and the dashboard, used in Chromium as a reader would."""

import ast
import csv
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from example_studies import BASES, LIGANDS

import leadline as ll
from leadline.dashboard import Sheets, write_report
from leadline.space import Constraint

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
SPACE = {"x": ll.Float(0, 1)}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
ROWS = "#table tbody tr"
RUNNER = """
import sys, time
import leadline as ll

def objective(params):
    if ll.current_trial().number == 1:
        raise MemoryError("out of memory")
    if ll.current_trial().number == 2:
        ll.note(run_id="abc")
        ll.report(0.375, step=7)
        time.sleep(600)
    return params["x"]

ll.bayes_optimize(objective, {"x": ll.Float(0, 1)}, n_calls=5, storage=sys.argv[1])
"""


def scroll_to(locator):
    """Returns once the page has heard of it."""
    locator.evaluate("""element => {
        element.scrollIntoView({block: "center"});
        return new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    }""")
    return locator


def drawn(page, name):
    """A card, scrolled to and with its figure or the reason that it has none."""
    card = page.locator(f"#{name}")
    scroll_to(card)
    expect(card.locator(".plot[hidden], .plot .main-svg").first).to_be_attached()
    return scroll_to(card)  # again, now that it has its height


def count_figures(page):
    for card in page.locator("figure").all():
        drawn(page, card.get_attribute("id"))
    expect(page.locator("#trouble")).to_be_hidden()
    return page.locator("figure .js-plotly-plot").count()


def column(page, key):
    return page.locator(f'{ROWS} td[data-key="{key}"]').all_text_contents()


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def open_trial(page, number):
    page.click(f'{ROWS}[data-key="{number}"] button')
    return page.locator("#details")


class TestAnyStudy:
    @pytest.mark.parametrize(
        ("kind", "figures"),
        [("empty", 0), ("one trial", 3), ("only failures", 2), ("several objectives", 8), ("50,000 trials", 6)],
    )
    def test_its_report_opens_offline(self, example, visit_example, kind, figures):
        page, count = visit_example(kind, live=False), len(example(kind).trials)
        assert count_figures(page) == figures
        assert page.inner_text("#count").endswith(f"of {count:,}" if count else "No trials")

    @pytest.mark.parametrize("live", [False, True], ids=["report", "dashboard"])
    def test_markup_stays_text(self, markup, visit_example, live):
        page = visit_example("markup", live)
        assert count_figures(page) == 8
        assert page.title() == f"{markup} · Leadline"
        assert markup in page.locator("#table th").all_inner_texts()
        assert set(column(page, "parameter __proto__")) == {markup, "<b>", "1", "'1'"}
        assert page.text_content("#contour .xtitle").startswith(markup[:15])
        page.locator(ROWS).first.click()
        assert page.inner_text("#details pre").startswith(markup)
        assert page.locator("img, i, figure a[href], td a, dialog a").count() == 0
        assert page.evaluate("window.injected") is None

    def test_the_outlook_and_the_earlier_studies_stand_below_the_findings(self, run, visit, dashboard, tmp_path):
        earlier = run(SPACE, lambda params: params["x"], 10, name="May")
        run(SPACE, lambda params: params["x"], 10, seed=1, learn_from=earlier, storage=tmp_path / "runs.db").close()
        page = visit(dashboard(tmp_path / "runs.db").url)
        expect(page.locator("#findings")).to_contain_text(re.compile("More trials .*The earlier study .*May"))

    def test_a_phone_gets_its_theme_and_no_sideways_scrolling(self, example, browser, visit, dashboard):
        page = visit(dashboard(example("varied").location).url, browser.new_page(**PHONE, color_scheme="dark"))
        assert count_figures(page) == 8
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        paper = page.locator("#history .main-svg").first
        expect(paper).to_have_css("background-color", "rgb(23, 29, 38)")
        page.click("#theme")
        expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")

    def test_the_times_leave_room_for_the_timeline_on_a_phone(self, example, browser, visit, dashboard):
        page = visit(dashboard(example("varied").location).url, browser.new_page(**PHONE))
        plot = drawn(page, "timeline").locator(".plot")
        heights = plot.evaluate("""async plot => {
            const heights = [], start = Date.UTC(2030, 8, 28, 20, 25, 2);
            for (let span = 3; span < 1e10; span *= 1.9) {
                await Plotly.relayout(plot, {"xaxis.range": [start, start + span]});
                heights.push(plot.querySelector(".nsewdrag").getBoundingClientRect().height);
            }
            return heights;
        }""")
        assert min(heights) >= 40


class TestWhatIsRunning:
    def test_a_run_is_followed_from_its_work_to_its_death_and_its_end(self, visit, dashboard, tmp_path):
        ll.Study(SPACE, storage=(path := tmp_path / "runs.db")).close()
        page = visit(dashboard(path).url)
        expect(page.locator("#status")).to_have_text("Not running")
        with subprocess.Popen([sys.executable, "-c", RUNNER, path], stderr=subprocess.DEVNULL) as runner:
            try:
                expect(page.locator(f'{ROWS}[data-key="2"]')).to_contain_text(re.compile(r"0\.375.*abc7\d+ s so far"))
                expect(page.locator("#status")).to_have_text("Running")
                expect(page.locator("#facts")).to_contain_text("Budget2 of 5")
                expect(open_trial(page, 1)).to_contain_text(re.compile("Traceback.*in objective", re.DOTALL))
                page.keyboard.press("Escape")
            finally:
                runner.send_signal(signal.SIGKILL)
        expect(page.locator("#status")).to_contain_text("Runner gone, silent since")
        assert column(page, "state")[0] == "runner gone"
        assert "pending" not in page.inner_text("#facts")
        expect(drawn(page, "timeline").locator(".legendtext")).to_have_text(["complete", "failed", "runner gone"])
        ll.bayes_optimize(lambda params: params["x"], SPACE, n_calls=5, storage=path).study.close()
        expect(page.locator("#status")).to_have_text("Finished")
        expect(page.locator("#facts")).to_contain_text("Last activity")

    def test_a_server_that_is_silent_or_gone_is_not_shown_as_live(self, example, browser, visit, dashboard):
        server, page = dashboard(example("one trial").location), browser.new_page()
        page.clock.install()
        visit(server.url, page, tolerated="net::ERR_")
        with server._lock:
            page.wait_for_event("request", lambda sent: "/state" in sent.url)
            page.clock.fast_forward(20_000)
            expect(page.locator("#trouble")).to_contain_text("does not answer")
            expect(page.locator("#status")).to_contain_text("Not updating since")
        expect(page.locator("#status")).to_have_text("Not running")
        server.shutdown()
        server.server_close()
        expect(page.locator("#trouble")).to_contain_text("The dashboard has ended")

    def test_the_page_outlasts_a_database_outage(self, run, visit, dashboard, postgres_server, postgres_url):
        with run(SPACE, lambda params: params["x"], 2, storage=postgres_url) as study:
            page = visit(dashboard(postgres_url).url, tolerated="503")
            postgres_server.crash()
            try:
                expect(page.locator("#status")).to_contain_text("Not updating since")
                assert postgres_server.password not in page.content()
            finally:
                postgres_server.start()
            study.add({"x": 0.5}, -1)
        expect(page.locator(ROWS)).to_have_count(3)
        expect(page.locator("#trouble")).to_be_hidden()


class TestUpdates:
    def test_a_trial_that_finishes_appears_with_no_reload(self, visit, dashboard, tmp_path):
        with ll.Study(SPACE, storage=tmp_path / "runs.db") as study:
            page = visit(dashboard(study.location).url)
            expect(page.locator("#history .note")).to_have_text("No trial has finished yet.")
            page.evaluate("window.neverReloaded = true")
            trial = study.ask()
            page.locator(ROWS, has_text="pending").click()
            study.tell(trial, 0.125)
            expect(page.locator("#details")).to_contain_text("0.125")
            page.keyboard.press("Escape")
        expect(page.locator("#facts")).to_contain_text("0.125")
        expect(drawn(page, "history").locator(".scatterlayer .point")).to_have_count(1)
        assert page.evaluate("window.neverReloaded")

    def test_focus_selection_and_an_open_trials_scroll_survive(self, run, visit, dashboard, tmp_path):
        space = {f"p{i}": ll.Float(0, 1) for i in range(60)}
        with run(space, lambda params: 1.0, 2, storage=tmp_path / "runs.db") as study:
            running = study.ask()
            page = visit(dashboard(study.location).url)
            page.focus(f'{ROWS}[data-key="0"] button')
            cell = page.locator(f'{ROWS}[data-key="0"] [data-key="parameter p0"]')
            cell.evaluate("cell => getSelection().selectAllChildren(cell)")
            for trial in study.ask_batch(30):
                study.tell(trial, 1.0)
            expect(page.locator("#count")).to_contain_text("of 33")
            assert page.evaluate("[document.activeElement.textContent, `${getSelection()}`]") == [
                "0",
                cell.inner_text(),
            ]

            details = open_trial(page, running.number)
            details.evaluate("dialog => dialog.scrollTop = 300")
            study.report(running, 0.625, step=1)
            expect(details).to_contain_text("0.625 at step 1")
            assert details.evaluate("dialog => dialog.scrollTop") >= 300

    def test_the_star_moves_with_a_best_that_comes_between_two_requests(self, run, visit, dashboard, tmp_path):
        with run(SPACE, lambda params: params["x"], 2, storage=tmp_path / "runs.db") as study:
            page = visit(dashboard(study.location).url)

            def improve_first(route):
                study.add({"x": 0.25}, -1)
                route.continue_()

            page.route("**/trials/*", improve_first, times=1)
            study.add({"x": 0.5}, 5)
            expect(page.locator(ROWS)).to_have_count(4)
        assert page.locator(f"{ROWS}.optimal").get_attribute("data-key") == "3"

    def test_a_file_that_is_overwritten_in_place_shows_the_new_study_alone(self, run, visit, dashboard, tmp_path):
        run(SPACE, lambda params: 1.0, 3, storage=tmp_path / "runs.db").close()
        run(SPACE, lambda params: 2.0, 5, seed=1, storage=tmp_path / "other.db").close()
        page = visit(dashboard(tmp_path / "runs.db").url, tolerated="503")
        shutil.copyfile(tmp_path / "other.db", tmp_path / "runs.db")
        expect(page.locator(ROWS)).to_have_count(5)
        assert set(column(page, "result value")) == {"2"}

    def test_the_study_the_theme_the_filter_and_the_order_are_kept(self, run, browser, visit, dashboard, tmp_path):
        for name, count in (("older", 4), ("a newer & last", 2)):
            run(SPACE, lambda params: params["x"], count, storage=tmp_path / "runs.db", name=name).close()
        page = visit(dashboard(tmp_path / "runs.db").url, browser.new_page())
        page.click("#theme")
        page.fill("#filter", "trial > 0")
        page.click("#table th:has-text('trial')")
        page.reload()
        expect(page.locator(f"{ROWS} button")).to_have_text(["1", "2", "3"])
        page.select_option("#studies", "a newer & last")
        expect(page.locator("h1")).to_have_text("a newer & last")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        page.go_back()
        expect(page.locator("h1")).to_have_text("older")
        expect(page.locator("#studies")).to_have_value("older")

    def test_the_link_to_the_table_lands_on_it_and_it_stays_while_figures_fill_in(self, visit_example):
        page = visit_example("chemistry")
        page.click("nav >> text=Trials")
        top = page.locator("#trials").bounding_box()["y"]
        page.evaluate("Promise.all([...cards.values()].map(refreshNow))")  # as when scrolling has passed them
        expect(page.locator("#parallel_coordinates .main-svg").first).to_be_attached()
        expect(page.locator("#profiler .prediction").first).to_be_attached()
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert 40 < top < 70
        assert page.locator("#trials").bounding_box()["y"] == pytest.approx(top, abs=3)


class TestTheTable:
    def test_it_sorts_and_turns_pages(self, example, visit_example):
        trials, page = example("varied").trials, visit_example("varied")
        expect(page.locator("#count")).to_have_text("1–25 of 32")
        page.click("#next")
        assert column(page, "trial") == list("6543210")
        page.click("#table th:has-text('loss')")
        by_loss = sorted((trial for trial in trials if trial.value is not None), key=lambda trial: trial.value)
        assert column(page, "trial") == [str(trial.number) for trial in by_loss[:25]]
        page.fill("#filter", "out of memory")
        assert set(column(page, "trial")) == {"7", "17", "27"}
        page.fill("#filter", "")
        page.select_option("#state", "failed")
        assert set(column(page, "trial")) == {"7", "17", "27"}

    def test_the_filter_agrees_with_constraints_and_names_what_it_does_not_understand(self, example, visit_example):
        study, page = example("several objectives"), visit_example("several objectives")
        as_constraints = {
            "optimizer==sgd": "optimizer == 'sgd'",
            "lr<0.01, optimizer=sgd": "lr < 0.01 and optimizer == 'sgd'",
            "lr < 1e-3 Optimizer=ADAM": "lr < 1e-3 and optimizer == 'adam'",
            "sgd layers>=4": "optimizer == 'sgd' and layers >= 4",
        }
        same = [
            "0.0001<lr<0.01", "optimizer != 'sgd'", "layers in [1, 2, 3]", "optimizer not in ['adam']",
            "not (layers ≤ 2 or `loss` > 0.9)", "(layers + 1) * 2 ** 2 > 20", "log10(lr) >= -3 and layers % 2 == 0",
            "momentum + speed > 0.5", "max(speed, loss) < 0.8", "-size // 2 == -2",
        ]  # fmt: skip
        for typed, text in (as_constraints | dict(zip(same, same, strict=True))).items():
            constraint = Constraint(text, study.space.parameters)
            passing = {str(t.number) for t in study.trials if constraint.holds({**t.metrics, **t.point})}
            page.fill("#filter", typed)
            assert (set(column(page, "trial")), page.inner_text("#filter-error")) == (passing, ""), typed
            assert 0 < len(passing) < 25, typed
        complaints = {
            "optimiser == sgd": "There is no column “optimiser”. Did you mean “optimizer”?",
            "optimizer = adamm": "No trial has optimizer = “adamm”. Did you mean “adam”?",
            "0.1 < loos": "There is no column “loos”. Did you mean “loss”?",
            "optimizer < 3": "optimizer is no number. Compare it with == or !=.",
            "lr <": "The filter ends where a name or a number should be.",
            "lr < 1 )": "The filter has “)” where an operator should be.",
        }
        for typed, complaint in complaints.items():
            page.fill("#filter", typed)
            assert page.inner_text("#filter-error") == complaint

    def test_names_and_values_with_spaces_and_signs_need_no_quotes(self, example, visit_example):
        trials, page = example("chemistry").trials, visit_example("chemistry")
        page.fill("#filter", f"temperature (°C) >= 50, base = {BASES[1]}")
        assert set(column(page, "trial")) == {
            str(t.number) for t in trials if t.params["temperature (°C)"] >= 50 and t.params["base"] == BASES[1]
        }

    def test_values_are_shown_and_copied_as_they_are_stored(self, example, visit_example):
        page, by_value = visit_example("chemistry"), {}
        for trial in example("chemistry").trials[15:]:
            by_value[repr(trial.params["fraction"])] = trial
        assert set(column(page, "parameter fraction")) == set(by_value) >= {"1", "1.0", "'1'"}
        assert all(text.endswith("0.0") for text in column(page, "parameter temperature (°C)"))
        for trial in by_value.values():
            open_trial(page, trial.number)
            for button, load, dump in (("Python", ast.literal_eval, repr), ("JSON", json.loads, json.dumps)):
                page.click(f"text=Copy as {button}")
                assert dump(load(page.evaluate("navigator.clipboard.readText()"))) == dump(dict(trial.params))
            page.click("#close")

    def test_replicates_bounds_notes_and_context_are_shown(self, visit, tmp_path):
        space = {"recipe": {"x": ll.Float(0, 1)}, "humidity": ll.Float(20, 90, context=True)}
        study = ll.Study(space, maximize="crop", constraints=["residue <= 0.2"], computed={"half": "crop / 2"})
        for x, crops in ((0.25, [91, 55, 58, 52]), (0.75, [85, 86, 84, 87])):
            for crop in crops:
                study.add({"recipe.x": x, "humidity": 40}, {"crop": crop, "residue": "<0.1", "colour": "pale"})
        write_report(study, tmp_path / "report.html")
        page = visit((tmp_path / "report.html").as_uri())
        expect(page.locator(".fact").first).to_contain_text(re.compile("85.5.*mean of 4 with standard deviation 1.29"))
        assert (column(page, "result residue")[0], column(page, "note colour")[0]) == ("<0.1", "pale")
        assert column(page, "result half")[0] == "43.5"
        details = open_trial(page, 0)
        expect(details).to_contain_text("mean 64 of 4, standard deviation 18.166")
        expect(details).to_contain_text("humidity (measured)")
        expect(details).not_to_contain_text("seed")


class TestFigures:
    def test_a_click_or_hover_on_the_star_or_the_front_gives_that_trial_and_its_standing(self, visit, tmp_path):
        study = ll.Study(SPACE, minimize=["f", "g"], constraints=["size <= 1"])
        study.add({"x": 0.0}, {"f": 0, "g": 0, "size": 0})
        study.add({"x": 0.1}, {"f": 0.002, "g": 0.004, "size": 0})
        study.add({"x": 0.2}, {"f": 0.5, "g": 0.5, "size": 2})
        study.add({"x": 0.3}, {"f": 1, "g": 1, "size": 0})
        write_report(study, tmp_path / "report.html")
        page = visit((tmp_path / "report.html").as_uri())
        points = drawn(page, "pareto_front").locator(".scatterlayer .point")
        for index, title in ((3, "Trial 0Pareto front"), (0, "Trial 2infeasible"), (2, "Trial 3dominated")):
            x, y = centre(points.nth(index))
            page.mouse.move(x + 2, y - 1)
            expect(page.locator("#tooltip h3")).to_have_text(title)
            page.mouse.click(x + 2, y - 1)
            expect(page.locator("#details-title")).to_have_text(re.sub(r"(\d)", r"\1complete", title))
            page.click("#close")

    def test_the_star_wins_over_a_crowd_and_hover_gives_names_whole(self, example, visit_example):
        page, best = visit_example("chemistry"), example("chemistry").best
        x, y = centre(scroll_to(drawn(page, "effects").locator(".subplot.xy .scatterlayer .point").last))
        for dx, dy in ((0, 0), (5, 0), (-4, 3), (0, -5)):
            page.mouse.move(x + dx, y + dy)
            expect(page.locator("#tooltip h3")).to_have_text(f"Trial {best.number}best")
        expect(page.locator("#tooltip")).to_contain_text(best.params["ligand of the palladium catalyst"])

    def test_every_name_and_category_is_labelled_whole_and_clear_of_other_panels(self, visit_example):
        page = visit_example("chemistry")
        boxes = "texts => texts.map(text => [text.textContent, text.getBoundingClientRect().toJSON()])"

        def squeezed(texts):
            return {re.sub(r"\s", "", text) for text in texts}

        effects = drawn(page, "effects")
        labels = effects.locator(".xaxislayer-above text, .infolayer [class*=g-x] text").evaluate_all(boxes)
        assert squeezed(text for text, _ in labels) >= squeezed([*BASES, *LIGANDS])
        panels = [box for _, box in effects.locator(".nsewdrag").evaluate_all(boxes)]
        for text, label in labels:
            beside = (label["right"] <= panel["left"] or panel["right"] <= label["left"] for panel in panels)
            apart = (label["bottom"] <= panel["top"] or panel["bottom"] <= label["top"] + 3 for panel in panels)
            assert all(map(max, beside, apart)), text

        parallel = drawn(page, "parallel_coordinates")
        names = parallel.locator(".xtick text:visible, .textpoint text").evaluate_all(boxes)
        wanted = ["ligand of the palladium catalyst", "residence time in the second reactor", "crop", *BASES, *LIGANDS]
        assert squeezed(text for text, _ in names) >= squeezed(wanted)
        frame = parallel.locator(".main-svg").first.bounding_box()
        assert all(frame["x"] <= box["left"] and box["right"] <= frame["x"] + frame["width"] for _, box in names)

    def test_a_reports_menus_offer_every_result_and_parameter(self, visit_example):
        page = visit_example("chemistry", live=False)
        assert page.locator("#effects option").all_inner_texts() == ["crop", "purity", "a", "b", "c", "d"]
        page.select_option("#effects select", "d")
        expect(page.locator("#effects h3")).to_have_text("Effects on d")
        page.select_option("#contour [name=x]", "fraction")
        page.select_option("#contour [name=y]", "base")
        expect(page.locator("#contour .xtitle")).to_have_text("fraction")
        expect(page.locator("#contour .ytitle")).to_have_text("base")
        page.select_option("#contour [name=metric]", "d")
        expect(page.locator("#contour .note")).to_contain_text("The report leaves this choice out")

    def test_a_brush_keeps_the_trials_in_its_range_and_can_be_enlarged_and_cleared(self, example, visit_example):
        trials, page = example("chemistry").trials, visit_example("chemistry")
        card = drawn(page, "parallel_coordinates")
        points, rails = card.locator(".scatterlayer .point"), 6

        def at(label, lift):
            box = card.locator(".textpoint", has_text=re.compile(rf"^{label}\s?$")).first.bounding_box()
            return box["x"] + box["width"] + 2, box["y"] + box["height"] / 2 - lift

        def count(low, high):
            return rails * sum(low <= trial.params["temperature (°C)"] <= high for trial in trials)

        drag(page, at(40, -8), at(60, 8))
        expect(points).to_have_count(count(40, 60))
        drag(page, at(60, 8), at(80, 8))
        expect(points).to_have_count(count(40, 80))
        page.mouse.click(*at(100, 0))
        expect(points).to_have_count(count(20, 100))
        drag(page, at(20, -8), at(40, 8))
        expect(points).to_have_count(count(20, 40))
        card.get_by_role("button", name="Clear").click()
        expect(points).to_have_count(count(20, 100))

    def test_resetting_a_zoom_gives_the_present_figures_ranges_and_a_picture_has_a_name(self, visit_example):
        page = visit_example("chemistry")
        card = drawn(page, "history")
        page.select_option("#history [name=metric]", "purity")
        expect(card.locator(".ytitle")).to_have_text("purity")
        ticks = card.locator(".ytick").all_text_contents()
        x, y = centre(card.locator(".nsewdrag").first)
        drag(page, (x - 100, y - 40), (x + 100, y + 40))
        expect(card.locator(".ytick")).not_to_have_text(ticks)
        card.locator("[data-title='Reset axes']").click()
        expect(card.locator(".ytick")).to_have_text(ticks)

        page.evaluate(
            """() => {
            const save = Plotly.downloadImage;
            Plotly.downloadImage = (...all) => save(...(window.saved = all));
        }"""
        )
        with page.expect_download() as download:
            card.locator("[data-title='Save as a picture']").click()
        assert download.value.suggested_filename == "default-History-of-purity.png"
        assert page.evaluate("saved[0].layout.title.text") == "History of purity"

    def test_printing_fits_every_figure_and_row_on_light_paper(self, example, browser, visit, dashboard):
        page = browser.new_page(color_scheme="dark")
        page.add_init_script("""addEventListener("afterprint", () => window.printed = {
            rows: document.querySelectorAll("#table tbody tr").length,
            figures: document.querySelectorAll("figure .js-plotly-plot").length,
            widest: Math.max(...[...document.querySelectorAll(".main-svg, table")]
                .map(e => e.getBoundingClientRect().width)),
            inks: ["h1", "#history .xtitle"].map(e => getComputedStyle(document.querySelector(e)))
                .map((style, i) => i ? style.fill : style.color),
        })""")  # so it is heard before the page goes back to how it is on the screen
        visit(dashboard(example("chemistry").location).url, page)
        page.pdf(format="A4")
        printed = page.evaluate("printed")
        assert printed.pop("widest") <= 186 / 25.4 * 96
        assert printed == {"rows": 40, "figures": 7, "inks": ["rgb(29, 39, 51)"] * 2}
        expect(page.locator(ROWS)).to_have_count(25)


class TestTheProfiler:
    @pytest.mark.parametrize("live", [False, True], ids=["report", "dashboard"])
    def test_it_predicts_every_result_and_the_chance_as_a_control_moves(self, example, visit_example, live):
        study, page = example("chemistry"), visit_example("chemistry", live)
        page.click("nav >> text=Profiler")
        rows = page.locator(".prediction")
        expect(rows.locator("> span")).to_have_text(
            [*["crop", "purity", "a", "b", "c", "d"], "Chance of meeting the constraints"]
        )
        heat = page.get_by_role("slider", name="temperature (°C)")
        for key, degrees, chance in (("End", 100, "under 1%"), ("Home", 20, "over 99%")):
            heat.press(key)
            expect(rows.last.locator("strong")).to_have_text(chance)
            expected = study.predict({**study.best.params, "temperature (°C)": degrees}, "purity").mean
            low, high = map(float, rows.nth(1).locator("small").inner_text().split(" to "))
            assert low <= float(rows.nth(1).locator("strong").inner_text()) <= high
            assert float(rows.nth(1).locator("strong").inner_text()) == pytest.approx(expected, abs=0.1)
        page.get_by_role("combobox", name="base").select_option(BASES[3])
        expect(page.get_by_role("spinbutton", name="temperature (°C)")).to_have_value(
            "20" if live else f"{study.best.params['temperature (°C)']:g}"
        )

    def test_an_inactive_parameter_is_disabled_and_a_mixture_keeps_its_sum(self, run, visit, dashboard, tmp_path):
        space = {name: ll.Float(0, 1) for name in "abc"} | {"kind": ll.Choice(["x", "y"])}
        space["only for y"] = ll.Float(0, 1, when={"kind": "y"})
        run(space, lambda params: params["a"], 12, constraints=["a + b + c == 1"], storage=tmp_path / "runs.db").close()
        page = visit(dashboard(tmp_path / "runs.db").url)
        page.click("nav >> text=Profiler")
        page.get_by_role("combobox", name="kind").select_option("x")
        expect(page.get_by_role("slider", name="only for y")).to_be_disabled()
        page.get_by_role("spinbutton", name="a", exact=True).fill("0.8")
        expect(page.locator(".prediction strong")).to_have_text(re.compile(r"0\.(7[5-9]|8)"))
        others = [float(page.get_by_role("spinbutton", name=name, exact=True).input_value()) for name in "bc"]
        assert sum(others) == pytest.approx(0.2, abs=1e-4)


def test_a_sheet_is_followed_as_it_is_saved_and_offers_the_next_experiments(visit, dashboard, tmp_path):
    (sheet := tmp_path / "runs.csv").write_text("x,value\n0.1,5\n0.5,3\n")

    def read():
        study = ll.Study(SPACE, random_seed=0)
        return study, {trial.number: f"row {trial.number + 2}" for trial in study.add_table(sheet)}

    def suggest(count):
        return [["x", "value"], *([trial.params["x"], None] for trial in read()[0].ask_batch(count))]

    page = visit(dashboard(Sheets("runs.csv", [sheet], read, suggest)).url, tolerated="404")
    expect(page.locator("h1")).to_have_text("runs.csv")
    assert page.locator("#table th").all_inner_texts() == ["trial", "row", "state", "value", "x"]
    sheet.write_text("x,value\n0.1,5\n0.5,3\nwarm,1\n")
    expect(page.locator("#trouble")).to_contain_text("warm")
    sheet.write_text("x,value\n0.1,5\n0.5,3\n0.9,1\n")
    expect(page.locator(".fact").first).to_have_text("Best value1row 4")
    page.fill("#batch", "2")
    expect(page.locator("#suggested tbody tr")).to_have_count(2)
    with page.expect_download() as download:
        page.click("#download")
    header, *rows = csv.reader(Path(download.value.path()).read_text().splitlines())
    assert (header, [row[0] for row in rows]) == (["x", "value"], page.locator("#suggested td").all_inner_texts())
    assert list(tmp_path.iterdir()) == [sheet]
