"""An external program as the objective. The run loop gives it workers and limits, like any other."""

import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from leadline.errors import Abandon, InvalidValue
from leadline.running.command.locating import check_program, locate, require_no_shell
from leadline.running.command.output import OutputParser, compile_patterns
from leadline.running.command.placeholders import Placeholders, Values, as_json, as_text
from leadline.running.command.program import Program
from leadline.running.command.templates import ConfigTemplate
from leadline.running.context import Fail, RunningTrial, current_trial, report
from leadline.running.job import Killed
from leadline.search import Goal
from leadline.space import Space

ABANDON_STATUS = 75  # EX_TEMPFAIL
SIGNAL_BY_STATUS = {137: 9, 143: 15}  # how a shell or srun passes on that its child got SIGKILL or SIGTERM
STREAM_FILES = ("stdout.txt", "stderr.txt")


class Command:
    """Runs a program once for each trial, and takes the result from what it prints.

    Args:
        words: The program and its arguments, with placeholders such as `{lr}` and `{trial.seed}`.
        folder: The study file's, to which paths are relative.
        space: The parameters that the placeholders may name.
        goal: The results that the program must give.
        read: A regular expression for each result, for a program that cannot print `leadline:` lines.
        env: Environment variables, with placeholders.
        templates: Files with placeholders. Each is filled in, and written to the trial's folder under its own name.
        workdir: Where the program runs, with placeholders. None is `folder`.
        max_steps: The length that a curve must have to stand for a result.
    """

    needs_process = True  # only a worker process can take the program's children down with it

    def __init__(
        self,
        words: Sequence[str],
        folder: Path,
        space: Space,
        goal: Goal,
        read: Mapping[str, str] | None = None,
        env: Mapping[str, str | float] | None = None,
        templates: Sequence[str] = (),
        workdir: str | None = None,
        max_steps: int | None = None,
    ) -> None:
        if not words:
            raise InvalidValue('command: give the program and its arguments, such as ["python", "train.py", "{x}"].')
        self._words = tuple(words)
        self._folder = folder.absolute()
        self._env = {name: as_text(value) for name, value in (env or {}).items()}
        self._workdir = workdir
        self._max_steps = max_steps
        self._objectives = [name for name in goal.measured_inputs(goal.objectives) if name != "seconds"]
        self._patterns = compile_patterns(read or {}, set(goal.measured))
        self._placeholders = Placeholders(space)
        self._templates = [ConfigTemplate(self._folder / path, self._placeholders) for path in templates]
        self._check()

    def __call__(self, params: Mapping[str, Any]) -> Any:
        """Runs one trial."""
        if (trial := current_trial()) is None:
            raise InvalidValue("A command runs only as the objective of a study. Pass it to Study.optimize.")
        stdout, stderr = (trial.folder / name for name in STREAM_FILES)
        program = self._start(trial, params)
        parser = OutputParser(self._patterns, self._objectives, self._max_steps, trial.earlier_curve)
        with closing(program.follow(stdout, stderr, parser.wanted)) as output:
            for stream, text in output:
                for step, result in parser.curve_points(stream, text):
                    report(result, step=step)
        try:
            _check_status(program.status, stderr)
            return parser.final_result(stdout, stderr)
        except (Fail, Killed) as error:
            error.add_note(_tail(stderr))
            raise

    def _check(self) -> None:
        self._placeholders.check_words(self._words)
        self._placeholders.check(self._workdir or "", "workdir")
        for name, text in self._env.items():
            if not name or "=" in name or "\0" in name:
                raise InvalidValue(f"env: {name!r} cannot be the name of an environment variable. Rename it.")
            self._placeholders.check(text, f"env.{name}")
        names = [*STREAM_FILES, *(template.name for template in self._templates)]
        if clash := next((name for name in names if names.count(name) > 1), None):
            raise InvalidValue(f"templates: a trial's folder would get two files called {clash!r}. Rename one.")
        if "{" not in self._env.get("PATH", ""):
            check_program(self._words, self._folder, self._env.get("PATH"), runs_there=self._workdir in (None, "."))

    def _start(self, trial: RunningTrial, params: Mapping[str, Any]) -> Program:
        values = {
            "trial.number": trial.number,
            "trial.seed": trial.seed,
            "trial.attempt": trial.attempt,
            "trial.folder": str(trial.folder),
            "study.folder": str(self._folder),
            **_by_dotted_name(params),
        }
        name, *arguments = self._placeholders.fill_words(self._words, values)
        environment = self._environment(values) | {"LEADLINE_PARAMS": as_json(params)}
        workdir = self._folder / (self._placeholders.fill(self._workdir or "", values) or "")
        program = locate(name, self._folder, environment.get("PATH")) or name
        require_no_shell(program, arguments)
        try:
            _keep_earlier_output(trial)
            for template in self._templates:
                template.write(trial.folder, values)
            return Program([program, *arguments], workdir, environment)
        except OSError as error:
            raise Abandon(f"{name!r} could not be started: {error}. If it is a script, check its #! line") from error

    def _environment(self, values: Values) -> dict[str, str]:
        """A variable that names an inactive parameter is unset."""
        filled = {name: self._placeholders.fill(text, values) for name, text in self._env.items()}
        # Unbuffered, or a Python program's curve would arrive only when it is too late to stop it.
        merged = {"PYTHONUNBUFFERED": "1", **os.environ, **filled}
        return {name: text for name, text in merged.items() if text is not None}


def _by_dotted_name(params: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    values = {}
    for name, value in params.items():
        values[prefix + name] = value
        if isinstance(value, Mapping):
            values |= _by_dotted_name(value, f"{prefix}{name}.")
    return values


def _keep_earlier_output(trial: RunningTrial) -> None:
    """As stdout.0.txt and so on, so that nothing in it is taken for this attempt's result."""
    for file in (trial.folder / name for name in STREAM_FILES):
        if trial.attempt and file.exists():
            file.replace(file.with_suffix(f".{trial.attempt - 1}.txt"))


def _check_status(status: int, stderr: Path) -> None:
    if status == 0:
        return
    last_line = "".join(f": {line.strip()[-300:]}" for line in _tail(stderr).splitlines()[-1:])
    if status == ABANDON_STATUS:
        raise Abandon(f"exit status {status}{last_line}")
    ending = f"exit status {status}" if status > 0 else f"killed by signal {-status} ({signal.strsignal(-status)})"
    reason = f"{ending}{last_line} (see {stderr})"
    if status < 0 or status in SIGNAL_BY_STATUS:
        raise Killed(reason, SIGNAL_BY_STATUS.get(status, -status))
    raise Fail(reason)


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return file.read().decode(errors="replace").strip()
