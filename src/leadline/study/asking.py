"""Starting trials: enqueued points first, then the search's proposals."""

from collections.abc import Iterable, Mapping, Sequence
from time import time
from typing import Any

from leadline.errors import InvalidValue, LeadlineError, SpaceExhausted, near_match
from leadline.search import Remaining, numpy_defaults
from leadline.space import Space
from leadline.storage.events import EnqueueEvent, Entry, StartEvent
from leadline.study.ledger import Ledger
from leadline.study.state import StudyState
from leadline.trial import Point, Trial


class Request:
    """One call's wish for new trials, which outlives the races that it loses to other writers.

    The search runs with no database lock held. If others have only told results meanwhile, its proposals stand. If
    they have started trials, it chooses once more, so as to keep away from those; after that only a clash over the
    very same point costs another fit, so that a slow writer is not starved.
    """

    def __init__(
        self,
        ledger: Ledger,
        count: int,
        fixed: Point | None = None,
        lease: str | None = None,
        shared: Sequence[str] = (),
    ) -> None:
        self._ledger, self._count, self._fixed, self._lease, self._shared = ledger, count, fixed or {}, lease, shared
        self._proposals: Sequence[Point] = []
        self._known = 0  # how many trials there were when they were made
        self._fits = 0

    def starts(self, history: StudyState, remaining: Remaining | None = None) -> list[StartEvent]:
        """The events that start the trials, after everything in `history`."""
        first, study_seed = len(history.trials), self._ledger.declaration.seed
        enqueued = self._from_queue(history) if history.queue else {}
        proposals = self._propose(history, list(enqueued.values()), remaining)
        now = time()
        return [
            StartEvent(
                now, number, dict(point), history.seed_for(study_seed, number),
                "proposed" if ticket is None else "enqueued", self._lease, ticket,
            )
            for number, (ticket, point) in enumerate([*enqueued.items(), *((None, each) for each in proposals)], first)
        ]  # fmt: skip

    def _from_queue(self, history: StudyState) -> dict[int, Point]:
        """Whole points by ticket. Those that `fixed` contradicts, or today's space excludes, go on waiting."""
        taken: dict[int, Point] = {}
        for ticket, wish in history.queue.items():
            if len(taken) == self._count:
                break
            fixed = self._fixed_beside(list(taken.values()))
            if all(wish.get(name, value) == value for name, value in fixed.items()):
                try:
                    taken[ticket] = complete(self._ledger, {**wish, **fixed}, list(taken.values()))
                except LeadlineError:
                    continue
        return taken

    def _fixed_beside(self, enqueued: list[Point]) -> Point:
        """An enqueued point settles the values that the batch shares."""
        return {**{name: point[name] for point in enqueued for name in self._shared if name in point}, **self._fixed}

    def _propose(self, history: StudyState, beside: list[Point], remaining: Remaining | None) -> Sequence[Point]:
        count = self._count - len(beside)
        if count == 0:
            return []
        newcomers = history.trials[self._known :] if self._proposals else []
        clash = any(trial.point in self._proposals for trial in newcomers)
        if len(self._proposals) != count or clash or (newcomers and (self._fits < 2 or beside)):
            self._proposals = propose(self._ledger, count, self._fixed_beside(beside), beside, remaining, self._shared)
            self._fits += 1
        self._known = len(history.trials)
        return self._proposals


def retry_event(history: StudyState, old: Trial, lease: str) -> StartEvent:
    """Starts another attempt at an interrupted trial, with its seed, folder, curve and notes."""
    number = len(history.trials)
    return StartEvent(time(), number, dict(old.point), old.seed, old.origin, lease, retry_of=old.number, resumes=True)


def propose(
    ledger: Ledger,
    count: int,
    fixed: Point,
    beside: list[Point],
    remaining: Remaining | None = None,
    shared: Sequence[str] = (),
) -> Sequence[Point]:
    """The search's next points, given that the points `beside` are about to start too."""
    declaration = ledger.declaration
    if isinstance(declaration.candidates, int):
        raise InvalidValue(
            "This study chooses from a table of candidates that was too large to store. To get new trials, open it"
            " with Study(space, storage=..., candidates=...), not with Study.load."
        )
    if not beside:
        return ledger.consult(lambda search: search.propose(count, fixed or None, remaining, shared))
    trials = ledger.history.trials
    # The study's own search must not see trials that may never start.
    search = declaration.new_search(ledger.history.earlier.values())
    search.observe([*trials, *(Trial(n, each, each, origin="enqueued") for n, each in enumerate(beside, len(trials)))])
    with numpy_defaults():
        return search.propose(count, fixed or None, remaining, shared)


def enqueue(ledger: Ledger, params: object) -> None:
    def decide(history: StudyState) -> Entry:
        wish = checked_wish(history.space, params)
        complete(ledger, wish, [])  # refuses a part that no allowed point has
        return (EnqueueEvent(time(), wish),)

    ledger.commit(decide)


def checked_shared(space: Space, shared: Iterable[str] | str | None) -> list[str]:
    """The names of the parameters of which a batch has one value."""
    names = list(shared) if isinstance(shared, Iterable) and not isinstance(shared, str) else [shared] if shared else []
    for name in names:
        if not isinstance(name, str) or name not in space.parameters:
            raise InvalidValue(f"shared= names no parameter: {name!r}.{near_match(name, space.parameters)}")
    return names


def checked_wish(space: Space, params: object) -> dict[str, Any]:
    """Some or all of a point that may be proposed."""
    wish = space.check(params, partial=True)
    space.require_inside(wish)
    return wish


def complete(ledger: Ledger, wish: Mapping[str, Any], beside: list[Point]) -> Point:
    """An enqueued point, with the parameters that it leaves out chosen by the search."""
    space = ledger.declaration.space
    wish = checked_wish(space, wish)
    try:
        return space.check(wish)
    except LeadlineError:
        pass
    try:
        return propose(ledger, 1, wish, beside)[0]
    except SpaceExhausted:  # an enqueued point may be a repeat
        for point in [*beside, *(trial.point for trial in ledger.history.trials if not trial.outside)]:
            if wish.items() <= point.items():
                return point
        raise
