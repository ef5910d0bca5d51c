import gzip

import numpy as np
import pandas as pd
import pytest

from fastcrime.errors import InputError
from fastcrime.io import FileRead, Incidents, Quality
from fastcrime.io.context.weather import read_weather

CITIES = "date,city,prcp,tmax\n2015-07-01,Austin,1.5,35.6\n2015-07-01,Kansas City,0,30.1\n"
STATIONS = (
    "STATION,LATITUDE,LONGITUDE,DATE,PRCP\nA,41.99,-87.93,2015-07-01,0.25\nB,41.79,-87.75,2015-07-01,0.01\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="weather.csv", **options):
        (tmp_path / name).write_text(text)
        return read_weather(tmp_path / name, **options)

    return read


def incidents(name="crimes.csv", time="2015-07-01", latitude=41.8):
    table = pd.DataFrame({"time": [time], "longitude": -87.7, "latitude": latitude})
    return Incidents.from_table(table, quality=Quality(files=(FileRead(name, 1),)))


@pytest.mark.parametrize(
    "text",
    [
        "DATE,PRCP,TMAX\n7/1/2015,0.25,86\n7/2/2015,T,50\n",
        "DATE,PRCP,TMAX\n1/7/2015,0.25,86\n2/7/2015,0,50\n",
        "Rain at the airport\n\nDate;Prcp;Tmax\n2015-07-01;6,4;30\n2015-07-02;0;10\n2015-07-03;;10,6\n",
        "DATE,PRCP,TMAX\n2015-07-01,64,300\n2015-07-02,0,100\n2015-07-03,-9999,-9999\n",
        "DATE,PRCP_in,TMAX\n2015-07-02,0,50\n2015-07-01,0.25,86\n2015-07-01,0.25,86\n",
    ],
)
def test_any_units_and_dates_give_millimetres_and_celsius(read, text):
    days = read(text).days.dropna(subset="precipitation_mm")
    assert days.index.strftime("%m-%d").tolist() == ["07-01", "07-02"]
    np.testing.assert_allclose(days[["precipitation_mm", "max_c"]], [[6.4, 30], [0, 10]], atol=0.06)


def test_the_native_layout_drops_missing_and_failed_values(read):
    def line(element, *days):
        return f"USW00000001201502{element}" + "".join(days) + "-9999   " * (31 - len(days))

    text = line("PRCP", "   64  W", "  999 XW", "    0T W") + "\r\n" + line("SNOW", "   20  W")
    days = read(text, "station.dly").days
    assert days["precipitation_mm"].to_dict() == {
        pd.Timestamp("2015-02-01"): 6.4,
        pd.Timestamp("2015-02-03"): 0,
    }
    assert days["snow_mm"].iloc[0] == 20
    with pytest.raises(InputError, match="cut short"):
        read(text[:40], "station.dly")


def test_one_station_is_chosen_by_name_by_the_source_or_by_distance(read):
    assert read(CITIES, station="AUSTIN").days["precipitation_mm"].tolist() == [1.5]
    assert read(CITIES, near=incidents("kansas_city-2015.csv")).station == "Kansas City"
    assert read(STATIONS, near=incidents()).station == "B"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CITIES, {"near": incidents()}, "2 stations.*`station`"),
        (CITIES, {"station": "Boston"}, "must fit one station"),
        (CITIES, {"near": incidents("austin.csv", "2020-01-01")}, "no day of the incidents"),
        (STATIONS, {"near": incidents(latitude=45)}, "km from the incidents"),
        ("date,prcp\n2015-07-01,0.25\n2015-07-01,0\n", {}, "different weather for 2015-07-01"),
        ("date,prcp\n2015-07-01,0.5\n", {}, "PRCP_in, PRCP_mm"),
        ("date,prcp\n2015-07-01,wet\n", {}, "'wet' in the column prcp"),
        ("date,tmax\n2015-07-01,30\n", {}, "no column PRCP"),
    ],
)
def test_doubt_is_an_error(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_the_real_layouts_agree(data):
    native, export = (
        read_weather(data / "weather" / name).days.loc["2015"]
        for name in ("USW00094846.dly.gz", "cdo_chicago_ohare_2015.csv")
    )
    np.testing.assert_allclose(
        native[["precipitation_mm", "max_c"]], export[["precipitation_mm", "max_c"]], atol=0.28
    )
    tidy = read_weather(data / "weather/ghcn_10_cities_2010_2018.csv.gz", station="chicago").days.loc["2015"]
    assert tidy["precipitation_mm"].sum() == pytest.approx(native["precipitation_mm"].sum(), rel=0.2)


def test_a_packed_file_that_stops_between_months_is_refused(tmp_path):
    month = b"USW00000001201502PRCP" + b"   64  W" * 31 + b"\n"
    (tmp_path / "station.dly.gz").write_bytes(gzip.compress(month)[:-8])
    with pytest.raises(InputError, match="cut short"):
        read_weather(tmp_path / "station.dly.gz")


BY_STATION = [
    "USW00000001,20150701,TMAX,300,,,W,",
    "USW00000001,20150701,PRCP,64,,,W,2400",
    "USW00000001,20150701,WT01,1,,,W,",
    "USW00000001,20150702,PRCP,9000,,X,W,2400",
    "USW00000001,20150703,PRCP,0,T,,W,2400",
]


@pytest.mark.parametrize(
    "lines",
    [
        BY_STATION,
        ["ID,DATE,ELEMENT,DATA_VALUE,M_FLAG,Q_FLAG,S_FLAG,OBS_TIME", *BY_STATION],
        [
            "DATE,PRCP,PRCP_ATTRIBUTES,TMAX,TMAX_ATTRIBUTES,TMIN",
            '2015-07-01,6.4,",,W,2400",30.0,",,W",12.2',
            '2015-07-02,900.0,",X,W,2400",99.0,",G,W",',
            '2015-07-03,0.0,"T,,W,2400",,,',
        ],
        [
            "DATE,TMAX,Measurement Flag,Quality Flag,PRCP,Measurement Flag,Quality Flag",
            "20150701,300,,,64,,",
            "20150702,990,,G,9000,,X",
            "20150703,-9999,,I,0,T,",
        ],
        [
            "STATION,DATE,MAX,MAX_ATTRIBUTES,PRCP,PRCP_ATTRIBUTES,FRSHTT",
            '"03772099999","2015-07-01","  86.0","*"," 0.25","G","010000"',
            '"03772099999","2015-07-02","9999.9"," ","99.99"," ","010000"',
            '"03772099999","2015-07-03","9999.9"," "," 0.00","G","000000"',
            '"03772099999","2015-07-04","9999.9"," "," 0.00","I","000000"',
        ],
        ["DATE,MAX,PRCP", "2015-07-01,86.0,0.25", "2015-07-02,,99.99", "2015-07-03,,0.00"],
    ],
    ids=["by_station", "with a header", "attributes", "columns of flags", "GSOD", "GSOD's values alone"],
)
def test_flagged_and_missing_values_are_left_out_of_every_layout(read, lines):
    days = read("\n".join(lines) + "\n").days
    rain = days["precipitation_mm"].dropna()
    assert dict(zip(rain.index.day, rain, strict=True)) == pytest.approx({1: 6.4, 3: 0}, abs=0.06)
    assert days["max_c"].dropna().tolist() == pytest.approx([30])


def test_a_by_station_file_is_read_as_tolerantly_as_any_table(read):
    text = "\n".join(BY_STATION) + "\n"
    assert read(text.replace(",", "; ").replace("TMAX", "tmax")).days.equals(read(text).days)
    with pytest.raises(InputError, match="a row that starts 'USW00000001, 20150701, TMAX, hot'"):
        read(text.replace("300", "hot"))
    header = "ID,DATE,ELEMENT,VALUE\n"
    assert read((header + text).replace("\n", "\r")).days.equals(read(text).days)
    with pytest.raises(InputError, match="a row that starts 'USW00000001, July 1, TMAX"):
        read(header + text.replace("20150701", "July 1", 1))


def test_a_station_that_was_renamed_stays_one(read):
    assert len(read("STATION,NAME,DATE,PRCP_mm\nA1,FIELD,2015-07-01,1\nA1,AIRPORT,2015-07-02,0\n").days) == 2


def test_a_winter_of_gsod_is_not_taken_for_metric(read):
    days = read("STATION,DATE,MAX,PRCP\n72530094846,2015-01-05,33.8,0.10\n").days
    assert days[["max_c", "precipitation_mm"]].iloc[0].tolist() == pytest.approx([1, 2.54])
    with pytest.raises(InputError, match="inches or millimetres"):
        read("DATE,MAX,PRCP\n2015-01-05,33.8,0.13\n")
