"""Events are counted, and real crimes are never merged."""

import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents, select
from fastcrime.classify import classify
from fastcrime.datasets import synthetic_city
from fastcrime.hotspots import compare_periods, find_hotspots, knox_table
from fastcrime.io import write_incidents
from fastcrime.overview import overview


@pytest.fixture(scope="module")
def crimes():
    table = synthetic_city(3_000, days=112).table[["time", "longitude", "latitude", "type"]]
    return table.assign(case_number=[f"C{number:05}" for number in range(len(table))]).astype({"type": "str"})


def recent(data, **options):
    return compare_periods(data, **options).comparisons[0]


def test_an_incident_counts_once_in_the_total_and_once_under_each_type():
    days = pd.date_range("2024-01-01", periods=56)
    rows = [(day, "theft", f"T{number}") for number, day in enumerate(days.repeat(3))]
    rows += [(days[day], "fraud", f"F{day}") for day in (3, 9, 16, 22, 31, 37, 44, 50)]
    rows += [(days[40], "fraud", "big")] * 25 + [(days[40], "theft", "big")]
    table = pd.DataFrame(rows, columns=["date", "type", "case_number"]).assign(victim=range(len(rows)))
    found = recent(table)
    assert found.by_type.loc["fraud", ["current", "earlier", "verdict"]].tolist() == [5, 4, "no clear change"]
    assert (found.by_type["current"]["theft"], found.total["current"]) == (85, 89)
    assert recent(table, types="theft").total["current"] == 85
    assert overview(table).offences == 56 * 3 + 9
    assert "already counted: 25." in overview(table).summary()


@pytest.mark.parametrize("number", ["case_number", "record_id"])
def test_days_pasted_in_twice_change_nothing(crimes, number):
    clean = crimes.rename(columns={"case_number": number})
    pasted = pd.concat([clean, clean[clean["time"] >= "2022-03-26"]], ignore_index=True)
    assert len(read_incidents(pasted)) == len(pasted)
    pd.testing.assert_frame_equal(compare_periods(pasted).to_frame(), compare_periods(clean).to_frame())
    assert classify(pasted, models=["bayes"]).selection.used.sum() == len(clean)


@pytest.mark.parametrize("stamped", [False, True])
def test_overlapping_downloads_count_once_as_last_revised(crimes, tmp_path, stamped):
    old, new = crimes[:2_000].copy(), crimes[1_000:].copy()
    old.loc[1_000:1_099, ["longitude", "latitude"]] = np.nan
    old.loc[1_100:1_199, "type"] = "under review"
    names = "ab"
    if stamped:  # The latest update wins, whichever file is read last.
        old["Updated On"], new["Updated On"], names = "06/30/2022 09:00:00 PM", "07/01/2022 08:00:00 AM", "ba"
    for name, table in zip(names, (old, new), strict=True):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    write_incidents(read_incidents(tmp_path), saved := tmp_path / ".saved.parquet")
    for data in (tmp_path, saved, read_incidents(tmp_path, merge_overlaps=True)):
        found = overview(data)
        assert found.types["offences"][lambda n: n > 0].to_dict() == crimes["type"].value_counts().to_dict()
        assert select(data).needing("count", "event", "place").used.sum() == len(crimes)
        assert not found.selection.warnings


def test_files_of_one_type_each_keep_every_offence(crimes, tmp_path):
    for kind in ("burglary", "assault"):
        crimes.assign(type=kind).to_csv(tmp_path / f"{kind}.csv", index=False)
    found = overview(tmp_path)
    assert (found.offences, found.types["offences"].tolist()) == (3_000, [3_000, 3_000])


def test_a_reused_number_counts_only_with_its_month_and_agency():
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product(
        [["2024-01", "2024-02"], ["North", "South"], [f"n{n}" for n in range(50)]]
    )
    table = keys.to_frame(index=False, name=["Month", "Reported by", "Crime ID"])
    table = table.assign(Longitude=rng.choice([-6.1, -6.2], 200), Latitude=54.6, Type="Theft")
    assert overview(table).offences == 200
    assert overview(pd.concat([table, table[:30]])).offences == 200


@pytest.mark.parametrize("filler", [None, "UNKNOWN"])
def test_rows_without_a_number_are_different_incidents(crimes, filler):
    table = crimes.assign(time=crimes["time"].dt.normalize())
    table.loc[:499, "case_number"] = filler
    again = table[-50:] if filler else pd.concat([table[:500], table[-50:]])
    assert overview(pd.concat([table, again])).offences == (3_000 if filler else 3_500)


def test_repeats_of_a_clock_time_and_point_count_once_in_tests_only(crimes):
    once = crimes.drop(columns="case_number").drop_duplicates(["time", "longitude", "latitude"])
    real = once[~once["time"].dt.strftime("%H:%M").isin(["00:00", "00:01", "12:00", "12:01"])]
    repeated = pd.concat([once, real[::2]])
    assert overview(repeated).offences == len(repeated)
    assert recent(repeated).total["p"] == pytest.approx(recent(once).total["p"])
    assert knox_table(read_incidents(repeated)).observed.equals(knox_table(read_incidents(once)).observed)


@pytest.mark.parametrize("kind", ["date alone", "noon", "placeholder", "area centre", "rounding"])
def test_nothing_is_merged_on_a_time_or_point_that_is_not_real(crimes, kind):
    table, rng = crimes.drop(columns="case_number"), np.random.default_rng(0)
    day = table["time"].dt.normalize()
    if kind == "date alone":
        table["time"] = day
    elif kind == "noon":
        table.loc[::2, "time"] = day + pd.Timedelta(hours=12)
    elif kind == "placeholder":
        table.loc[::2, ["longitude", "latitude"]] = -35.0, 40.0
    elif kind == "area centre":
        table[["longitude", "latitude"]] = table[["longitude", "latitude"]].round(2) // 0.02 * 0.02
    else:  # Few times and few points, which meet only by chance.
        table["time"] = day + pd.to_timedelta(rng.choice([9, 21], len(day)), "h")
        table[["longitude", "latitude"]] = np.array([-35, 40]) + rng.integers(4, size=(len(day), 2)) / 1_000
    twice = table if kind == "rounding" else pd.concat([table, table[::2]])
    assert select(twice).events.evidence.sum() == len(twice)


def test_a_count_is_shown_but_is_one_piece_of_evidence_unless_the_table_is_a_tally():
    days = pd.date_range("2024-01-01", periods=56)
    incidents = pd.DataFrame({"date": days.repeat(2), "type": "fraud", "count": [1] * 111 + [80]})
    assert recent(incidents).total[["current", "earlier", "verdict"]].tolist() == [135, 56, "no clear change"]
    tally = pd.DataFrame(
        {"month": ["2024-07", "2024-08"] * 2, "type": list("aabb"), "count": [400, 700, 90, 95]}
    )
    assert recent(tally).by_type["verdict"].to_dict() == {"a": "up", "b": "no clear change"}


def test_repeated_rows_make_no_hotspot():
    rng = np.random.default_rng(0)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200_000, size=3_000), "min")
    table = pd.DataFrame(
        {"time": time, "longitude": rng.uniform(0, 0.1, 3_000), "latitude": rng.uniform(50, 50.07, 3_000)}
    )
    rows = table.index.repeat(1 + (rng.random(3_000) < 0.3) * rng.integers(1, 12, 3_000))
    for data in (table.loc[rows], table.assign(case_number=table.index).loc[rows]):
        found = find_hotspots(data)
        assert (len(found.clusters), found.surface.gi.hot.sum(), len(found.places)) == (0, 0, 20)


def test_vancouvers_violent_offences_keep_their_count(data):
    chosen = select(data / "vancouver" / "crimes", types="Offence Against a Person")
    assert chosen.events.evidence[chosen.chosen].sum() == chosen.chosen.sum() > 11_000


def test_a_later_cancellation_leaves_the_incidents_other_offences(tmp_path):
    header = "case_number,date,type,count\n"
    (tmp_path / "a.csv").write_text(
        header + "C1,2024-03-25,theft,1\nC1,2024-03-25,arson,1\nC2,2024-03-26,theft,1\n"
    )
    (tmp_path / "b.csv").write_text(header + "C1,2024-03-25,theft,-1\n")
    assert overview(tmp_path).types["offences"].to_dict() == {"arson": 1, "theft": 1}
