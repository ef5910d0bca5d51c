import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fastcrime.cli.output import Output
from fastcrime.errors import InputError
from fastcrime.io.sources import OUTPUT_RECORD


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


@pytest.mark.parametrize("failing", range(6))
def test_a_rename_that_fails_puts_everything_back(tmp_path, monkeypatch, failing):
    write(tmp_path, OLD)
    (tmp_path / "b.csv").write_text("mine")
    replace, calls = Path.replace, iter(range(99))

    def locked(source, destination):
        if next(calls) == failing:
            raise PermissionError(errno.EACCES, "The file is open in another program")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match="open in another program"):
        write(tmp_path, NEW)
    assert contents(tmp_path) == OLD | {"b.csv": "mine"}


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
