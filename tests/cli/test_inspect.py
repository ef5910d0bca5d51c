import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.datasets import synthetic_city


@pytest.fixture(scope="module")
def export():
    return synthetic_city(400, days=90, unlocated=0.1).table.to_csv(index=False)


@pytest.fixture
def crimes(export, tmp_path):
    (tmp_path / "crimes.csv").write_text(export)
    return tmp_path / "crimes.csv"


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text(), parse_constant=pytest.fail)


def test_the_clean_table_reads_back_the_same(cli, crimes, tmp_path):
    done = cli("inspect", crimes, "--since", "2022-02", "--out", tmp_path / "out")
    expected = read_incidents(crimes).between("2022-02")
    assert (done.status, done.err) == (0, "")
    assert f"{len(expected)} rows" in done.out
    assert metrics(tmp_path / "out")["without_place"] == (~expected.located).sum() > 0
    pd.testing.assert_frame_equal(
        read_incidents(tmp_path / "out" / "incidents.parquet").table, expected.table
    )


def test_the_input_folder_can_hold_the_output_twice_over(cli, crimes, export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert cli("inspect", ".", "--out", ".").status == 0
        assert metrics(tmp_path)["rows"] == 400
    assert crimes.read_text() == export
    done = cli("inspect", "incidents.parquet", "--out", ".")
    assert done.status == 2
    assert "incidents.parquet is an input" in done.err


def test_overlapping_and_cut_files_are_the_first_warnings(cli, crimes, export, tmp_path):
    (tmp_path / "again.csv").write_text(export[: export.rindex("\n", 0, 20_000)] + '\n"2022-')
    assert cli("inspect", tmp_path, "--out", tmp_path / "out").status == 2
    assert not (tmp_path / "out").exists()
    cli("inspect", tmp_path, "--allow-cut", "--out", tmp_path / "out")
    cut, overlap, *_ = metrics(tmp_path / "out")["warnings"]
    assert "cut short" in cut
    assert "counted twice" in overlap


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_disk_that_fills_leaves_the_earlier_output(cli, crimes, tmp_path):
    import resource

    cli("inspect", crimes, "--until", "2022-01", "--out", tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        done = cli("inspect", crimes, "--out", tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert done.status == 2
    assert done.err.startswith(f"Error: Could not write to {tmp_path / 'out'}")
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_vancouvers_hidden_violence_stands_out(cli, data, tmp_path):
    done = cli("inspect", data / "vancouver" / "crimes", "--out", tmp_path)
    found = metrics(tmp_path)
    assert (found["rows"], found["without_place"], found["missing_months"]) == (103_918, 11_452 + 717, [])
    assert [row["type"] for row in found["types"] if row["hidden"]] == [
        "Offence Against a Person",
        "Homicide",
    ]
    assert found["association"]["type"]["hour"] < 0.2  # The withheld hours would make it 0.33.
    assert "every row of Offence Against a Person and Homicide" in done.out


def test_a_workbook_without_coordinates_is_counted_by_offence(cli, data, tmp_path):
    done = cli("inspect", data / "portals" / "houston-2018-06.xlsx", "--out", tmp_path)
    assert "22,237 offences" in done.out
    assert "no map" in done.out
    assert metrics(tmp_path)["districts"][0]["offences"] > 0


def test_it_imports_neither_scikit_learn_nor_scipy_stats(tmp_path):
    synthetic_city(500).table.to_csv(tmp_path / "city.csv", index=False)
    script = (
        "import atexit, sys; from fastcrime.cli.main import main;"
        "atexit.register(lambda: print({'sklearn', 'scipy.stats'} & set(sys.modules))); main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "inspect", tmp_path / "city.csv", "--out", tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("set()\n")
