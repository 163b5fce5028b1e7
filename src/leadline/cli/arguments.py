"""The subcommands, their flags and their help. Argparse starts quickly enough for --help, where its peers do not."""

import re
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter

from leadline import __version__

_EXAMPLES = """\
tune a program:
  leadline init                                 write study.toml, then edit it
  leadline run study.toml                       run it again to resume
  leadline show study.db
  leadline best study.db --format yaml

plan experiments from a sheet:
  leadline init runs.xlsx                       write study.toml from its columns
  leadline suggest study.toml runs.xlsx -n 6    the next six experiments
  leadline predict study.toml runs.xlsx --at T=70 base=KOH

exit status: 0 done, 1 the run failed, 2 bad input, 130 interrupted"""

_ACCEPT_CHANGES = "keep the stored results although the command or the study file has changed"
_RUN_FLAGS = {
    "n_calls": (int, "N", "total number of trials, earlier runs included"),
    "workers": (int, "N", "how many trials run at once"),
    "max_seconds": (float, "SECONDS", "start no trial after this long"),
    "max_cost": (float, "COST", "total budget, in the units of `cost`"),
    "target": (float, "VALUE", "stop at a result this good"),
    "confirm": (int, "N", "spend the last N trials on repeating the best points"),
    "trial_seconds": (float, "SECONDS", "kill a trial that takes longer"),
    "trial_memory": (str, "SIZE", "kill a trial that uses more, such as 8GB"),
}


class _RedactingParser(ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str, **_: object) -> None:
        super().__init__(prog, description=description, epilog=epilog, formatter_class=RawDescriptionHelpFormatter)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")  # before Python 3.13, -1e-5 counts as a flag

    def keyword(self, name: str, kind: type, metavar: str, about: str) -> None:
        """A flag for one of the study file's keys, spelled either way."""
        self.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=about)
        if "_" in name:
            self.add_argument(f"--{name}", type=kind, help=SUPPRESS)

    def file(self, *names: str, **options: str) -> None:
        """An argument that the shell completes with file names."""
        action = self.add_argument(*names, **options)  # type: ignore[arg-type]
        vars(action)["complete"] = {"bash": "_shtab_compgen_files", "zsh": "_files", "tcsh": "f"}

    def stored_study(self, *, or_sheets: bool = False) -> None:
        """The arguments that say which study is meant."""
        self.file("study", help="a study file, or a storage: a .db file, a folder or a database URL")
        if or_sheets:
            self.sheets("with a study file: read the trials from these sheets")
        self.keyword("name", str, "NAME", "which study, where the storage holds several")

    def sheets(self, about: str) -> None:
        """The arguments that say which tables are meant."""
        self.file("sheets", nargs="*", metavar="SHEET", help=about)
        self.add_argument("--sheet", action="append", metavar="NAME", help="which sheet of a workbook; may be repeated")

    def batch(self, default: int) -> None:
        """The arguments that say which points are wanted."""
        self.add_argument("-n", type=_count, default=default, help=f"how many (default: {default})")
        self.fixed()
        self.repeated("--shared", "NAME", "the batch has one value of this parameter, which the search chooses")
        self.keyword("random_seed", int, "N", "another seed gives other points")
        self.learn_from()

    def fixed(self) -> None:
        """It adds to the study file's table of that name, where other flags replace their key."""
        self.repeated("--fixed", "NAME=VALUE", "hold a parameter at this value", dest="hold")

    def learn_from(self) -> None:
        """It replaces the study file's key."""
        self.file(
            "--learn-from", action="append", metavar="PATH", help="an earlier study's storage or sheet; may be repeated"
        )

    def repeated(self, flag: str, metavar: str, about: str, dest: str | None = None) -> None:
        """A flag that collects a list."""
        self.add_argument(
            flag, action="append", default=[], dest=dest, metavar=metavar, help=f"{about}; may be repeated"
        )

    def switch(self, flag: str, about: str) -> None:
        """A flag that sets one of the study file's keys to true."""
        self.add_argument(flag, action="store_const", const=True, help=about)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10_000:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to 10,000")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to 65,535")
    return int(text)


def build() -> tuple[ArgumentParser, dict[str, _RedactingParser]]:
    """The parser of the whole command, and that of each subcommand."""
    root = _RedactingParser(
        "leadline", "Finds the best settings of a program or an experiment in few trials.", _EXAMPLES
    )
    root.add_argument("--version", action="version", version=f"leadline {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, module: str, about: str, *examples: str) -> _RedactingParser:
        epilog = "examples:" + "".join(f"\n  {example}" for example in examples)
        parser = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.", epilog=epilog)
        parser.set_defaults(handler=f"{module}:{name}")
        return parser

    init = command(
        "init",
        "init",
        "write a commented study file, from a sheet's columns if one is given",
        "leadline init",
        "leadline init runs.xlsx --maximize yield",
    )
    init.sheets("CSV, TSV or Excel files of the experiments so far")
    for direction in ("maximize", "minimize"):
        init.repeated(f"--{direction}", "COLUMN", f"a result column to {direction}")
    init.file("-o", "--out", default="study.toml", metavar="FILE", help="default: study.toml")
    init.add_argument("--force", action="store_true", help="replace the file if it exists, and keep a backup")

    run = command(
        "run",
        "run",
        "run the study file's command for each trial; run it again to resume",
        "leadline run study.toml",
        "leadline run study.toml --n-calls 100 --workers 4 --trial-seconds 3600",
    )
    run.file("study", nargs="?", default="study.toml", help="default: study.toml. The flags override its keys")
    for name, flag in _RUN_FLAGS.items():
        run.keyword(name, *flag)
    run.add_argument("--gpus", type=int, nargs="+", metavar="INDEX", help="give each running trial one of these GPUs")
    run.switch("--stop-when-converged", "stop when little is left to gain")
    run.fixed()
    run.learn_from()
    run.keyword("random_seed", int, "N", "the same seed gives the same trials")
    run.keyword("storage", str, "PATH", "a .db file, a folder such as runs/, or a database URL")
    run.keyword("name", str, "NAME", "the study's name in the storage")
    run.switch("--accept-changes", _ACCEPT_CHANGES)

    suggest = command(
        "suggest",
        "suggest",
        "read a sheet of experiments, and print the next ones (as CSV in a pipe)",
        "leadline suggest study.toml runs.xlsx -n 6",
        "leadline suggest study.toml runs.xlsx -n 6 --append",
        "leadline suggest study.toml runs.xlsx -n 24 --shared temperature",
        "leadline suggest study.toml round1.csv round2.csv --fixed temperature=80 --out round3.csv",
    )
    suggest.file("study", help="the study file")
    suggest.sheets("CSV, TSV or Excel files. A row with blank results is pending")
    suggest.batch(default=1)
    suggest.file("-o", "--out", metavar="FILE", help="write a new .csv, .tsv or .xlsx file")
    suggest.add_argument("--append", action="store_true", help="add the rows to the last sheet, and keep a backup")

    predict = command(
        "predict",
        "predict",
        "print what to expect of an experiment of your own, or of the pending ones",
        "leadline predict study.toml runs.xlsx --at T=70 base=KOH",
        "leadline predict study.toml runs.xlsx --json",
    )
    predict.stored_study(or_sheets=True)
    predict.add_argument(
        "--at", action="append", nargs="+", metavar="NAME=VALUE", help="the settings; repeat it for another experiment"
    )
    predict.add_argument("--json", action="store_true", help="print a list with an object for each experiment")

    ask = command(
        "ask",
        "ask_tell",
        "start trials, and print each as one line of JSON",
        "leadline ask study.toml",
        "leadline ask study.toml -n 8 --fixed layers=4",
    )
    ask.stored_study()
    ask.batch(default=1)
    ask.switch("--accept-changes", _ACCEPT_CHANGES)

    tell = command(
        "tell",
        "ask_tell",
        "record a trial's result, and print the trial as JSON",
        "leadline tell study.toml 7 0.31",
        """leadline tell study.toml 7 '{"loss": 0.31, "latency_ms": 8}'""",
        "leadline tell study.toml 7 loss=0.52 --step 3",
        "leadline tell study.toml 7 --failed 'out of memory'",
        """echo '{"number": 7, "result": 0.31}' | leadline tell study.toml""",
    )
    tell.stored_study()
    tell.add_argument("number", nargs="?", type=int, help="the trial's number; or pipe in JSON")
    tell.add_argument("result", nargs="*", help="a number, a JSON object, or NAME=VALUE for each result")
    tell.repeated("--params", "NAME=VALUE", "what was really run")
    ending = tell.add_mutually_exclusive_group()
    ending.add_argument(
        "--failed", nargs="?", const="failed", metavar="REASON", help="its parameters made it fail; avoid similar ones"
    )
    ending.add_argument("--abandon", action="store_true", help="discard it, as after a lost node; it spends no budget")
    ending.add_argument("--amend", action="store_true", help="correct or complete an earlier result")
    ending.add_argument("--step", type=float, help='one point of a learning curve; end the job if "stopped" is true')

    show = command(
        "show",
        "show",
        "print the progress, the best trial and what the search has found",
        "leadline show study.db",
        "leadline show study.db --json",
        "leadline show study.toml runs.xlsx",
    )
    show.stored_study(or_sheets=True)
    show.add_argument("--json", action="store_true", help='print {"trials": [...], "best": {...}}')

    best = command(
        "best",
        "best",
        "print the recommended parameters alone",
        "leadline best study.db",
        "leadline best study.db --format yaml > config.yaml",
        "leadline best study.toml runs.xlsx",
    )
    best.stored_study(or_sheets=True)
    best.add_argument("--format", choices=["json", "yaml", "toml", "args"], default="json", help="default: json")

    export = command("export", "export", "write every trial to a file", "leadline export study.db -o trials.xlsx")
    export.stored_study(or_sheets=True)
    export.file("-o", "--out", metavar="FILE", help=".csv, .tsv, .xlsx or .json (default: print CSV)")

    report = command(
        "report", "page", "write a page of plots that opens offline", "leadline report study.db -o report.html"
    )
    report.stored_study(or_sheets=True)
    report.file("-o", "--out", default="report.html", metavar="FILE", help="default: report.html")

    dashboard = command(
        "dashboard",
        "page",
        "serve a live page of plots, and print its address",
        "leadline dashboard study.db --port 8080",
        "leadline dashboard study.toml runs.xlsx",
    )
    dashboard.stored_study(or_sheets=True)
    dashboard.add_argument("--port", type=_port, help="on 127.0.0.1; 0 takes any free one")

    completion = command(
        "completion",
        "completion",
        "print a script that lets a shell complete commands and flags",
        'eval "$(leadline completion bash)"',
        "leadline completion zsh > ~/.zfunc/_leadline",
    )
    completion.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh"])
    return root, commands.choices


def parse(argv: list[str] | None) -> Namespace:
    """The parsed arguments. Flags may stand between the file names."""
    words = sys.argv[1:] if argv is None else argv
    root, commands = build()
    if words and words[0] in commands:
        return commands[words[0]].parse_intermixed_args(words[1:])
    if words and not words[0].startswith("-"):
        from leadline.errors import near_match

        root.error(f"there is no command {words[0]!r}.{near_match(words[0], commands)}")
    return root.parse_args(words[:1] or ["--help"])
