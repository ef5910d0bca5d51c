import datetime as dt
from dataclasses import replace

import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import write_incidents

CHICAGO = "ID,Date,Block,IUCR,Primary Type"


def times(incidents):
    return [None if pd.isna(time) else f"{time:%Y-%m-%d %H:%M}" for time in incidents.table["time"]]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25T21:05:00", "2024/3/25 21:05", "25.03.2024 21.05", "3/25/24 9:05 pm", "25-Mar-24 21:05:00.000",
        "25MAR2024:21:05:00", '"Monday, March 25th, 2024 at 9:05 p.m."', "25 de marzo de 2024 21:05",
        "25 März 2024 21:05", "20240325 2105", "202403252105", "03252024 2105", "25 03 2024 21:05",
        "25/03/2024  9:05:00  PM", "3/25/2024 @ 9:05p", "25. März 2024 21:05 Uhr",
        "9:05 PM 25/03/2024", "250320242105", "45376.878472222", "2024-03-25 21:05 CDT",
        "2024-03-25T21:05:00-05:00", "2024 Mar 25 09:05:00 PM", "Mon Mar 25 21:05:00 2024",
        "Mon Mar 25 2024 21:05:00 GMT-0500 (CDT)", "03/25/2024 21:05 - 22:30", "03/25/2024 21:05 - 03/26/2024 08:00",
    ],
)  # fmt: skip
def test_spellings_of_one_moment(read, text):
    assert times(read("date,type", f"{text},theft")) == ["2024-03-25 21:05"]


@pytest.mark.parametrize(
    "text", ["2024-03", "03/2024", "Mar-24", "March 2024", "202403", "01/03/2024", "3/1/2024"]
)
def test_spellings_of_a_month(read, text):
    incidents = read("Month,type", f"{text},theft")
    assert (times(incidents), incidents.precision) == (["2024-03-01 00:00"], "month")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["906", "5", "2359"], ["09:06", "00:05", "23:59"]),
        (["906.0", "5.0", '"1,328"'], ["09:06", "00:05", "13:28"]),
        (["0009", "0021"], ["00:09", "00:21"]),
        (["9", "21"], ["09:00", "21:00"]),
        (["12:10 AM", "12:10 PM", "9 pm"], ["00:10", "12:10", "21:00"]),
        (["Noon", "midnight", "9:06", "9:07"], ["12:00", "00:00", "09:06", "09:07"]),
        (["09.06", "21.30"], ["09:06", "21:30"]),
        (["0.37916667", "0.5"], ["09:06", "12:00"]),
        (["09:06:00", "2130", "9h06"], ["09:06", "21:30", "09:06"]),
        (["1899-12-30 09:06:00"], ["09:06"]),
        (["90600", "213000"], ["09:06", "21:30"]),
        (["09:00-09:59", "21:00 - 21:59"], ["09:00", "21:00"]),
    ],
)
def test_time_of_day_in_its_own_column(read, cells, expected):
    incidents = read("date,time,type", *(f"2024-03-25,{cell},theft" for cell in cells))
    assert times(incidents) == [f"2024-03-25 {clock}" for clock in expected]
    assert incidents.precision == "minute"


def test_a_missing_time_of_day_keeps_the_date_and_is_noted(read):
    incidents = read("date,time", "2024-03-25,09:06", "2024-03-26,", "2024-03-27,10:00", "2024-03-28,25:61")
    assert times(incidents)[1::2] == ["2024-03-26 00:00", "2024-03-28 00:00"]
    assert "2 row(s) have no time of day" in incidents.quality.notes[-1]


def test_the_hour_of_the_report_is_not_put_on_the_date_of_the_offence(read):
    assert read("occurred_date,report_time,type", "2024-03-25,09:06,theft").precision == "day"


def test_date_in_parts(read):
    incidents = read(
        "Year,Month,Day,Hour,Minute,AM/PM", "2024,Feb,29,9,6,PM", "2023,2,29,1,0,AM", "2023,3,1,12,0,AM"
    )
    assert times(incidents) == ["2024-02-29 21:06", None, "2023-03-01 00:00"]
    assert read("Year,Month,Day,type", "2024,2,Monday,theft").precision == "month"


def test_named_columns_make_up_the_time(read):
    lines = "a,b,c,d,e", "2024,3,25,2105,2024-01-02"
    assert times(read(*lines, columns={"time": "a+b+c+d"})) == ["2024-03-25 21:05"]
    assert times(read(*lines, columns={"time": ["e", "d"]})) == ["2024-01-02 21:05"]
    assert times(read(*lines, columns={"time": "e", "clock": "d"})) == ["2024-01-02 21:05"]


def test_an_open_order_is_never_guessed(read):
    lines = "date,type", "03/04/2024,theft", "05/04/2024,theft"
    with pytest.raises(InputError, match=r"03/04/2024.*day_first"):
        read(*lines)
    assert times(read(*lines, day_first=False))[0] == "2024-03-04 00:00"
    assert times(read(*lines, "25/04/2024,theft"))[:2] == ["2024-04-03 00:00", "2024-04-05 00:00"]


@pytest.mark.parametrize(
    "dates", [("03042024", "03252024"), ("04032024", "25032024"), ("3042024", "3252024"), (4032024, 25032024)]
)
def test_dates_without_separators_follow_the_same_rules(dates):
    frame = pd.DataFrame({"date": dates, "type": "theft"})
    assert times(read_incidents(frame)) == ["2024-03-04 00:00", "2024-03-25 00:00"]
    with pytest.raises(InputError, match=f"day or the month comes first in '{dates[0]}'"):
        read_incidents(frame[:1])


def read_days(values, **options):
    incidents = read_incidents(pd.DataFrame({"date": values, "type": "theft"}), **options)
    return incidents.table["time"].tolist()


@pytest.mark.parametrize("kind", [str, int, lambda day: f"{int(day):,}"])
@pytest.mark.parametrize(("first", "days"), [("2024-03-10", 20), ("2015-04-10", 5), ("1998-01-01", 1200)])
def test_six_digits_are_a_date_with_or_without_their_zero(first, days, kind):
    days = pd.date_range(first, periods=days)
    assert read_days([kind(day) for day in days.strftime("%m%d%y")]) == days.tolist()
    assert read_days([kind(day) for day in days.strftime("%d%m%y")], day_first=True) == days.tolist()


@pytest.mark.parametrize(
    ("first", "step", "days"),
    [("2015-01-01", "D", 2), ("2015-01-01", "D", 31), ("2010-01-01", "MS", 90), ("1989-01-01", "D", 20)],
)
def test_serial_numbers_that_also_spell_dates(first, step, days):
    days = pd.date_range(first, periods=days, freq=step)
    assert read_days((days - pd.Timestamp("1899-12-30")).days) == days.tolist()


def test_six_digits_may_be_months_or_a_time_of_day(read):
    assert read("date,type", "201203,theft", "201204,theft").precision == "month"
    assert times(read("date,time,type", "2024-03-25,101524,theft")) == ["2024-03-25 10:15"]


def test_five_digits_do_not_displace_a_written_date(read):
    assert times(read("date,time,type", "2024-03-25,45000,theft")) == ["2024-03-25 04:50"]
    assert times(read("date,occurred_zip,type", "2024-03-25,60614,theft")) == ["2024-03-25 00:00"]
    assert times(read("time,type", "45376,theft")) == ["2024-03-25 00:00"]


def test_eight_digits_can_start_like_a_year(read):
    assert times(read("date,type", "20122012,theft", "20121220,theft")) == ["2012-12-20 00:00"] * 2


def test_one_file_or_column_settles_the_order_for_all(write, read):
    files = [
        write("date,type\n03/04/2024,theft\n", "a.csv"),
        write("Offence;When\ntheft;25/04/2024\n", "b.csv"),
    ]
    assert times(read_incidents(files)) == ["2024-04-03 00:00", "2024-04-25 00:00"]
    assert times(read("date,updated", "03/04/2024,25/04/2024")) == ["2024-04-03 00:00"]


def test_chicago_has_the_month_first_unless_its_dates_say_otherwise(read):
    rows = [f"1,02/03/2024 12:10:00 {half},001XX ELM ST,0820,THEFT" for half in ("AM", "PM")]
    assert times(read(CHICAGO, *rows)) == ["2024-02-03 00:10", "2024-02-03 12:10"]
    assert times(read(CHICAGO, *rows, "2,25/03/2024 10:00,001XX ELM ST,0820,THEFT"))[0] == "2024-03-02 00:10"


@pytest.mark.parametrize(
    ("dates", "options", "message"),
    [
        (["25/04/2024", "04/26/2024"], {}, "two orders.*25/04/2024.*04/26/2024"),
        (["04/26/2024", "04/03/2024"], {"day_first": True}, "`day_first=True` does not fit '04/26/2024'"),
        (["24-03-05", "24-03-28"], {}, "year may come first"),
        (["240305", "240328"], {}, "'240305'.*year may come first.*day_first=True"),
        (["32524", "32624"], {}, "'32524'.*leading zero.*serial number"),
        (["32524", "32623"], {"day_first": False}, "'32524'.*leading zero.*serial number"),
        (["spring", "summer"], {}, "'date' should hold dates, but 'spring'"),
        (["2024-03-25T21:05:00Z"], {}, "`time_zone`"),
        (["2024-03-25"], {"time_zone": "Mars/Olympus"}, "`time_zone` Mars/Olympus"),
    ],
)
def test_dates_that_cannot_be_settled(read, dates, options, message):
    with pytest.raises(InputError, match=message):
        read("date,type", *(f"{date},theft" for date in dates), **options)


def test_impossible_dates_and_stand_ins_are_no_time(read):
    dates = ["2024-03-25"] * 5 + ["2023-02-29", "1900-01-01", "1970-01-01", "1015-03-01"]
    incidents = read("date,type", *(f"{date},theft" for date in dates))
    assert incidents.dated.tolist() == [True] * 5 + [False] * 4
    assert "2023-02-29" in incidents.quality.notes[0]


def test_utc_becomes_local_across_daylight_saving(read):
    lines = "date,lat,lon", "2024-01-15T03:30:00Z,41.9,-87.6", "2024-07-15T03:30:00Z,41.9,-87.6"
    incidents = read(*lines)
    assert times(incidents) == ["2024-01-14 21:30", "2024-07-14 22:30"]
    assert incidents.quality.time_zone == "America/Chicago"
    assert times(read(*lines, time_zone="Europe/London")) == ["2024-01-15 03:30", "2024-07-15 04:30"]


def test_bare_dates_and_local_times_do_not_move(read):
    zone = {"time_zone": "America/Halifax"}
    assert times(read("date,type", "2024-01-15T00:00:00.000Z,theft", **zone)) == ["2024-01-15 00:00"]
    assert times(read("date,type", "2024-01-15 03:30,theft", **zone)) == ["2024-01-15 03:30"]
    assert times(read("date,hour,lat,lon", "2024-01-15T03:30:00Z,3,41.9,-87.6")) == ["2024-01-15 03:30"]


def test_the_coarsest_file_sets_the_precision(write):
    files = [
        write("date,type\n2024-03-25 09:06,theft\n", "a.csv"),
        write("month,type\n2024-04,theft\n", "b.csv"),
    ]
    assert read_incidents(files).precision == "month"


def test_hidden_hours(read):
    rows = [f"2024-03-{day},0,Assault,0,0" for day in (11, 12, 13)] + ["2024-03-14,0,Theft,49.2,-123.1"]
    incidents = read("date,hour,type,lat,lon", *rows, "2024-03-14,9,Theft,49.2,-123.1")
    assert incidents.quality.hidden_hour_types == ("Assault",)
    assert incidents.timed.tolist() == [False, False, False, True, True]


def test_a_workbook_that_swapped_the_days_it_could(tmp_path):
    cells = [dt.datetime(2024, day, 3) if day <= 12 else f"{day}/03/2024" for day in range(1, 29)]
    pd.DataFrame({"date": cells, "type": "theft"}).to_excel(tmp_path / "march.xlsx", index=False)
    assert times(read_incidents(tmp_path)) == [f"2024-03-{day:02} 00:00" for day in range(1, 29)]


def test_one_hour_on_every_date_is_no_time_of_day(read):
    incidents = read(
        "date,type", *(f"{day:%Y-%m-%d} 05:00,theft" for day in pd.date_range("2024-01-01", periods=60))
    )
    assert (times(incidents)[0], incidents.precision) == ("2024-01-01 00:00", "day")


def test_serial_numbers_among_written_dates(read):
    assert times(read("date,type", "2024-03-24,theft", "45376,theft")) == [
        "2024-03-24 00:00",
        "2024-03-25 00:00",
    ]


def test_a_blank_time_of_day_is_not_midnight(write, tmp_path):
    write("date,time,type\n2024-03-25,00:00,theft\n2024-03-25,,theft\n", "a.csv")
    write("when,type\n2024-03-26 09:06,theft\n", "b.csv")
    write("date,time,type\n2024-03-27,,theft\n2024-03-27,10:00,theft\n", "c.csv")
    incidents = read_incidents(tmp_path)
    assert incidents.timed.tolist() == [True, False, True, False, True]
    assert incidents.between("2024-03-26").timed.tolist() == [True, False, True]
    assert list(incidents.table) == ["time", "longitude", "latitude", "type", "no_clock"]
    incidents = replace(incidents, table=incidents.table.drop(index=2).sort_index(ascending=False))
    assert incidents.timed.tolist() == [True, False, False, True]
    assert incidents.subset([1, 3]).timed.tolist() == [False, True]


def test_a_blank_time_of_day_survives_saving_and_merging(read, tmp_path):
    incidents = read("date,time,type", "2024-03-25,09:06,theft", "2024-03-25,,theft")
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for file in files:
        write_incidents(incidents, file)
    for again in (read_incidents(files[0]), read_incidents(files, merge_overlaps=True)):
        assert (list(again.table), again.timed.tolist()) == (list(incidents.table), [True, False])


def around_the_clock(quiet):
    """Local times in New York from winter to summer, with none in the `quiet` hours."""
    local = pd.date_range("2024-01-01 00:10", periods=600, freq="7h")
    return local[~local.hour.isin(quiet) & (local.normalize() != "2024-03-10")]


def in_utc(local):
    return local.tz_localize("America/New_York").tz_convert(None)


@pytest.mark.parametrize("clock", ["%H:%M", "%H"])
def test_unmarked_utc_follows_a_column_of_local_hours(clock):
    local = around_the_clock([])
    incidents = read_incidents(pd.DataFrame({"occurred_at": in_utc(local), "hour": local.strftime(clock)}))
    assert incidents.table["time"].tolist() == local.tolist()


def test_a_few_rows_of_unmarked_utc_need_their_zone():
    local = around_the_clock([])[::250]
    frame = pd.DataFrame({"occurred_at": in_utc(local), "hour": local.hour})
    with pytest.raises(InputError, match=r"hours away.*'hour'.*`time_zone`.*'clock': None"):
        read_incidents(frame)
    assert read_incidents(frame, time_zone="America/New_York").table["time"].tolist() == local.tolist()
    assert read_incidents(frame.assign(lat=40.7, lon=-74.0)).table["time"].tolist() == local.tolist()
    for kept in (
        read_incidents(frame, columns={"clock": None}),
        read_incidents(frame.assign(lat=51.5, lon=-0.1)),
    ):
        assert kept.table["time"].tolist() == in_utc(local).tolist()


def marked_as_utc(time):
    return pd.DataFrame({"date": time.strftime("%Y/%m/%d %H:%M:%S+00"), "lat": 40.7, "lon": -74.0})


@pytest.mark.parametrize("quiet", [(3, 4, 5, 6), (11, 12, 13, 14), ()])
def test_true_utc_is_converted_wherever_its_lull_is(quiet):
    local = around_the_clock(quiet)
    assert read_incidents(marked_as_utc(in_utc(local))).table["time"].tolist() == local.tolist()


def test_times_marked_as_utc_that_look_local_are_never_guessed():
    """An evening lull in true UTC looks the same, and a few rows of the file would show nothing."""
    written = around_the_clock((3, 4, 5, 6))
    frame = marked_as_utc(written)
    with pytest.raises(InputError, match=r"looks like local time.*utc=False.*America/New_York.*utc=True"):
        read_incidents(frame)
    assert read_incidents(frame, time_zone="UTC").table["time"].tolist() == written.tolist()
    converted = read_incidents(frame, time_zone="America/New_York").table["time"]
    assert in_utc(pd.DatetimeIndex(converted)).tolist() == written.tolist()
