import csv
import datetime as dt
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io.files import delimited, limits

HEADER = "id,date,type,lat,lon,remark"
ROWS = [f"{i},2024-03-{10 + i},theft,41.9,-87.6,seen" for i in range(1, 4)]

incident = st.tuples(
    st.datetimes(dt.datetime(2001, 1, 1), dt.datetime(2030, 1, 1)).map(
        lambda t: t.replace(second=0, microsecond=0)
    ),
    st.sampled_from(["Theft", "Méfait", 'Arson, "wilful"', "Fraud; other"]),
    st.integers(41_600_000, 42_000_000).map(lambda n: n / 1e6),
    st.integers(-87_900_000, -87_500_000).map(lambda n: n / 1e6),
    st.integers(1, 2500),
)
DATE_FORMATS = [
    "%Y-%m-%dT%H:%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%d/%m/%Y %H:%M",
    "%d.%m.%Y %H:%M",
    "%d %b %Y %H:%M",
]


@given(rows=st.lists(incident, max_size=8), data=st.data())
def test_any_spelling_gives_the_same_table(tmp_path_factory, rows, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    rows = [(dt.datetime(2024, 3, 25, 9, 6), "Méfait", 41.8, -87.6, 1200), *rows]
    separator, when, case = pick(*",;\t|"), pick(*DATE_FORMATS), pick(str, str.upper, str.lower)
    marks, pad = pick(str.maketrans("", ""), str.maketrans(",.", ".,")), pick("{}", " {} ")
    whole = pick("{}", "{:,}", "{}.0", "{:04}")
    table = [[case(name) for name in ("Date", "Crime Type", "Latitude", "Longitude", "Offence Count")]]
    for time, kind, *degrees, count in rows:
        numbers = [text.translate(marks) for text in (*map(str, degrees), whole.format(count))]
        table.append([time.strftime(when), kind, *numbers])
    order = data.draw(st.permutations(range(5)))
    table = [[pad.format(row[i]) for i in order] for row in table]
    above, below = (
        pick([], [["Crimes, by day"], []], [["Crimes", "", "", "", ""]]),
        pick([], [[""] * 5], [[]]),
    )
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=separator, lineterminator=pick("\n", "\r\n", "\r"), quoting=quoting)
    writer.writerows(above + table[:2] + below + table[2:] + below)
    path = tmp_path_factory.mktemp("spelled") / "crimes.csv"
    path.write_bytes(
        pick(bytes, gzip.compress)(text.getvalue().encode(pick("utf-8", "utf-8-sig", "cp1252", "utf-16")))
    )

    found = read_incidents(path).table[["time", "type", "latitude", "longitude", "count"]]
    assert list(found.itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    "lines",
    [
        ["sep=,", HEADER, *ROWS],
        ["# Exported: 2024-04-01", "Area,North", HEADER, *ROWS],
        ["What,,,Where,,", HEADER, *ROWS],
        [HEADER, ",,,deg,deg,", *ROWS],
        [HEADER, *ROWS, "Total,,,125.7,-262.8,"],
        [HEADER, *ROWS, "", "Source: the police, 2024"],
        [HEADER, ROWS[0], HEADER, *ROWS[1:]],
        [HEADER, ROWS[0], "   ", *ROWS[1:]],
        [HEADER + ",", *ROWS],
        [HEADER, *(row + "," for row in ROWS)],
        [line.replace(",", ", ").replace("seen", '"seen"') for line in (HEADER, *ROWS)],
    ],
)
def test_what_surrounds_the_table_makes_no_difference(read, lines):
    pd.testing.assert_frame_equal(read(*lines).table, read(HEADER, *ROWS).table)


def test_blank_fields_left_off_the_end_of_a_row(read):
    table = read(HEADER, ROWS[0], "2,2024-03-12,arson", ROWS[2]).table
    assert table["type"].tolist() == ["theft", "arson", "theft"]
    assert table["latitude"].isna().tolist() == [False, True, False]


def test_an_inch_mark_is_text(read):
    assert read(HEADER, ROWS[0].replace("seen", '5" knife'), ROWS[1]).table["remark"][0] == '5" knife'


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROWS[0], ROWS[1] + ",twice", ROWS[2]], "line 3: 7 fields where the header has 6"),
        ([ROWS[0], ROWS[1].replace("theft,", ""), ROWS[2]], "line 3: 5 fields"),
        (
            [ROWS[0].replace("seen", '"seen'), ROWS[1], ROWS[2].replace("seen", '"seen')],
            "line 2: a quote is not",
        ),
        ([ROWS[0], ROWS[1].replace("seen", "x" * 200_000)], "longer than the limit"),
    ],
)
def test_a_faulty_line_is_named(read, rows, message):
    with pytest.raises(InputError, match=f"crimes.csv.*{message}"):
        read(HEADER, *rows)


@pytest.mark.parametrize("end", ["4,2024-03-14,the", '4,2024-03-14,theft,41.9,-87.6,"se', "4"])
def test_a_cut_file_is_refused_or_gives_its_whole_rows(write, end):
    path = write("\n".join([HEADER, *ROWS, end]))
    with pytest.raises(InputError, match=r"crimes.csv is cut short: line 5 .*`allow_cut=True`"):
        read_incidents(path)
    incidents = read_incidents(path, allow_cut=True)
    assert incidents.table["id"].tolist() == [1, 2, 3]
    assert "cut short" in incidents.quality.notes[0]


def test_a_cut_gzip_never_gives_half_a_value(write):
    text = "date,type,lat,lon\n" + "".join(
        f"2024-03-25,theft,41.9,-87.{600001 + 2 * i}\n" for i in range(3000)
    )
    packed = gzip.compress(text.encode())
    for size in range(len(packed) // 2, len(packed) // 2 + 4):
        path = write(packed[:size], "crimes.csv.gz")
        with pytest.raises(InputError, match="cut short"):
            read_incidents(path)
        longitude = read_incidents(path, allow_cut=True).table["longitude"].tolist()
        assert len(longitude) > 1000
        assert longitude == [float(f"-87.{600001 + 2 * i}") for i in range(len(longitude))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n\n", "is empty"),
        (HEADER.encode(), "no rows"),
        ("\n".join(ROWS).encode(), "no row of column names"),
        (b"<!DOCTYPE html><html>Try later</html>", "web page"),
        (bytes(range(256)) * 20, "not a table"),
        (b"Dear chief\nhere are the figures\nyou asked for\n", "not a table of incidents"),
        (",".join(f"c{i}" for i in range(2001)).encode(), "2,001 columns"),
    ],
)
def test_what_is_no_table_is_refused_by_name(write, content, message):
    with pytest.raises(InputError, match=f"crimes.csv.*{message}"):
        read_incidents(write(content))


def test_unpacking_stops_at_the_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_FROM_BYTES", 2**20)
    with pytest.raises(InputError, match="200 times its size"):
        read_incidents(write(gzip.compress(f"{HEADER}\n".encode() + b"\n" * 2**22), "crimes.csv.gz"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_rows_survive_the_seams_between_blocks(write, monkeypatch, encoding):
    """Quoted line breaks at every seam, and an accent and a word among numbers long after the first rows."""
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 900)
    monkeypatch.setattr(delimited, "_ROW_BYTES", 5000)
    monkeypatch.setattr("fastcrime.io.files.sources._BLOCK_BYTES", 997)
    rows = [f'{10000 + i},2024-03-25,theft,41.9001,-87.6001,"a\r\nb ""{i}""\r\nc"' for i in range(600)]
    text = "\r\n".join([HEADER, *rows, "X7,2024-03-25,méfait,hidden,hidden,d"])
    table = read_incidents(write(text.encode(encoding))).table
    assert table["id"].tolist() == [*map(str, range(10000, 10600)), "X7"]
    assert table["remark"].tolist() == [*(f'a b "{i}" c' for i in range(600)), "d"]
    assert (table["type"].iloc[-1], table["latitude"].count()) == ("méfait", 600)


def test_a_fault_far_beyond_the_first_block_is_seen(write, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 2**16)
    text = HEADER + "".join(f"\n{i},2024-03-25,theft,41.9,-87.6,seen" for i in range(50_000))
    for content in (gzip.compress(text.encode())[:-100], text + '\n7,2024-03-25,theft,41.9,-87.6,"se'):
        with pytest.raises(InputError) as refused:
            read_incidents(write(content))
        assert (refused.value.code, refused.value.parameter) == ("cut_short", "allow_cut")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_files_that_were_joined_are_unpacked_once(write, monkeypatch, mark):
    passes, cut = [], delimited._whole_rows
    monkeypatch.setattr(delimited, "_whole_rows", lambda *given: passes.append(1) or cut(*given))
    one = f"{mark}ID,Date,State,Lat,Lon\n" + "123456,2024-03-25,ID,43.61501,-116.20231\n" * 2500
    incidents = read_incidents(write(one * 3))
    assert (len(incidents), set(incidents.table["State"]), len(passes)) == (7500, {"ID"}, 1)
    assert "2 row(s) that repeat the header" in incidents.quality.notes[0]


@pytest.mark.parametrize(("threads", "ending"), [(1, "\n"), (3, "\r\n"), (3, "\r")])
def test_inch_marks_do_not_move_the_ends_of_rows(write, monkeypatch, threads, ending):
    """Between two of them, a count of quotes takes the inside of a quoted field for its outside."""
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 200)
    monkeypatch.setattr(delimited, "thread_count", lambda _: threads)
    monkeypatch.setattr("fastcrime.io.files.sources._BLOCK_BYTES", 97)
    remarks = ['5" knife', *(f'"seen\nby {i}, twice"' for i in range(60)), '6" knife', *["seen"] * 60]
    rows = [f"2024-03-25,{remark}" for remark in remarks]
    table = read_incidents(write(ending.join(["date,remark", *rows]))).table
    assert table["remark"].tolist() == [remark.strip('"').replace("\n", " ") for remark in remarks]
