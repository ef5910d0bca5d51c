"""Times whose mark of UTC is missing or false, and dates that only look like times."""

import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError

# Invented incidents in each two hours from midnight.
CYCLES = {
    "mixed": [7, 5, 3, 4, 8, 9, 11, 11, 11, 12, 11, 9],
    "shoplifting": [1, 1, 1, 2, 6, 12, 17, 19, 18, 14, 7, 2],
    "drunk driving": [25, 22, 6, 2, 1, 1, 1, 2, 4, 7, 11, 18],
    "robbery": [11, 9, 6, 4, 4, 6, 7, 8, 9, 11, 12, 13],
    "a night shift": [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1],
}
HUB = "%m/%d/%Y %I:%M:%S %p"
PLACES = {
    "America/New_York": (40.7, -74.0),
    "America/Los_Angeles": (34.0, -118.3),
    "Australia/Sydney": (-33.9, 151.1),
}


def local_times(rows, cycle="mixed", seed=0):
    rng, weights = np.random.default_rng(seed), np.array(CYCLES[cycle])
    minutes = 120 * rng.choice(12, rows, p=weights / weights.sum()) + rng.integers(120, size=rows)
    days = pd.date_range("2024-01-01", "2024-12-31")
    return pd.DatetimeIndex(
        rng.choice(days[days.day_of_week < 6], rows) + minutes.astype("m8[m]")
    )  # Clocks change on Sundays.


def in_utc(local, zone="America/New_York"):
    return local.tz_localize(zone).tz_convert(None)


def incidents_at(time, spelling=HUB, zone="America/New_York"):
    latitude, longitude = PLACES[zone]
    return pd.DataFrame({"date": time.strftime(spelling), "type": "theft", "lat": latitude, "lon": longitude})


def times(source, **options):
    return read_incidents(source, **options).table["time"].tolist()


@pytest.mark.parametrize("zone", PLACES)
def test_utc_without_a_mark_is_a_question_with_two_answers(zone):
    local = local_times(2_000)
    frame = incidents_at(in_utc(local, zone), zone=zone)
    with pytest.raises(
        InputError, match=rf"'date' looks like UTC.*{zone}.*`utc=True`.*`utc=False`"
    ) as question:
        read_incidents(frame)
    assert (question.value.code, question.value.parameter) == ("unknown_time_zone", "utc")
    assert times(frame, utc=True) == times(frame, time_zone=zone) == local.tolist()
    assert times(frame, utc=False) == times(frame, time_zone="UTC") == in_utc(local, zone).tolist()


def test_without_coordinates_the_answer_needs_the_zone():
    local = local_times(2_000)
    frame = incidents_at(in_utc(local))[["date", "type"]]
    for options in ({}, {"utc": True}):
        with pytest.raises(InputError, match="`time_zone`"):
            read_incidents(frame, **options)
    assert times(frame, utc=True, time_zone="America/New_York") == local.tolist()


def test_a_few_rows_take_the_answer_too():
    local = local_times(5)
    frame = incidents_at(in_utc(local), "%Y-%m-%d %H:%M")
    assert times(frame, utc=True) == local.tolist()
    assert "`utc=True`" in read_incidents(frame, time_zone="America/New_York").quality.notes[0]


@pytest.mark.parametrize("cycle", CYCLES)
@pytest.mark.parametrize("rows", [40, 400, 4_000])
def test_a_file_that_tells_the_truth_raises_no_question(cycle, rows):
    for seed, zone in enumerate(PLACES):
        local = local_times(rows, cycle, seed)
        assert times(incidents_at(local, zone=zone)) == local.tolist()
        assert times(incidents_at(in_utc(local, zone), "%Y-%m-%dT%H:%MZ", zone)) == local.tolist()


def test_a_false_mark_is_a_question_and_its_answer_holds_for_the_report_too():
    local = local_times(1_000)
    frame = incidents_at(local, "%Y-%m-%dT%H:%MZ").assign(report_date=lambda it: it["date"])
    with pytest.raises(InputError, match="looks like local time"):
        read_incidents(frame)
    table = read_incidents(frame, utc=False).table
    assert table["time"].tolist() == table["reported"].tolist() == local.tolist()


def test_the_report_is_moved_with_the_time():
    local = local_times(100)
    frame = incidents_at(in_utc(local)).assign(
        report_date=lambda it: it["date"], end_date=local.strftime("%F")
    )
    for source, options in ((frame, {"utc": True}), (frame.assign(hour=local.hour), {})):
        assert read_incidents(source, **options).table["reported"].tolist() == local.tolist()


@pytest.mark.parametrize("share", [0.3, 0.8, 1])
@pytest.mark.parametrize("true_mark", [True, False])
def test_bare_dates_among_marked_times_take_the_clock(share, true_mark):
    local = local_times(30)
    written = (in_utc(local) if true_mark else local).where(np.arange(30) >= 30 * share, local.normalize())
    assert (
        times(incidents_at(written, "%Y-%m-%dT%H:%M:%S.000Z").assign(hour=local.strftime("%H%M")))
        == local.tolist()
    )


def test_midnight_utc_that_a_database_prints_in_its_own_zone():
    days = pd.date_range("2024-03-08", periods=5)
    assert (
        times(incidents_at(days.tz_localize("UTC").tz_convert("America/New_York"), "%F %T%z"))
        == days.tolist()
    )


def test_bare_dates_among_marked_times_keep_their_day():
    local = local_times(30)
    bare = np.arange(30) < 12
    incidents = read_incidents(incidents_at(in_utc(local).where(~bare, local.normalize()), "%Y-%m-%dT%H:%MZ"))
    assert incidents.table["time"].tolist() == local.where(~bare, local.normalize()).tolist()
    assert incidents.timed.tolist() == (~bare).tolist()


@pytest.mark.parametrize(
    ("server", "place"),
    [
        ("America/New_York", "America/New_York"),
        ("America/Halifax", "America/New_York"),
        ("Etc/GMT+5", "America/New_York"),
        ("Australia/Sydney", "Australia/Sydney"),
    ],
)
@pytest.mark.parametrize(("rows", "spelling"), [(4, "%Y-%m-%dT%H:%MZ"), (24, "%Y-%m-%d %H:%M")])
def test_local_midnight_in_utc_is_a_day(server, place, rows, spelling):
    days = pd.date_range("2024-07-08", periods=4).repeat(rows // 4)
    incidents = read_incidents(incidents_at(in_utc(days, server), spelling, place))
    assert (incidents.table["time"].tolist(), incidents.precision) == (days.tolist(), "day")


@pytest.mark.parametrize("rows", [3, 1_500])
@pytest.mark.parametrize("columns", [["date", "type"], ["date", "type", "lat", "lon"]])
def test_milliseconds_from_pandas_are_local_and_those_of_a_gis_are_not(tmp_path, rows, columns):
    def saved(time, **more):
        frame = incidents_at(time).assign(date=time.as_unit("ms").asi8, **more)
        frame[[*columns, *more]].to_json(tmp_path / "crimes.json", orient="records")
        return tmp_path / "crimes.json"

    local, zone = local_times(rows), {} if "lat" in columns else {"time_zone": "America/New_York"}
    assert times(saved(local)) == local.tolist()
    assert times(saved(in_utc(local), OBJECTID=range(rows)), **zone) == local.tolist()


def test_the_daily_cycle_overrules_the_guess_about_milliseconds(tmp_path):
    local = local_times(1_500)
    assert times(incidents_at(local).assign(date=local.as_unit("ms").asi8)) == local.tolist()
    incidents_at(local).assign(date=in_utc(local).as_unit("ms").asi8).to_json(
        tmp_path / "a.json", orient="records"
    )
    assert times(tmp_path / "a.json") == local.tolist()


def test_real_false_marks(data):
    path = data / "portals/cincinnati-burglary.csv.gz"
    with pytest.raises(InputError, match="looks like local time"):
        read_incidents(path)
    assert times(path, utc=False)[0] == pd.Timestamp("2017-05-25")
