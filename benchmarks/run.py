"""Leadline beside its peers: the evaluations that each needs, and its time for a suggestion.

An interrupted run goes on where it stopped. The method is in docs/benchmarks.md.
"""

import argparse
import os
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"


def arguments(contenders: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=int, default=10, help="runs of each problem (default: %(default)s)")
    add("--in-full", action="store_true", help="HEBO and BayBE, which are slow, play every problem and seed too")
    add("--results", type=Path, default=HERE / "results", help="where the runs are kept (default: benchmarks/results)")
    add("--publish", action="store_true", help="rewrite the tables and images of docs/benchmarks.md and the README")
    playing = parser.add_mutually_exclusive_group().add_argument
    playing("--only", nargs="+", choices=contenders, help="play these contenders afresh, and keep the others' runs")
    playing("--no-play", action="store_true", help="only report the runs that are kept")
    return parser.parse_args()


def main() -> None:
    # The libraries read these as they load.
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "RAYON")})
    from peers import playing, plots, tables
    from peers.contenders import CONTENDERS
    from peers.outcomes import FEWEST_SEEDS, outcomes
    from peers.problems import problems
    from peers.records import Records

    options = arguments(list(CONTENDERS))
    records, chosen = Records(options.results), problems()
    if not options.no_play:
        for name in options.only or ():
            records.set_aside(name)
        contenders = [CONTENDERS[name] for name in options.only or CONTENDERS]
        with warnings.catch_warnings(action="ignore"):
            playing.play(records, contenders, chosen, options.seeds, options.in_full)

    found = outcomes(records, chosen)
    if not found:
        raise SystemExit(f"Nothing to score: {options.results} needs {FEWEST_SEEDS} seeds of leadline on a problem.")
    blocks, images = tables.tables(records, found), DOCS / "images" if options.publish else options.results
    for title, block in blocks.items():
        print(f"## {title.capitalize()}\n\n{block}\n")
    plots.draw(found, images)
    print(f"The picture is in {images}.")
    if options.publish:
        for page in (DOCS / "benchmarks.md", HERE.parent / "README.md"):
            tables.rewrite(page, blocks)


if __name__ == "__main__":
    main()
