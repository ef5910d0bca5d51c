import pandas as pd
import pytest

from fastcrime.datasets import synthetic_city
from tests.reference.streets import lattice

PLAIN = "date,type,lat,lon\n2024-03-25,theft,41.9,-87.6\n"


@pytest.mark.parametrize(
    ("text", "options", "shown"),
    [
        (PLAIN + "2024-03-26,th", [], "with --allow-cut."),
        ("date,type\n03/04/2024,theft\n", [], "Pass --day-first or --month-first."),
        ("date,type\n25/04/2024,theft\n", ["--month-first"], "--month-first does not fit"),
        ("date,type\nspring,theft\n", [], "with --column time=NAME, or pass --column time= to read"),
        (
            "date,x,y\n2024-03-25,491511,5458000\n",
            [],
            "with --crs, such as EPSG:26910; or pass --column point= to",
        ),
        (PLAIN, ["--column", "time=when"], "--column: there is no column 'when'"),
        (PLAIN, ["--column", "latitude=lat"], "--column longitude=NAME --column latitude=NAME."),
        (PLAIN, ["--time-zone", "Mars"], "--time-zone Mars is not known"),
        ("date,type\n2024-03-25 10:15,theft\n", ["--utc"], "or pass --local-time if the times are local."),
    ],
)
def test_the_reader_s_errors_name_flags(cli, tmp_path, text, options, shown):
    (tmp_path / "crimes.csv").write_text(text)
    assert shown in cli("inspect", tmp_path / "crimes.csv", "--out", tmp_path / "out", *options).err


def test_the_streets_projection_is_named_by_its_own_flag(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crimes.csv").write_text(PLAIN)
    lattice(3).to_file("streets.gpkg")
    done = cli("streets", "crimes.csv", "--streets", "streets.gpkg", "--streets-crs", "UTM")
    assert "--streets-crs UTM is not a known projection" in done.err


def test_a_likely_page_and_an_unread_sheet_head_the_summary(cli, tmp_path):
    table = synthetic_city(1_000).table
    table.to_csv(tmp_path / "page.csv", index=False)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        table[:200].to_excel(book, sheet_name="May", index=False)
        table[200:300].rename(columns="Old {}".format).to_excel(book, sheet_name="June", index=False)
    for name, said in (("page.csv", "has exactly 1,000 rows"), ("book.xlsx", "[June], with 100 row(s)")):
        out = cli("inspect", tmp_path / name, "--out", tmp_path / "out").out
        assert out.startswith(f"Warning: {name} {said}")
        assert out.count(said) == 1
