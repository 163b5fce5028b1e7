"""Which of a program's output is a result: its `leadline:` lines, and what the study file's [read] asks for."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from leadline.errors import InvalidValue, near_match
from leadline.running.command.program import Stream
from leadline.running.context import Fail
from leadline.trial import CurvePoint

MARKER = "leadline:"
_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_LIKE_A_RESULT = re.compile(r"[-+.]?\d|\{|\[\s*[-+.\d]|[-+]?(nan|inf(inity)?)\b|tensor\(|np\.float", re.IGNORECASE)
_BLOCK_CHARACTERS = 1 << 22
_OVERLAP_LINES = 100
_MAX_MARKERS_IN_A_LINE = 10

Patterns = Mapping[str, re.Pattern[str]]


def compile_patterns(read: Mapping[str, str], results: Collection[str]) -> Patterns:
    """The regular expressions of [read], checked. `results` are the names that the study needs."""
    patterns = {}
    for name, text in read.items():
        try:
            patterns[name] = re.compile(text, re.MULTILINE)
        except re.error as error:
            raise InvalidValue(f"read.{name}: {text!r} is not a regular expression: {error}.") from error
        if patterns[name].groups != 1:
            raise InvalidValue(
                f"read.{name}: {text!r} has {patterns[name].groups} groups. It needs exactly one, around the number,"
                " such as 'loss: (\\S+)'. Write any other as (?:...)."
            )
    missing = [name for name in results if name not in read and name != "seconds"]
    for name in read.keys() - results:
        if hint := near_match(name, missing):
            raise InvalidValue(f"read.{name} is not a result that the study needs.{hint}")
    return patterns


class OutputParser:
    """Follows one run's output. Standard error, where loggers write, counts only where standard output says nothing.

    Attributes:
        wanted: What a run of lines must hold to be of any interest.
    """

    def __init__(
        self, patterns: Patterns, objectives: Collection[str], max_steps: int | None, earlier: Sequence[CurvePoint]
    ) -> None:
        self.wanted = b"" if "step" in patterns else MARKER.encode()
        self._patterns = patterns
        self._objectives = objectives
        self._max_steps = max_steps
        self._final: dict[Stream, Any] = {}
        self._steps = [point.step for point in earlier]
        self._last_point = dict(earlier[-1].metrics) if earlier else None
        self._curve_stream: Stream | None = None  # a logger may write each line to both
        self._since_last_step: dict[Stream, dict[str, float]] = {"stdout": {}, "stderr": {}}

    def curve_points(self, stream: Stream, text: str) -> Iterator[tuple[float, dict[str, Any]]]:
        """Takes in some whole lines, and gives the steps and results of the learning curve that are among them."""
        for line in re.split(r"[\r\n]", _COLOURS.sub("", text)):
            point = self._read_line(stream, line.strip("\ufeff \t")) or self._match_line(stream, line)
            if point and self._curve_stream in (None, stream):
                step = point.pop("step")
                yield step, point  # the study checks it
                while self._steps and self._steps[-1] >= step:  # a retry has gone back to its checkpoint
                    self._steps.pop()
                self._steps.append(step)
                self._curve_stream, self._last_point = stream, point

    def final_result(self, stdout: Path, stderr: Path) -> Any:
        """The result of a run that has ended well. Without a final line, a whole curve's last point stands for it."""
        read = {}
        for name, pattern in self._patterns.items():
            if name != "step":
                text = _last_match(pattern, stdout) or _last_match(pattern, stderr)
                if text is not None:
                    read[name] = _number(name, text)
                elif self._curve_stream or name not in (self._last_point or ()):  # a retry may have had nothing to do
                    raise Fail(f"nothing in the output matches read.{name} = '{pattern.pattern}'")
        final = self._final.get("stdout", self._final.get("stderr"))
        adds_to_curve = self._last_point and isinstance(final, dict) and final.keys().isdisjoint(self._objectives)
        if final is None or adds_to_curve:
            if not read and self._last_point is None:
                raise Fail(f'no result: print a line such as "{MARKER} 0.31" to standard output')
            self._require_whole_curve(read)
            return (self._last_point or {}) | (final or {}) | read
        if not read:
            return final
        return (final if isinstance(final, dict) else dict.fromkeys(self._objectives, final)) | read

    def _read_line(self, stream: Stream, line: str) -> dict[str, Any] | None:
        said = _said_in(line)
        if isinstance(said, dict) and "step" in said:
            return said
        if isinstance(said, dict) and isinstance(self._final.get(stream), dict):
            self._final[stream] |= said
        elif said is not None:
            self._final[stream] = said
        return None

    def _match_line(self, stream: Stream, line: str) -> dict[str, float] | None:
        if "step" not in self._patterns:
            return None
        matched = self._since_last_step[stream]
        for name, pattern in self._patterns.items():
            if found := pattern.search(line):
                matched[name] = _number(name, found[1])
        if not matched.keys() >= {"step", *self._objectives}:
            return None
        self._since_last_step[stream] = {}
        return matched

    def _require_whole_curve(self, read: Mapping[str, float]) -> None:
        if not (self._steps and self._max_steps) or _is_whole(self._steps, self._max_steps):
            return
        after_the_curve = self._since_last_step["stdout"] | self._since_last_step["stderr"]
        if not (after_the_curve if "step" in self._patterns else read).keys() >= set(self._objectives):
            raise Fail(
                f"the curve ends at step {self._steps[-1]:g} of max_steps={self._max_steps}, and no result follows."
                f' If the program may end early, print a last line such as "{MARKER} 0.31", or leave out max_steps'
            )


def _is_whole(steps: Sequence[float], max_steps: int) -> bool:
    """Whether no further point was due. Steps may count from 0, and may be reported at intervals."""
    if len(steps) >= max_steps or steps[-1] >= max_steps:
        return True
    following = steps[-1] + (steps[-1] - steps[-2] if len(steps) > 1 else 1)
    counts_from_zero = steps[0] == 0 or (len(steps) > 1 and steps[1] == 2 * steps[0] + 1)  # or as 9, 19, 29
    return following > max_steps or (following == max_steps and counts_from_zero)


def _said_in(line: str) -> Any:
    """What follows the marker, or None. A progress bar or a logger's prefix may stand before it."""
    unreadable = None
    for found in islice(re.finditer(MARKER, line), _MAX_MARKERS_IN_A_LINE):
        text = line[found.end() :].strip()
        try:
            said = json.JSONDecoder().raw_decode(text)[0] if text.startswith(("{", "[")) else float(text)
        except (ValueError, RecursionError):
            if found.start() == 0 or _LIKE_A_RESULT.match(text):  # or else it is prose, or a path in a message
                unreadable = text
        else:
            return tuple(said) if isinstance(said, list) else said  # a mean and its standard error
    if unreadable is not None:
        raise Fail(f'"{MARKER} {unreadable[:200]}" is neither a number nor a JSON object such as {{"loss": 0.31}}')
    return None


def _number(name: str, text: str | None) -> float:
    try:
        return float(re.sub(r"(?<=[\d.])[dD](?=[-+\d])", "e", text or ""))  # Fortran prints 1.5D-03
    except ValueError:
        raise Fail(f"read.{name} matched {text!r:.200}, which is not a number") from None


def _last_match(pattern: re.Pattern[str], path: Path) -> str | None:
    """Reads in overlapping blocks, so that a match may span lines and a log may be larger than memory."""
    last, overlap = None, ""
    with path.open(encoding="utf-8", errors="replace") as file:
        while block := file.read(_BLOCK_CHARACTERS) + file.readline(_BLOCK_CHARACTERS):
            text = overlap + _COLOURS.sub("", block)
            for found in pattern.finditer(text):
                last = found[1]
            overlap = "\n".join(text[-_BLOCK_CHARACTERS:].rsplit("\n", _OVERLAP_LINES)[1:])
    return last
