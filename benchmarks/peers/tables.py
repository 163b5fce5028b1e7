"""The results as Markdown, and their place in the manual."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean

from .contenders import CONTENDERS
from .outcomes import Outcome, by_family
from .playing import SIZES
from .problems import TUNING
from .records import Records
from .scoring import Score, score

ABSENT = "–"


def table(header: list[str], rows: Iterable[list[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def peers_in(found: list[Outcome]) -> list[str]:
    return [name for name in CONTENDERS if name != "leadline" and any(name in outcome.curves for outcome in found)]


def against(found: list[Outcome], peer: str) -> Score:
    return score([outcome.beside(peer) for outcome in found if peer in outcome.curves])


def summary(groups: dict[str, list[Outcome]], shown: Callable[[str, str], bool]) -> str:
    """A row for each group and peer that is shown."""
    rows = []
    for label, group in groups.items():
        for place, peer in enumerate(peer for peer in peers_in(group) if shown(label, peer)):
            result = against(group, peer)
            mean, won = f"{result.ratio:.2f} ±{result.error:.0%}", f"{result.won} of {len(result.each)}"
            rows.append(["" if place else label, peer, mean, f"{result.median:.2f}", won, f"{result.worst:.2f}"])
    return table(["problems", "peer", "mean", "median", "won", "worst"], rows, text_columns=2)


def each_problem(found: list[Outcome]) -> str:
    def cell(outcome: Outcome, peer: str) -> str:
        return f"{against([outcome], peer).ratio:.2f}" if peer in outcome.curves else ABSENT

    peers = peers_in(found)
    return table(["problem", *peers], ([each.problem.name, *(cell(each, peer) for peer in peers)] for each in found))


def peer_wins(found: list[Outcome]) -> str:
    rows = []
    for outcome in found:
        ratios = {peer: round(against([outcome], peer).ratio, 2) for peer in peers_in([outcome])}
        if winners := [f"{peer} {ratio:.2f}" for peer, ratio in ratios.items() if ratio < 1]:
            rows.append([outcome.problem.name, ", ".join(winners)])
    return table(["problem", "peers that win"], rows, text_columns=2)


def short(number: float) -> str:
    return f"{number:.2g}" if number < 10 else f"{number:,.0f}"


def milliseconds(seconds: float) -> str:
    return short(1000 * seconds)


def speed(records: Records) -> str:
    seconds = {
        name: {size: fmean(record["seconds"][1:]) for size, record in found.items()}
        for name in CONTENDERS
        if (found := records.timings(name))
    }

    def cell(name: str, size: tuple[int, int]) -> str:
        if size not in seconds[name]:
            return ABSENT
        own, ours = seconds[name][size], seconds.get("leadline", {}).get(size)
        return milliseconds(own) + (f" ({short(own / ours)}×)" if ours and name != "leadline" else "")

    header = ["trials, parameters", *(f"{trials:,}, {dimensions}" for trials, dimensions in SIZES)]
    return table(header, ([name, *(cell(name, size) for size in SIZES)] for name in seconds))


def contenders(records: Records) -> str:
    rows = []
    for name, contender in CONTENDERS.items():
        versions = sorted({record["version"] for record in records.read(name)})
        runs, played = records.runs(name), [ABSENT] * 4
        if runs:
            problems, seeds = (len(set(keys)) for keys in zip(*runs, strict=True))
            crashes = sum("crash" in run for run in runs.values())
            seconds = [step for run in runs.values() for step in run["seconds"]] or [0]
            played = [str(problems), str(seeds), str(crashes), milliseconds(fmean(seconds))]
        rows.append([name, f"{contender.package} {', '.join(versions)}" if versions else "did not run", *played])
    return table(["contender", "version", "problems", "seeds", "crashes", "ms a suggestion"], rows, text_columns=2)


def tables(records: Records, found: list[Outcome]) -> dict[str, str]:
    """By title, which is also the name of the table's markers in the manual."""
    families = by_family(found)
    return {
        "headline": summary(families, lambda family, peer: family == TUNING or peer == "optuna-gp"),
        "evaluations needed": summary(families, lambda family, peer: True),
        "where a peer wins": peer_wins(found),
        "each problem": each_problem(found),
        "ms for a suggestion": speed(records),
        "contenders": contenders(records),
    }


def rewrite(page: Path, blocks: dict[str, str]) -> None:
    """Replaces what stands between each `<!-- table: TITLE -->` and the next `<!-- end -->`."""
    text = re.sub(
        r"<!-- table: (.+?) -->.*?<!-- end -->",
        lambda match: f"<!-- table: {match[1]} -->\n\n{blocks[match[1]]}\n\n<!-- end -->",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(text, encoding="utf-8")
