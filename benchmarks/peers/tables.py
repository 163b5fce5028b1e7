"""The results as Markdown, and their place in the manual."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean

from .contenders import CONTENDERS
from .outcomes import Outcome, by_suite
from .playing import SIZES
from .records import Records
from .scoring import LEAD, score

ABSENT = "–"


def table(header: list[str], rows: Iterable[list[str]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def peers_in(found: list[Outcome]) -> list[str]:
    return [name for name in CONTENDERS if name != "leadline" and any(name in outcome.curves for outcome in found)]


def ratio_cell(found: list[Outcome], peer: str) -> str:
    pairs = [outcome.beside(peer) for outcome in found if peer in outcome.curves]
    if not pairs:
        return ABSENT
    result = score(pairs)
    return f"{result.ratio:.2f} ±{result.error:.0%}" + (f" (on {len(pairs)})" if len(pairs) < len(found) else "")


def ratios(title: str, groups: dict[str, list[Outcome]], peers: list[str]) -> str:
    return table([title, *peers], ([label, *(ratio_cell(group, p) for p in peers)] for label, group in groups.items()))


def peer_wins(found: list[Outcome]) -> str:
    rows = []
    for outcome in found:
        for peer in peers_in([outcome]):
            ours, theirs = outcome.beside(peer)
            if round(score([(ours, theirs)]).ratio, 2) < 1:
                ahead = (theirs[:, -1] < ours[:, -1] - LEAD).sum()
                rows.append([outcome.problem.name, peer, ratio_cell([outcome], peer), f"{ahead} of {len(ours)}"])
    header = ["problem", "peer", "its evaluations over ours", "seeds on which it ends ahead"]
    return table(header, rows, text_columns=2) if rows else "No peer wins a problem in these runs."


def short(number: float) -> str:
    return f"{number:.2g}" if number < 10 else f"{number:,.0f}"


def milliseconds(seconds: float) -> str:
    return short(1000 * seconds)


def speed(records: Records, summary: Callable[[list[float]], float]) -> str:
    timings = {name: found for name in CONTENDERS if (found := records.timings(name))}
    rows = []
    for size in SIZES:
        seconds = {name: summary(found[size]["seconds"]) for name, found in timings.items() if size in found}
        cells = dict.fromkeys(timings, ABSENT)
        for name, value in seconds.items():
            cells[name] = milliseconds(value)
            if name != "leadline" and seconds.get("leadline"):
                cells[name] += f" ({short(value / seconds['leadline'])}×)"
        rows.append([f"{size[0]:,}", str(size[1]), *cells.values()])
    return table(["trials", "dimensions", *timings], rows, text_columns=0)


def contenders(records: Records) -> str:
    rows = []
    for name, contender in CONTENDERS.items():
        if versions := sorted({record["version"] for record in records.read(name)}):
            runs = records.runs(name)
            seeds = len({seed for _, seed in runs})
            seconds = [step for run in runs.values() for step in run["seconds"]]
            played = [str(seeds), milliseconds(fmean(seconds))] if runs else [ABSENT, ABSENT]
            rows.append([name, f"{contender.package} {', '.join(versions)}", *played])
    return table(["contender", "version", "seeds", "ms for a suggestion in these runs"], rows, text_columns=2)


def tables(records: Records, found: list[Outcome]) -> dict[str, str]:
    """By title, which is also the name of the table's markers in the manual."""
    suites = {f"{suite} ({len(group)})": group for suite, group in by_suite(found).items()}
    peers = peers_in(found)
    return {
        "evaluations needed": ratios("problems", {**suites, f"**all ({len(found)})**": found}, peers),
        "where a peer wins": peer_wins(found),
        "each problem": ratios("problem", {outcome.problem.name: [outcome] for outcome in found}, peers),
        "ms for a suggestion": speed(records, lambda seconds: fmean(seconds[1:])),
        "ms for loading and the first suggestion": speed(records, lambda seconds: seconds[0]),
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
