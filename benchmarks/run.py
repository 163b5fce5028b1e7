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
    add("--seeds", type=int, default=4, help="runs of each problem (default: %(default)s)")
    add("--all-functions", action="store_true", help="all 24 functions of each COCO suite")
    add("--in-full", action="store_true", help="scikit-optimize, which is slow, plays every problem and seed too")
    add("--patience", type=float, default=3, help="CPU seconds to spend on one timing (default: %(default)s)")
    add("--results", type=Path, default=HERE / "results", help="where the runs are kept (default: benchmarks/results)")
    add("--publish", action="store_true", help="rewrite the tables and images of docs/benchmarks.md")
    playing = parser.add_mutually_exclusive_group().add_argument
    playing("--only", choices=contenders, help="play this contender afresh, and keep the others' runs")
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
    records, chosen = Records(options.results), problems(options.all_functions)
    if not options.no_play:
        contenders = list(CONTENDERS.values())
        if options.only:
            records.set_aside(options.only)
            contenders = [CONTENDERS[options.only]]
        with warnings.catch_warnings(action="ignore"):
            playing.play_problems(records, contenders, chosen, options.seeds, options.in_full)
            playing.time_suggestions(records, contenders, options.patience)

    found = outcomes(records, chosen)
    if not found:
        raise SystemExit(f"Nothing to score: {options.results} needs {FEWEST_SEEDS} seeds of leadline on a problem.")
    blocks, images = tables.tables(records, found), DOCS / "images" if options.publish else options.results
    for title, block in blocks.items():
        print(f"## {title.capitalize()}\n\n{block}\n")
    plots.draw(found, images)
    print(f"The plots are in {images}.")
    if options.publish:
        tables.rewrite(DOCS / "benchmarks.md", blocks)


if __name__ == "__main__":
    main()
