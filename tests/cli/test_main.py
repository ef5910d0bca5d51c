import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import pytest
import typer

from fastcrime import __version__
from fastcrime.cli.main import COMMANDS
from fastcrime.cli.options import Boundary, Source, first_day, last_day
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError, MissingDependencyError
from fastcrime.overview import overview


@pytest.fixture
def install(monkeypatch):
    def as_inspect(command):
        monkeypatch.setitem(sys.modules, "fastcrime.cli.inspect", SimpleNamespace(command=command))

    return as_inspect


def test_help_lists_the_commands_and_a_typo_gets_a_suggestion(cli):
    assert all(name in cli().out for name in COMMANDS)
    assert cli("--version").out == f"fastcrime {__version__}\n"
    typo = cli("inspekt")
    assert typo.status == 2
    assert "'inspect'" in typo.err


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_imports_no_heavy_library(name):
    arguments = [sys.executable, "-X", "importtime", "-m", "fastcrime", *name.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "rich", "sklearn", "bokeh", "pyarrow"}


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("No column [b]when[/b]."), "No column [b]when[/b]."),
        (MissingDependencyError("Install torch."), "Install torch."),
        (PermissionError(13, "Permission denied", "a.csv"), "a.csv: Permission denied."),
        (MemoryError(), "Out of memory."),
    ],
)
def test_a_mistake_is_one_line_and_status_2(cli, install, tmp_path, error, message):
    @install
    def command():
        raise error

    done = cli("inspect", "--out", tmp_path / "out")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert done.err.startswith(f"Error: {message}")


def test_a_fault_of_ours_keeps_its_traceback(cli, install, tmp_path):
    @install
    def command():
        raise KeyError("ours")

    with pytest.raises(KeyError):
        cli("inspect", "--out", tmp_path)


def test_a_file_option_is_protected_from_the_output(cli, install, tmp_path):
    def command(boundary: Boundary = None):
        return overview(synthetic_city(50))

    install(command)
    (tmp_path / "metrics.json").write_text("mine")
    done = cli("inspect", "--boundary", tmp_path / "metrics.json", "--out", tmp_path)
    assert (done.status, (tmp_path / "metrics.json").read_text()) == (2, "mine")


def test_reading_options_reach_the_reader(cli, install, monkeypatch, tmp_path):
    seen = []

    def read_incidents(files, **options):
        seen.append((files, options))
        return synthetic_city(500, start="2024-01-01", days=90)

    @install
    def command(source: Source):
        selection = source.select()
        seen.append(selection.incidents.last_day.date())
        return overview(selection)

    monkeypatch.setattr("fastcrime.io.read_incidents", read_incidents)
    options = (
        "--column Time=a=b --column count= --crs 2913 --month-first --time-zone UTC --local-time --allow-cut"
    )
    cli("inspect", "a.csv", "b*.csv", *options.split(), "--until", "2024-02", "--out", tmp_path)
    expected = {
        "columns": {"time": "a=b", "count": ""},
        "crs": "2913",
        "day_first": False,
        "time_zone": "UTC",
        "utc": False,
    }
    assert seen == [
        (["a.csv", "b*.csv"], expected | {"allow_cut": True, "merge_overlaps": False}),
        date(2024, 2, 29),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column time", "needs a role"),
        ("--column time=a --column time=b", "twice"),
        ("--since 2024 --until 2023", "is after --until"),
        ("--since soon", "not a date"),
    ],
)
def test_bad_options_are_refused_before_reading(cli, tmp_path, options, message):
    done = cli("inspect", "absent.csv", *options.split(), "--out", tmp_path)
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize(
    "text",
    ["2024-03-25", "2024/3/25", "20240325", "25.03.2024", "3/25/2024", "25 march 2024", "Mar 25, 2024"],
)
def test_a_day_however_it_is_spelled(text):
    assert first_day(text) == last_day(text) == date(2024, 3, 25)


def test_years_and_months_have_two_ends_and_nothing_is_guessed():
    assert (first_day("2024"), last_day("2024")) == (date(2024, 1, 1), date(2024, 12, 31))
    assert (first_day("Feb 2023"), last_day("2023-02")) == (date(2023, 2, 1), date(2023, 2, 28))
    with pytest.raises(typer.BadParameter, match="day first or month first"):
        first_day("03/04/2024")
    with pytest.raises(typer.BadParameter, match="not a date"):
        first_day("2023-02-29")
