import errno
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from fastcrime.cli.output import Output
from fastcrime.errors import InputError
from fastcrime.io.files.sources import OUTPUT_RECORD


def write(folder, files, command="inspect", inputs=(), then=None):
    output = Output(folder, command)
    output.protect(*inputs)
    with output:
        for name, text in files.items():
            output.path(name).write_text(text)
        if then:
            raise then
    return output


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != OUTPUT_RECORD}


OLD = {"report.html": "old report", "metrics.json": "old metrics", "a.csv": "old table"}
NEW = {"report.html": "new report", "metrics.json": "new metrics", "b.csv": "new table"}


def test_a_second_run_replaces_the_first_and_leaves_the_users_files(tmp_path):
    write(tmp_path, OLD)
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"notes.txt": "mine"}


def test_another_commands_tables_stay(tmp_path):
    write(tmp_path, OLD, "classify")
    write(tmp_path, NEW, "predict")
    assert contents(tmp_path) == OLD | NEW
    write(tmp_path, OLD, "classify")
    assert contents(tmp_path) == NEW | OLD


def test_a_users_file_of_the_same_name_is_kept_and_named(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    (tmp_path / "report.kept-1.html").write_text("mine too")
    output = write(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"report.kept-1.html": "mine too", "report.kept-2.html": "mine"}
    assert "report.kept-2.html" in output.summary()


def test_an_output_that_the_user_edited_is_theirs(tmp_path):
    write(tmp_path, OLD)
    (tmp_path / "a.csv").write_text("edited")
    (tmp_path / "metrics.json").write_text("edited")
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"a.csv": "edited", "metrics.kept-1.json": "edited"}


@pytest.mark.parametrize("record", ["{", "[]", '{"a.csv": 1}', "7"])
def test_a_damaged_record_loses_nothing(tmp_path, record):
    write(tmp_path, OLD)
    (tmp_path / OUTPUT_RECORD).write_text(record)
    write(tmp_path, NEW)
    assert sorted(contents(tmp_path).values()) == sorted([*OLD.values(), *NEW.values()])


def test_an_input_is_neither_overwritten_nor_cleared_away(tmp_path):
    write(tmp_path / "out", OLD)
    link = tmp_path / "link.csv"
    link.symlink_to(tmp_path / "out" / "a.csv")
    with pytest.raises(InputError, match=r"a\.csv is an input"):
        write(tmp_path / "out", OLD, inputs=[link])
    write(tmp_path / "out", NEW, inputs=[link])
    assert link.read_text() == "old table"


@pytest.mark.parametrize("error", [KeyboardInterrupt(), ValueError()])
def test_a_failed_command_changes_nothing(tmp_path, error):
    with pytest.raises(type(error)):
        write(tmp_path / "deep" / "out", NEW, then=error)
    assert not list(tmp_path.iterdir())
    write(tmp_path, OLD)
    with pytest.raises(type(error)):
        write(tmp_path, NEW, then=error)
    assert contents(tmp_path) == OLD


def test_a_full_disk_is_explained(tmp_path):
    write(tmp_path, OLD)
    with pytest.raises(InputError, match=r"No space left.*unchanged"):
        write(tmp_path, NEW, then=OSError(errno.ENOSPC, "No space left on device"))
    assert contents(tmp_path) == OLD


@pytest.fixture(params=["links", "no hard links", "no links"])
def disk(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param != "links":
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    if request.param == "no links":
        monkeypatch.setattr(Path, "symlink_to", refuse)
    return request.param


def earlier_output(folder):
    """A run beside two files of the user's, one of them in the next run's way."""
    write(folder, OLD)
    (folder / "notes.txt").write_text("my notes")
    (folder / "b.csv").write_text("mine")
    return OLD | {"notes.txt": "my notes", "b.csv": "mine"}


AFTER = NEW | {"notes.txt": "my notes", "b.kept-1.csv": "mine"}


def at_step(step, accident, monkeypatch):
    """Let `accident` happen just before the `step`-th change to a folder."""
    steps = count()

    def watched(change):
        def call(*arguments, **options):
            if next(steps) == step:
                accident()
            return change(*arguments, **options)

        return call

    for name in ("mkdir", "rename", "replace", "link", "symlink", "unlink", "rmdir", "fsync"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    return lambda: next(steps) > step


def next_run_fails(folder):
    with pytest.raises(ZeroDivisionError):
        write(folder, NEW, then=ZeroDivisionError())
    assert not any(path.is_symlink() for path in folder.iterdir())


def visible(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.suffix and path.exists()}


def test_a_disk_that_fails_at_any_step_leaves_one_run(tmp_path, disk):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    outcomes = set()
    for step in count():
        before, message = earlier_output(folder := tmp_path / str(step)), "done"
        with pytest.MonkeyPatch.context() as patch:
            reached = at_step(step, full, patch)
            try:
                write(folder, NEW)
            except InputError as error:
                message = re.search(r"No space left.*(unchanged|run again)", str(error))[1]
        outcomes.add(message)
        if message == "run again":
            next_run_fails(folder)
        found = visible(folder)
        del found[OUTPUT_RECORD]
        assert found == (before if message == "unchanged" else AFTER)
        if not reached():
            break
    assert outcomes == {"unchanged", "run again", "done"}


def killed_at(step, folder):
    if not (child := os.fork()):
        try:
            at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL), pytest.MonkeyPatch())
            write(folder, NEW)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("disk", ["links", "no links"], indirect=True)
def test_a_command_killed_at_any_step_leaves_one_run(tmp_path, disk):
    def ours(folder):
        found = visible(folder)
        assert found.pop("notes.txt") == "my notes"
        assert found.pop("b.kept-1.csv" if "b.kept-1.csv" in found else "b.csv") == "mine"
        return found.pop(OUTPUT_RECORD, None), found

    runs = []
    for step in count():
        earlier_output(folder := tmp_path / str(step))
        if not killed_at(step, folder):
            break
        _, shown = ours(folder)
        next_run_fails(folder)
        record, run = ours(folder)
        assert run in (OLD, NEW)
        assert json.loads(record).keys() == run.keys()
        assert shown == run if disk == "links" else shown.items() <= run.items()
        runs.append(run)
    assert (runs[0], runs[-1]) == (OLD, NEW)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_what_the_user_does_after_a_kill_is_kept(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    with monkeypatch.context() as patch:
        patch.setattr("fastcrime.cli.output.settle", lambda *_: None)
        write(tmp_path, NEW)
    (tmp_path / "b.csv").write_text("edited through the link")
    (tmp_path / "report.html").unlink()
    (tmp_path / "report.html").write_text("saved over the link")
    write(tmp_path, OLD)
    theirs = {"b.csv": "edited through the link", "report.kept-1.html": "saved over the link"}
    assert contents(tmp_path) == OLD | theirs


@pytest.mark.skipif(os.name != "posix", reason="needs locks")
def test_commands_that_share_a_folder_take_turns(tmp_path):
    runs = [{"report.html": name, "metrics.json": name, f"{name}.csv": name} for name in "abcdefgh"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: write(tmp_path, run), runs))
    assert contents(tmp_path) in runs


def test_another_command_makes_the_folder_at_the_last_moment(tmp_path, monkeypatch):
    rename = Path.rename

    def overtaken(*paths):
        monkeypatch.undo()
        write(tmp_path / "out", OLD)
        return rename(*paths)

    monkeypatch.setattr(Path, "rename", overtaken)
    write(tmp_path / "out", NEW)
    assert contents(tmp_path / "out") == NEW


def test_a_folder_that_stays_locked_is_refused_before_the_work(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr("fastcrime.cli.switch._LONGEST_WAIT_S", 0.02)
    fcntl.flock(handle := os.open(tmp_path, os.O_RDONLY), fcntl.LOCK_EX)
    with pytest.raises(InputError, match=r"keeps --out .* locked"):
        Output(tmp_path, "inspect").__enter__()
    os.close(handle)


@pytest.mark.parametrize("name", ["file", "file/below", "x" * 300, "taken"])
def test_an_unusable_folder_is_refused_before_the_work(tmp_path, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "taken" / "report.html").mkdir(parents=True)
    with pytest.raises(InputError, match="--out"):
        Output(tmp_path / name, "inspect").__enter__()


def test_the_summary_holds_no_control_codes(tmp_path):
    output = write(tmp_path, NEW)
    output.say("theft\x1b[2J\rarson")
    assert output.summary().startswith("theft [2J arson\n")


DYING = """
import os, sys, types
from fastcrime.cli.main import main
from fastcrime.cli.output import Output

def command(out: Output):
    out.path("report.html").write_text("half")
    os.kill(os.getpid(), int(sys.argv[2]))

sys.modules["fastcrime.cli.inspect"] = types.SimpleNamespace(command=command)
main(["inspect", "--out", sys.argv[1]])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_killed_command_leaves_the_earlier_output_whole(tmp_path, name, status):
    write(tmp_path, OLD)
    done = subprocess.run(
        [sys.executable, "-c", DYING, tmp_path, str(int(getattr(signal, name)))],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs inherit "ignore".
    )
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    left = [path for path in tmp_path.iterdir() if path.is_dir()]
    assert len(left) == (name == "SIGKILL")
    assert {name: (tmp_path / name).read_text() for name in OLD} == OLD
    for folder in left:
        os.utime(folder, (0, 0))
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW
