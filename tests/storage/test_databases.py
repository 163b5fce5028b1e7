"""Files and servers as they really are: foreign, newer, damaged, full, restarting, and behind a password."""

import os
import pickle
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import traceback
from contextlib import closing
from pathlib import Path

import pytest

import leadline as ll
from leadline.errors import StorageError
from leadline.storage import database
from leadline.storage.postgres import Postgres, split_secrets

SPACE = {"x": ll.Float(0, 1)}
HERE = Path(__file__).parent


def make(storage):
    return ll.Study(SPACE, storage=storage, surrogate="random")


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
    assert study.ask().params["lr"] == 0.05
    assert study.ask().origin == "proposed"


def test_the_one_file_holds_every_told_result_and_can_be_copied(path, tmp_path):
    study = make(path)
    study.tell(study.ask(), 1.0)
    assert os.listdir(tmp_path) == ["runs.db"]
    assert ll.Study.load(shutil.copy(path, tmp_path / "copy of #1?.db")).trials == study.trials


def test_commits_are_synced_even_where_the_servers_default_is_not_to(path, postgres_url):
    assert make(path)._ledger.log._database.run("SELECT * FROM pragma_synchronous").rows == [(3,)]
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
        ("UPDATE leadline_format SET version = 2", "newer format 2.*upgrade"),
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
    attempt = Postgres._attempt

    def cut_off(self, statement, values):
        reply = attempt(self, statement, values)
        if statement.startswith("INSERT"):
            monkeypatch.undo()
            attempt(self, "SELECT pg_terminate_backend(pg_backend_pid())", ())
        return reply

    monkeypatch.setattr(Postgres, "_attempt", cut_off)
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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_a_short_fault_run_loses_nothing(backend, request):
    if backend == "postgres":
        request.getfixturevalue("postgres_server")  # only to skip where there is none
    command = [sys.executable, HERE.parents[1] / "benchmarks" / "faults.py", "--kills=12", "--storage", backend]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"12 kills.* [1-9]\d* trials interrupted", done.stdout)
