"""Files and servers as they really are: foreign, newer, damaged, full, restarting, and behind a password."""

import os
import pickle
import shutil
import socket
import sqlite3
import threading
import time
import traceback
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

import leadline as ll
from leadline.errors import StorageError
from leadline.storage import database, patience
from leadline.storage.events import FORMAT
from leadline.storage.postgres import Postgres, split_secrets

SPACE = {"x": ll.Float(0, 1)}
HERE = Path(__file__).parent


def make(storage):
    return ll.Study(SPACE, storage=storage, surrogate="random")


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request, path):
    return str(path) if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.db"


def execute(storage, statement):
    if str(storage).endswith(".db"):
        connection = sqlite3.connect(storage, isolation_level=None)
    else:
        connection = pytest.importorskip("psycopg").connect(storage, autocommit=True)
    with closing(connection):
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


def assert_refused_and_untouched(path, match, openers=(make, ll.Study.load)):
    before = path.read_bytes()
    for opener in openers:
        with pytest.raises(StorageError, match=match):
            opener(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_a_study_stored_in_format_1_opens_and_goes_on(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((HERE / "format_1.sql").read_text())
    study = ll.Study.load(path)
    assert [trial.state for trial in study.trials] == [
        "complete", "failed", "stopped", "abandoned", "complete", "complete", "complete", "pending",
    ]  # fmt: skip
    first, failed, stopped, interrupted, retry, added, imported, _ = study.trials
    assert repr(first.params) == "{'lr': 0.001, 'layers': (8, 8), 'dropout': 0.1}"
    assert (first.metrics, first.standard_errors) == ({"loss": 0.1 + 0.2, "ms": 8}, {"loss": 0.01})
    assert (failed.reason, stopped.value, [step for step, _ in stopped.curve]) == ("out of memory", 0.9, [1, 2])
    assert (retry.params, retry.seconds, retry.worker) == (interrupted.params, 61.5, "node1:4242")
    assert (added.outside, added.origin, imported.metrics) == (True, "added", {"loss": 0.05, "ms": 30})
    assert (study.name, study.seed, study.best) == ("network", 7, first)
    assert execute(path, "SELECT max(version) FROM leadline_format") == [(1,)]
    assert study.ask().params["lr"] == 0.05
    assert execute(path, "SELECT max(version) FROM leadline_format") == [(FORMAT,)]
    assert study.ask().origin == "proposed"


def test_the_one_file_holds_every_told_result_and_can_be_copied(path, tmp_path):
    study = make(path)
    study.tell(study.ask(), 1.0)
    assert os.listdir(tmp_path) == ["runs.db"]
    assert ll.Study.load(shutil.copy(path, tmp_path / "copy of #1?.db")).trials == study.trials


def test_commits_are_synced_even_where_the_servers_default_is_not_to(path, postgres_url):
    assert make(path)._ledger.log._database._connection.execute("PRAGMA synchronous").fetchall() == [(3,)]
    execute(postgres_url, "ALTER USER CURRENT_USER SET synchronous_commit = off")
    assert Postgres(postgres_url, "read").run("SELECT current_setting('synchronous_commit')").rows == [("on",)]


def test_reading_changes_no_file(path):
    make(path).ask()
    before = path.read_bytes(), path.stat().st_mtime_ns
    for read_only in (False, True):
        assert len(ll.Study.load(path, read_only=read_only).to_dataframe()) == 1
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert os.listdir(path.parent) == ["runs.db"]


def test_load_never_creates_a_file(path):
    for opener in (ll.Study.load, ll.Study.names):
        with pytest.raises(StorageError, match="There is no file"):
            opener(path)
    assert not path.exists()


def test_a_relative_path_stays_put_when_the_working_folder_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with make("sqlite:///runs.db") as study:
        monkeypatch.chdir(HERE)
    study.ask()
    assert len(ll.Study.load(tmp_path / "runs.db").trials) == 1


def test_other_programs_tables_are_left_alone(storage):
    execute(storage, "CREATE TABLE trials (number INTEGER)")
    execute(storage, "INSERT INTO trials VALUES (42)")
    with pytest.raises(StorageError, match="holds no Leadline study"):
        ll.Study.load(storage)
    make(storage).ask()
    assert execute(storage, "SELECT * FROM trials") == [(42,)]


@pytest.mark.parametrize("content", [b"\n", b"x,y\n1,2\n", b"x,y\n" * 5000])
def test_a_file_that_is_no_study_is_refused_and_untouched(path, content):
    path.write_bytes(content)
    assert_refused_and_untouched(path, "no SQLite database")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"UPDATE leadline_format SET version = {FORMAT + 1}", f"newer format {FORMAT + 1}.*upgrade"),
        ("""UPDATE leadline_log SET events = '[{"event": "teleport"}]' WHERE entry = 1""", "cannot read"),
        ("UPDATE leadline_log SET events = '[{' WHERE entry = 1", "cannot read"),
        ("DELETE FROM leadline_log WHERE entry = 2", "missing"),
        ("UPDATE leadline_log SET events = replace(events, '\"trial\":0', '\"trial\":9')", "damaged at entry 1"),
    ],
)
def test_a_newer_or_damaged_study_is_refused_and_untouched(path, statement, message):
    study = make(path)
    for _ in range(2):
        study.tell(study.ask(), 1.0)
    execute(path, statement)
    assert_refused_and_untouched(path, message)


def test_a_truncated_file_is_refused_and_untouched(path):
    make(path).ask_batch(200)
    path.write_bytes(path.read_bytes()[:10_000])
    assert_refused_and_untouched(path, "Restore it")


def test_a_folder_or_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StorageError, match="is a folder"):
        make(tmp_path)
    with pytest.raises(StorageError, match="does not exist"):
        make(tmp_path / "nowhere" / "runs.db")


def test_a_log_that_has_been_rolled_back_is_not_written_to(storage):
    study = make(storage)
    study.ask()
    execute(storage, "DELETE FROM leadline_log WHERE entry = 1")
    with pytest.raises(StorageError, match="fewer entries"):
        study.ask()
    assert ll.Study.load(storage).trials == []


def test_a_full_disk_shows_the_result_and_the_study_still_opens(path):
    resource = pytest.importorskip("resource")
    study = make(path)
    trial = study.ask()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(StorageError, match=r"trial 0 was not stored.*0\.123456789.*space"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            study.tell(trial, 0.123456789)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ll.Study.load(path).trials == study.trials == [trial]
    assert study.tell(trial, 0.123456789) == ll.Study.load(path).best


def test_a_lock_that_never_ends_gives_an_error_that_shows_the_result(path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
    study = make(path)
    trial = study.ask()
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match=r"0\.75.*Another program"):
            study.tell(trial, 0.75)


@pytest.mark.parametrize(
    "url",
    [
        "sqlite:///my runs.db?timeout=30",
        "sqlite+pysqlite:///my%20runs.db?check_same_thread=false&timeout=5",
        "SQLITE:///my runs.db?",
    ],
)
def test_a_sqlalchemy_url_opens_the_file_that_it_means(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial = make("my runs.db").ask()
    assert make(url).trials == ll.Study.load(url).trials == [trial]
    assert os.listdir() == ["my runs.db"]


@pytest.mark.parametrize(
    "text",
    ["sqlite:///runs.db?mode=ro", "sqlite:///file:runs.db?uri=true", "runs.db?timeout=30", "file:runs.db", "sqlite:a"],
)
def test_options_that_would_be_ignored_are_refused_and_start_no_study(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ll.LeadlineError, match="storage"):
        make(text)
    assert os.listdir() == []


def test_results_in_a_file_named_after_a_whole_url_are_not_passed_over(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    make(path).ask()
    path.rename("runs.db?timeout=30")
    with pytest.raises(ll.LeadlineError, match="may hold your results"):
        make("sqlite:///runs.db?timeout=30")


def catch_in_mid_commit(path):
    """Leaves the file as a host without the writer's locks sees it: half written, with a journal beside it."""
    journal = Path(f"{path}-journal")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM leadline_log")
        writer.execute("CREATE TABLE spill AS SELECT zeroblob(500000)")
        files = {each: each.read_bytes() for each in (path, journal)}
    for each, content in files.items():
        each.write_bytes(content)
    return files


def test_a_read_only_study_shows_the_last_commit_and_rolls_nothing_back(path):
    trials = make(path).ask_batch(3)
    files = catch_in_mid_commit(path)
    view = ll.Study.load(path, read_only=True)
    assert (view.trials, ll.Study.names(path)) == (trials, ["default"])
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == files

    study = ll.Study.load(path)
    assert os.listdir(path.parent) == ["runs.db"]
    assert [*trials, study.ask()] == view.trials


def test_opening_a_study_that_another_host_is_writing_rolls_nothing_back(path):
    trials = make(path).ask_batch(3)
    execute(path, f"INSERT INTO leadline_leases VALUES ('a', 'default', 'node17', '', 1, {time.time()})")
    files = catch_in_mid_commit(path)
    assert ll.Study.load(path).trials == trials
    with pytest.raises(StorageError, match=r"node17.*runs/"):
        make(path)
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == files


@contextmanager
def on_host(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: name)
        yield


def test_two_hosts_cannot_ask_and_tell_on_one_file_at_once_but_can_in_turn(path):
    here = make(path)
    with on_host("node17"):
        trial = make(path).ask()
    stored = path.read_bytes()
    for write in (here.ask, lambda: here.add({"x": 0}, 1.0), lambda: here.optimize(lambda _: 0, n_calls=2)):
        with pytest.raises(ll.LeadlineError, match=r"ask and tell on the host 'node17'.*runs/.*PostgreSQL"):
            write()
    with pytest.raises(StorageError, match=r"0\.75"):
        here.tell(trial, 0.75)
    assert (ll.Study.load(path).trials, path.read_bytes()) == ([trial], stored)

    execute(path, "UPDATE leadline_leases SET renewed = renewed - 31")
    assert here.tell(trial, 0.75).value == 0.75
    with on_host("node17"), pytest.raises(StorageError, match="in use by ask and tell"):
        make(path).ask()


@pytest.mark.parametrize("carry", [shutil.copy, shutil.move])
@pytest.mark.parametrize("to", ["other.db", "laptop/runs.db"])
def test_a_file_that_is_copied_or_moved_is_free_of_the_hosts_that_use_it(path, carry, to):
    (path.parent / "laptop").mkdir()
    with on_host("node17"):
        study = make(path)
        trial = study.ask()
        study._ledger.log.renew("a run")
    assert make(carry(path, path.parent / to)).tell(trial, 1.0).value == 1


def test_another_host_goes_on_at_once_after_a_declaration_or_a_run(path):
    with on_host("login"):
        make(path).enqueue({"x": 0.5})
    with on_host("node17"):
        study = make(path)
        study.add({"x": 0}, 1.0)
        study.optimize(lambda params: params["x"], n_calls=2)
    assert make(path).ask().number == 3


def test_a_run_that_ends_on_a_lock_waits_for_it_only_once(path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.6)
    pauses = []
    monkeypatch.setattr(patience, "sleep", pauses.append)
    with closing(sqlite3.connect(path)) as other, pytest.raises(ll.LeadlineError, match=r"0\.75"):
        make(path).optimize(lambda _: other.execute("BEGIN IMMEDIATE") and 0.75, n_calls=2)
    assert len(pauses) <= 1  # each attempt takes half a second


@contextmanager
def table_locked(url):
    with pytest.importorskip("psycopg").connect(url) as other:
        other.execute("LOCK TABLE leadline_log")
        yield


@contextmanager
def server_read_only(server):
    execute(server.url(), "ALTER SYSTEM SET default_transaction_read_only = on")
    execute(server.url(), "SELECT pg_reload_conf(), pg_sleep(0.1)")
    try:
        yield
    finally:
        execute(server.url(), "ALTER SYSTEM RESET default_transaction_read_only")
        execute(server.url(), "SELECT pg_reload_conf(), pg_sleep(0.1)")


@contextmanager
def no_free_connection(server, url):
    [(user,)] = execute(url, "SELECT current_user")
    execute(server.url(), f"ALTER USER {user} CONNECTION LIMIT 0")
    yield
    execute(server.url(), f"ALTER USER {user} CONNECTION LIMIT -1")


@pytest.mark.parametrize("trouble", ["lock", "statement timeout", "read-only", "too many clients"])
def test_a_server_that_refuses_for_a_moment_is_waited_for(trouble, postgres_server, postgres_url, monkeypatch):
    if trouble == "statement timeout":
        postgres_url += "?options=-c%20statement_timeout%3D500"
    study = make(postgres_url)
    trial = study.ask()
    with ExitStack() as moment:
        if trouble == "read-only":
            moment.enter_context(server_read_only(postgres_server))
        elif trouble == "too many clients":
            moment.enter_context(no_free_connection(postgres_server, postgres_url))
        else:
            moment.enter_context(table_locked(postgres_url))
        pauses = []
        monkeypatch.setattr(patience, "sleep", lambda seconds: (pauses.append(seconds), moment.close()))
        told = (make(postgres_url) if trouble == "too many clients" else study).tell(trial, 0.75)
    assert pauses
    assert ll.Study.load(postgres_url).trials == [told]


def test_a_table_lock_that_never_ends_gives_an_error_that_shows_the_result(postgres_url, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
    study = make(postgres_url)
    trial = study.ask()
    with table_locked(postgres_url), pytest.raises(StorageError, match=r"0\.75.*lock"):
        study.tell(trial, 0.75)


def test_a_read_only_view_soon_reports_a_server_that_is_down_and_then_goes_on(
    postgres_server, postgres_url, monkeypatch
):
    monkeypatch.setitem(database.READER_PATIENCE_SECONDS, "lost", 0)
    trial = make(postgres_url).ask()
    view = ll.Study.load(postgres_url, read_only=True)
    postgres_server.crash()
    try:
        with pytest.raises(StorageError, match="Gave up"):
            view.trial(0)
    finally:
        postgres_server.start()
    assert view.trials == [trial]


def test_a_tell_waits_for_a_restarting_server_and_is_stored_once(postgres_server, postgres_url):
    study = make(postgres_url)
    trial = study.ask()
    postgres_server.crash()
    restart = threading.Timer(0.1, postgres_server.start)
    restart.start()
    told = study.tell(trial, 1.0)
    restart.join()
    assert ll.Study.load(postgres_url).trials == [told]
    assert execute(postgres_url, "SELECT count(*) FROM leadline_log") == [(3,)]


def test_a_commit_whose_receipt_is_lost_is_not_made_twice(postgres_url, monkeypatch):
    study = make(postgres_url)
    attempt = Postgres._execute

    def cut_off(self, statement, values):
        reply = attempt(self, statement, values)
        if statement.startswith("INSERT INTO leadline_log"):
            monkeypatch.undo()
            attempt(self, "SELECT pg_terminate_backend(pg_backend_pid())", ())
        return reply

    monkeypatch.setattr(Postgres, "_execute", cut_off)
    assert [study.ask()] == ll.Study.load(postgres_url).trials


def test_a_study_shows_its_password_nowhere(postgres_server, postgres_url):
    study = make(postgres_url.replace("postgresql", "postgresql+psycopg2"))
    result = study.optimize(lambda _: 1.0, n_calls=2)
    shown = [study, result, study.location, study.to_columns(), pickle.dumps(study), study._ledger.log.folder]
    shown += [execute(postgres_url, f"SELECT * FROM leadline_{table}") for table in ("log", "leases")]
    assert "127.0.0.1" in repr(study)
    assert postgres_server.password not in repr(shown)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://leadline:hunter2@{server}/postgres",
        "postgresql://leadline:a@b/c?d#%zz:hunter2@{server}/postgres",
        "postgres://leadline@{server}/postgres?password=a@hunter2&sslmode=disable",
        "postgresql://leadline:hunter2@{server}/postgres?nonsense=1",
        "postgresql:/leadline:hunter2@{server}/postgres",
        "postgresql://leadline:a@127.0.0.1?hunter2=b@{server}/postgres",
        "postgresql://leadline:hunter2/postgres",
        "postgresql//leadline:hunter2@{server}/postgres",
        "mysql://leadline:hunter2@{server}/postgres",
        "leadline:hunter2@{server}/postgres",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_error_shows_a_password(postgres_server, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for opener in (make, ll.Study.load):
        with pytest.raises(ll.LeadlineError) as caught:
            opener(form.format(server=f"127.0.0.1:{postgres_server.port}"))
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("me:p%40ss@db:5432/x", "me@db:5432/x", "p@ss"),
        ("me:p@s/s?#@db/x?sslmode=require", "me@db/x?sslmode=require", "p@s/s?#"),
        ("me:p@ss?x=1@db/x", "me@db/x", "p@ss?x=1"),
        ("me:pw@db:1,db:2/x", "me@db:1,db:2/x", "pw"),
        ("me@corp:pw@db/x", "me%40corp@db/x", "pw"),
        ("db:5432/x?password=p@s&s&user=me@corp", "db:5432/x?user=me@corp", "p@s&s"),
        ("me:pw@db/x?application_name=a@b", "me@db/x?application_name=a@b", "pw"),
        ("me@db:5432/x", "me@db:5432/x", None),
        ("me@[::1]:5432/x", "me@[::1]:5432/x", None),
        ("/x?host=/run/postgresql", "/x?host=/run/postgresql", None),
    ],
)
def test_a_password_is_found_however_it_is_written(url, shown, password):
    location, secrets = split_secrets(f"postgresql://{url}")
    assert (location, secrets.get("password")) == (f"postgresql://{shown}", password)
