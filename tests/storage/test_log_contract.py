"""What every log promises, in memory, in SQLite and in PostgreSQL."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.errors import InvalidValue, StorageError
from leadline.storage import events, open_log, sql, study_names
from leadline.storage.events import Enqueue, Result


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def log(request, tmp_path):
    if request.param == "postgres":
        return open_log(request.getfixturevalue("postgres_url"), "a", "create")
    return open_log(tmp_path / "runs.db" if request.param == "sqlite" else None, "a", "create")


def entry(*values):
    return [Enqueue(0.0, {"x": value}) for value in values]


def test_entries_come_back_whole_and_in_order_from_any_offset(log, monkeypatch):
    monkeypatch.setattr(sql, "PAGE", 3)
    assert log.read(0) == []
    entries = [entry(*range(size)) for size in range(1, 7)]
    assert all(log.append(offset, each) for offset, each in enumerate(entries))
    for offset in range(8):
        assert log.read(offset) == entries[offset:]


def test_an_append_at_any_other_offset_than_the_end_stores_nothing(log):
    assert not log.append(1, entry("ahead"))
    assert log.append(0, entry("first"))
    assert not log.append(0, entry("first"))
    assert not log.append(0, entry("behind"))
    assert not log.append(2, entry("ahead"))
    assert log.read(0) == [entry("first")]


def test_values_keep_their_type_and_every_bit(log):
    values = [1, 1.0, True, "1", None, 0.1 + 0.2, 1e-300, 5e-324, 1e22, -0.0, 2**70, "é\0'%s?"]
    log.append(0, [*entry(*values), Result(0.0, 0, {"a": 0.1 + 0.2, "A": 1e-300})])
    *points, result = log.read(0)[0]
    assert repr([event.point["x"] for event in points]) == repr(values)
    assert result.metrics == {"a": 0.1 + 0.2, "A": 1e-300}


@settings(derandomize=True, database=None, deadline=None)
@given(st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text())
def test_any_plain_value_survives_json(value):
    assert repr(events.decode(events.encode(entry(value)))) == repr(entry(value))


def test_text_that_is_no_unicode_is_refused():
    with pytest.raises(InvalidValue, match="not valid Unicode"):
        events.encode(entry("\udc80"))


def test_a_lease_is_live_from_its_first_renewal_to_its_release(log):
    for lease in ("one", "two", "one"):
        log.renew(lease)
    assert set(log.live_leases()) == {"one", "two"}
    log.release("one")
    assert set(log.live_leases()) == {"two"}
    log.release("two")
    assert not log.live_leases()
    assert log.read(0) == []


def test_a_closed_log_connects_again(log):
    log.append(0, entry(1))
    log.close()
    assert log.append(1, entry(2))


def test_a_pickled_log_has_the_same_entries(log, monkeypatch, request):
    if str(log.location).startswith("postgresql"):
        monkeypatch.setenv("PGPASSWORD", request.getfixturevalue("postgres_server").password)
    log.append(0, entry(1))
    assert pickle.loads(pickle.dumps(log)).read(0) == [entry(1)]


def test_of_writers_that_race_for_an_offset_exactly_one_wins(storage):
    def race(writer):
        log = open_log(storage, "a", "create")
        return [offset for offset in range(15) if log.append(offset, entry(writer))]

    with ThreadPoolExecutor(6) as pool:
        wins = list(pool.map(race, range(6)))
    winners = {offset: writer for writer, offsets in enumerate(wins) for offset in offsets}
    assert sum(map(len, wins)) == 15
    assert open_log(storage, "a", "read").read(0) == [entry(winners[offset]) for offset in range(15)]


def test_studies_in_one_storage_are_apart(storage):
    names = ["A", "a", "it's; DROP TABLE leadline_log --", "../up"]
    for name in names:
        assert open_log(storage, name, "create").append(0, entry(name))
    assert study_names(storage) == sorted(names)
    logs = [open_log(storage, name, "write") for name in names]
    assert [log.read(0) for log in logs] == [[entry(name)] for name in names]
    assert len({log.folder.resolve().parent for log in logs}) == 1


def test_a_read_only_log_follows_others_and_refuses_to_write(storage):
    writer = open_log(storage, None, "create")
    writer.append(0, entry(1))
    reader = open_log(storage, None, "read")
    writer.append(1, entry(2))
    assert reader.read(1) == [entry(2)]
    with pytest.raises(StorageError, match="read-only"):
        reader.append(2, entry(3))
    with pytest.raises(StorageError, match="read-only"):
        reader.renew("lease")
