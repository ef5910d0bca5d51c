import errno
import json
import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from fastcrime.classify import classify
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.io import read_incidents, write_incidents
from fastcrime.io.files.sources import OUTPUT_RECORD
from fastcrime.report import Page
from fastcrime.report.folder import check_folder, save_files

OLD = {"metrics.json": "old metrics", "a.csv": "old table", "report.html": "old report"}
NEW = {"metrics.json": "new metrics", "b.csv": "new table", "report.html": "new report"}
FULL = OSError(errno.ENOSPC, "No space left on device")


def write(folder, files, command="inspect", inputs=()):
    def writer(text):
        def to(path):
            path.write_text("begun")
            if isinstance(text, BaseException):
                raise text
            path.write_text(text)

        return to

    return save_files(folder, {name: writer(text) for name, text in files.items()}, command, inputs)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != OUTPUT_RECORD}


def test_a_second_run_replaces_the_first_and_leaves_the_users_files(tmp_path):
    write(tmp_path, OLD)
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"notes.txt": "mine"}


def test_another_commands_report_is_set_aside_and_stays(tmp_path):
    write(tmp_path, OLD, "classify")
    saved = write(tmp_path, NEW, "predict")
    kept = {"report.kept-1.html": "old report", "metrics.kept-1.json": "old metrics"}
    assert contents(tmp_path) == OLD | NEW | kept
    assert "report.kept-1.html" in repr(saved)
    write(tmp_path, NEW, "predict")
    write(tmp_path, OLD, "classify")
    assert contents(tmp_path).items() >= (kept | OLD | {"report.kept-2.html": "new report"}).items()


def test_output_that_was_set_aside_is_not_read_as_incidents(tmp_path):
    (tmp_path / "crimes.csv").write_text("date,type\n2024-03-25,theft\n")
    for command in ("classify", "predict"):
        write(tmp_path, {"a.csv": "date,type\n2024-03-26,arson\n", "report.html": ""}, command)
    assert len(read_incidents(tmp_path)) == 1


def test_a_users_file_of_the_same_name_is_kept_and_named(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    (tmp_path / "report.kept-1.html").write_text("mine too")
    assert write(tmp_path, NEW).set_aside == {"report.html": "report.kept-2.html"}
    assert contents(tmp_path) == NEW | {"report.kept-1.html": "mine too", "report.kept-2.html": "mine"}


def test_an_output_that_the_user_edited_is_theirs(tmp_path):
    write(tmp_path, OLD)
    for name in ("a.csv", "metrics.json"):
        (tmp_path / name).write_text("edited")
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"a.csv": "edited", "metrics.kept-1.json": "edited"}


@pytest.mark.parametrize("record", ["", "[1]", json.dumps({"a.csv": 1, "../x": {}})])
def test_a_damaged_record_loses_nothing(tmp_path, record):
    write(tmp_path, OLD)
    (tmp_path / OUTPUT_RECORD).write_text(record)
    write(tmp_path, NEW)
    assert sorted(contents(tmp_path).values()) == sorted([*OLD.values(), *NEW.values()])


def test_an_input_is_neither_overwritten_nor_cleared_away(tmp_path):
    write(out := tmp_path / "out", OLD)
    (link := tmp_path / "link.csv").symlink_to(out / "a.csv")
    with pytest.raises(InputError, match="is an input") as refusal:
        write(out, OLD, inputs=[link])
    assert (refusal.value.code, refusal.value.parameter) == ("overwrites_input", "folder")
    write(out, NEW, inputs=[link])
    assert contents(out) == NEW | {"a.csv": "old table"}


@pytest.mark.parametrize("name", NEW)
@pytest.mark.parametrize(("error", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (FULL, InputError)])
def test_a_failure_before_the_renames_changes_nothing(tmp_path, name, error, raised):
    write(tmp_path, OLD, "classify")
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(raised):
            write(folder, NEW | {name: error})
    assert contents(tmp_path) == OLD


def test_a_failure_at_any_rename_cuts_no_file_and_the_report_comes_last(tmp_path, monkeypatch):
    replace = Path.replace
    for failing in count():
        write(folder := tmp_path / str(failing), OLD)
        steps = count()

        def fail_once(path, target, steps=steps, failing=failing):
            if next(steps) == failing:
                raise FULL
            return replace(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", fail_once)
            try:
                write(folder, NEW)
            except InputError:
                assert contents(folder).items() <= OLD.items() | NEW.items()
                assert contents(folder)["report.html"] == "old report"
                continue
        assert (failing, contents(folder)) == (4, NEW)
        break


@pytest.mark.parametrize("name", ["file", "file/below", "x" * 300])
def test_an_unusable_folder_is_refused(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose another"):
        check_folder(tmp_path / name)


def test_an_unwritable_folder_is_refused_by_one_mkdir(tmp_path, monkeypatch):
    tried = []

    def refuse(path, *_):
        tried.append(path)
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(InputError, match="Permission denied"):
        check_folder(tmp_path / "out")
    assert len(tried) == 1


@pytest.mark.parametrize("kind", ["page", "incidents", "model"])
def test_a_single_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, kind):
    city = synthetic_city(300)
    save = {
        "page": lambda path: Page("A", "B").save(path),
        "incidents": lambda path: write_incidents(city, path),
        "model": lambda path: classify(city, models=["bayes"]).model.save(path),
    }[kind]
    (path := tmp_path / "file").write_text("earlier")
    path.chmod(0o600)

    def full(_):
        raise FULL

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            save(path)
    assert contents(tmp_path) == {"file": "earlier"}
    save(path)
    assert [*tmp_path.iterdir()] == [path]
    assert (path.stat().st_size > 100, path.stat().st_mode & 0o777) == (True, 0o600)


def test_a_page_is_not_saved_as_a_picture(tmp_path):
    with pytest.raises(InputError, match="is HTML"):
        Page("A", "B").save(tmp_path / "map.png")
    assert not contents(tmp_path)


STOPPED_WHILE_WRITING = """
import os, sys
from fastcrime.cli.main import main
from fastcrime.report import Page
Page.html = lambda page: os.kill(os.getpid(), int(sys.argv[1]))
main(["inspect", sys.argv[2], "--out", sys.argv[3]])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_killed_command_leaves_the_earlier_output_whole(tmp_path, name, status):
    (crimes := tmp_path / "crimes.csv").write_text("date,type\n2024-03-25,theft\n")
    write(out := tmp_path / "out", OLD)
    arguments = [sys.executable, "-c", STOPPED_WHILE_WRITING, str(int(getattr(signal, name))), crimes, out]
    assert subprocess.run(arguments, capture_output=True).returncode == status
    left = {path.name for path in out.glob(".fastcrime-writing-*")}
    assert bool(left) == (name == "SIGKILL")
    assert {path.name: path.read_text() for path in out.glob("[!.]*")} == OLD
