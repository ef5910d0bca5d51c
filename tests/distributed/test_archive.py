import gzip
from dataclasses import replace

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fastcrime import distributed, read_incidents, select
from fastcrime.errors import InputError
from fastcrime.io import write_incidents
from fastcrime.io.partitions import plan
from fastcrime.io.parts import Located
from tests.io.test_zones import in_utc, incidents_at, local_times


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """So that small files, like large ones, are mostly left out of the sample."""
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 60)


def write(folder, **files):
    for name, lines in files.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")


def as_text(table):
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))


def without_counts(quality):
    on_rows = {
        "superseded_rows": 0,
        "monthly_numbers": False,
        "placeholders": (),
        "overlaps": (),
        "hidden_hour_types": (),
    }
    return replace(quality, notes=(), incident_column=None, incident_count=None, **on_rows)


def read_both_ways(source, **options):
    whole, spread = read_incidents(source, **options), distributed.read_incidents(source, **options)
    table = spread.table.compute()
    assert_frame_equal(as_text(table), as_text(whole.table.drop(columns="superseded", errors="ignore")))
    assert table.dtypes.astype(str).equals(spread.table.dtypes.astype(str))
    assert spread.precision == whole.precision
    if len(spread.sample) == len(table):
        assert spread.quality == whole.quality
        assert [note.code for note in spread.quality.notes] == [note.code for note in whole.quality.notes]
    else:
        assert without_counts(spread.quality) == without_counts(whole.quality)
        # A note is the same, or says that it is about the sample.
        for note in set(spread.quality.notes) - set(whole.quality.notes):
            assert note.startswith(f"In a sample of {len(spread.sample):,} rows: ")
    return table


def test_workers_read_files_of_any_format_as_one_machine_does(client, city, tmp_path, monkeypatch):
    city[:1000].to_csv(tmp_path / "a.csv.gz", index=False, sep=";")
    city[1000:3000].to_parquet(tmp_path / "b.parquet")
    city[3000:5000].drop(columns=["district", "count"]).to_csv(tmp_path / "c.csv", index=False)
    city[5000:].rename(columns=str.upper).iloc[:, ::-1].to_csv(tmp_path / "d.csv", index=False)
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere.
    assert len(read_both_ways(".")) == len(city)


@pytest.mark.usefixtures("in_process")
class TestDecidedForTheWholeSource:
    def test_unmarked_utc_follows_the_hour_column_in_every_file(self, tmp_path):
        local = pd.date_range("2024-01-01 00:10", periods=100, freq="7h")
        rows = [f"{time + pd.Timedelta(hours=5)},{time.hour},Theft" for time in local]
        write(tmp_path, a=["Date,Hour,Offence", *rows[:-2]], b=["Date,Hour,Offence", *rows[-2:]])
        assert read_both_ways(tmp_path)["time"].tolist() == local.tolist()

    def test_six_digits_are_dates_in_a_file_too_short_to_show_it(self, tmp_path):
        rows = [f"3{day}24,Theft" for day in range(10, 30)]
        write(tmp_path, a=["Date,Offence", *rows], b=["Date,Offence", "40124,Theft"])
        assert read_both_ways(tmp_path)["time"].iloc[-1] == pd.Timestamp("2024-04-01")

    @pytest.mark.parametrize(("either", "telling"), [("03/04/2024", "25/04/2024"), ("11042024", "25042024")])
    def test_one_date_in_one_file_settles_the_order_for_all(self, tmp_path, either, telling):
        rows = [f"{either},Theft"] * 500
        write(tmp_path, a=["Date,Offence", *rows], b=["Date,Offence", *rows[:7], f"{telling},Theft", *rows])
        assert set(read_both_ways(tmp_path)["time"].dt.month) == {4}

    @pytest.mark.parametrize(
        ("dates", "message"),
        [
            (("25/04/2024", "04/25/2024"), "two orders"),
            (("03/04/2024", "04/04/2024"), "Pass `day_first=True`"),
        ],
    )
    def test_an_order_that_is_open_or_in_conflict_is_refused(self, tmp_path, dates, message):
        rows = ["04/04/2024,Theft"] * 500
        a, b = (["Date,Offence", *rows[:7], f"{date},Theft", *rows] for date in dates)
        write(tmp_path, a=a, b=b)
        with pytest.raises(InputError, match=message):
            distributed.read_incidents(tmp_path)

    def test_a_given_order_lets_a_mistyped_date_pass(self, tmp_path):
        rows = ["25/04/2024,Theft"] * 500
        write(
            tmp_path,
            a=["Date,Offence", *rows[:7], "04/25/2024,Theft", *rows],
            b=["Date,Offence", "03/04/2024,Theft"],
        )
        assert read_both_ways(tmp_path, day_first=True)["time"].isna().sum() == 1

    def test_a_file_that_leaves_the_chosen_column_blank_does_not_choose_another(self, tmp_path):
        header = "Date Occurred,Date Reported,Offence"
        write(tmp_path, a=[header, *["2024-01-05,2024-02-01,Theft"] * 200], b=[header, ",2024-03-01,Arson"])
        assert read_incidents(tmp_path / "b.csv").dated.all()
        assert pd.isna(read_both_ways(tmp_path)["time"].iloc[-1])

    def test_a_short_file_has_the_clock_of_the_rest(self, tmp_path):
        rows = [f"2024-01-05,{hour}{minute},Theft" for hour in range(1, 24) for minute in (15, 40)]
        write(
            tmp_path,
            a=["Date,Time,Offence", *rows],
            b=["Date,Time,Offence", "2024-01-06,,Theft", "2024-01-06,9,Theft", "2024-01-06,15,Theft"],
        )
        assert str(read_both_ways(tmp_path)["time"].iloc[-1]) == "2024-01-06 00:15:00"

    def test_one_blank_clock_outside_the_sample_is_marked(self, tmp_path):
        rows = ["2024-01-05,10:15,Theft"] * 500
        write(
            tmp_path,
            a=["Date,Time,Offence", *rows],
            b=["Date,Time,Offence", *rows[:3], "2024-01-06,,Theft", *rows],
        )
        assert "no_clock" not in distributed.read_incidents(tmp_path).sample
        assert read_both_ways(tmp_path)["no_clock"].sum() == 1

    @pytest.mark.parametrize(
        ("usual", "odd"),
        [
            ("2024-01-05,10:15", "2024-01-06 08:20,11:45"),  # Alone, it would keep its own times.
            ("2024-01-05,10:15", "unknown,10:15"),  # Alone, it would be refused.
        ],
    )
    def test_a_long_odd_file_does_not_outweigh_the_rest(self, tmp_path, usual, odd):
        header, place = "Date,Time,Longitude,Latitude", ",-87.63,41.88"
        files = {f"a{number:02}": [header, *[usual + place] * 100] for number in range(20)}
        write(tmp_path, **files, b=[header, *[odd + place] * 100])
        read_both_ways(tmp_path)

    def test_a_new_rule_of_the_reader_holds_for_partitions(self, tmp_path, monkeypatch):
        values = Located.values

        def with_median(located):
            found = values(located)
            return found | {"late": found["time"] > pd.Series(found["time"]).median()}

        monkeypatch.setattr(Located, "values", with_median)
        files = {f"a{number}": ["Date", *["2024-01-05"] * 200] for number in range(4)}
        write(tmp_path, **files, b=["Date", *["2024-01-06"] * 200])
        whole, table = read_incidents(tmp_path).table, distributed.read_incidents(tmp_path).table.compute()
        assert_frame_equal(table, whole)
        assert table["late"].sum() == 200

    def test_long_numbers_keep_their_digits_beside_a_blank(self, tmp_path):
        pd.DataFrame({"Date": "2024-01-05", "Offence": "Theft", "Key": [2**60 + 1] * 300}).to_parquet(
            tmp_path / "a.parquet"
        )
        write(tmp_path, b=["Date,Offence", "2024-01-06,Theft"])
        assert read_both_ways(tmp_path)["Key"][0] == str(2**60 + 1)

    def test_tables_of_other_lengths_are_not_copies(self, tmp_path):
        table = pd.DataFrame({"Date": "2024-01-05", "Offence": ["Theft"] * 501})
        table.to_csv(tmp_path / "crimes.csv", index=False)
        table[1:].to_parquet(tmp_path / "crimes.parquet")
        assert len(read_both_ways(tmp_path)) == 1001

    def test_saved_incidents_keep_their_precision_and_account(self, tmp_path):
        write(tmp_path, a=["Month,Crime type", *["2024-01,Theft"] * 3])
        write_incidents(read_incidents(tmp_path / "a.csv"), tmp_path / "saved.parquet")
        read_both_ways(tmp_path / "saved.parquet")
        assert distributed.read_incidents(tmp_path / "saved.parquet").precision == "month"

    def test_one_time_zone(self, tmp_path):
        header = "Date,Longitude,Latitude"
        chicago = [f"2024-01-05T18:{minute:02}:00Z,-87.63,41.88" for minute in range(60)]
        write(
            tmp_path,
            a=[header, *chicago],
            b=[header, "2024-01-05T18:30:00Z,-86.15,39.77", "2024-01-05T18:30:00Z,,"],
        )
        assert set(read_both_ways(tmp_path)["time"].dt.hour) == {12}

    def test_what_the_daily_cycle_shows_holds_for_a_short_file(self, tmp_path, monkeypatch):
        monkeypatch.setattr(plan, "SAMPLE_ROWS", 2_000)
        local = local_times(4_000)
        frame = incidents_at(in_utc(local)).assign(reported=in_utc(local))
        frame[:-2].to_csv(tmp_path / "a.csv", index=False)
        frame[-2:].to_csv(tmp_path / "b.csv", index=False)
        with pytest.raises(InputError, match="looks like UTC"):
            distributed.read_incidents(tmp_path)
        for answer in ({"utc": True}, {"time_zone": "America/New_York"}):
            table = read_both_ways(tmp_path, **answer)
            assert table["time"].tolist() == table["reported"].tolist() == local.tolist()

    def test_a_span_outside_the_sample(self, tmp_path):
        rows = ["25.03.2024,Theft"] * 500
        write(
            tmp_path, a=["Date,Offence", *rows], b=["Date,Offence", *rows[:3], "17.-18.03.2024,Theft", *rows]
        )
        assert read_both_ways(tmp_path)["time_end"].count() == 1

    @pytest.mark.parametrize("rows", [5, 500])
    def test_a_later_file_cancels_an_offence_of_an_earlier_one(self, tmp_path, rows):
        header = "Complaint,Date,Offence,Count"
        first = [f"24-{number},2024-01-05,Theft,1" for number in range(rows)]
        write(tmp_path, a=[header, *first], b=[header, "24-3,2024-01-05,THEFT,-1", "25-1,2024-02-05,Theft,1"])
        counts = read_both_ways(tmp_path)["count"]
        assert (counts.sum(), counts[3], counts.min()) == (rows, 0, 0)

    def test_one_projection(self, tmp_path):
        write(
            tmp_path, a=["Date,X,Y", "2024-01-05,491000,5459000"], b=["Date,X,Y", "2024-01-06,492000,5458000"]
        )
        assert read_both_ways(tmp_path, crs="EPSG:26910")["latitude"].between(49, 50).all()
        with pytest.raises(InputError, match="`crs`"):
            distributed.read_incidents(tmp_path)

    def test_the_commonest_spelling_and_the_widest_type(self, tmp_path):
        header = "Date,Offence,Beat,Ward"
        write(
            tmp_path,
            a=[header, *["2024-01-05,THEFT,025,1"] * 3, *["2024-01-05,Theft,025,1"] * 2],
            b=[header, *["2024-01-05,theft.,25,2"] * 3, *["2024-01-05,Theft,25,2"] * 2],
            c=[
                header,
                *["2024-01-05,Arson,25,3"] * 7,
                "2024-01-05,Arson,17E40,",
                *["2024-01-05,Arson,25,3"] * 500,
            ],
        )
        table = read_both_ways(tmp_path)
        assert (set(table["type"]), set(table["Beat"])) == ({"Theft", "Arson"}, {"25", "17E40"})

    def test_what_lies_beside_the_incidents_is_passed_over(self, tmp_path, city):
        city[:300].to_csv(tmp_path / "crimes.csv", index=False)
        city[:300][::-1].to_json(tmp_path / "crimes.json", orient="records", date_format="iso")
        write(tmp_path, codes=["Code,Meaning", "1,north", "2,south"], empty=[",".join(city.columns)])
        (tmp_path / "README.txt").write_text("Crimes by month.\n")
        assert len(read_both_ways(tmp_path)) == 300


@pytest.mark.parametrize("options", [{}, {"columns": {"incident": None}}])
@pytest.mark.parametrize("by_type", [False, True])
def test_offences_are_counted_as_the_jobs_count_them(in_process, tmp_path, by_type, options):
    header = "Incident Number,Date,Offence"
    single = [f"24-{number},2024-01-05,Theft" for number in range(500)]
    several = ["24-499,2024-01-05,Arson", "24-499,2024-01-05,Arson", ",2024-01-06,Theft", ",2024-01-06,Theft"]
    write(tmp_path, a=[header, *single, *several], b=[header, "25-1,2024-01-07,Theft"])
    events = select(read_incidents(tmp_path, **options)).events
    expected = events.offences_by_type if by_type else events.offences
    counts = distributed.read_incidents(tmp_path, **options).offences(by_type=by_type)["count"].compute()
    assert counts.reindex(range(505), fill_value=0).tolist() == expected.tolist()
    assert counts.sum() == (505 if options else 503 + by_type)


def test_a_broken_file_is_named_by_the_worker_that_reads_it(client, tmp_path):
    (tmp_path / "may.csv.gz").write_bytes(gzip.compress(b"Date,Offence\n" + b"2024-05-01,Theft\n" * 99)[:-12])
    with pytest.raises(InputError, match=r"may\.csv\.gz"):
        distributed.read_incidents(tmp_path)


def test_a_file_that_changes_between_the_passes_is_refused(in_process, tmp_path):
    write(tmp_path, a=["Date,Offence", "2024-01-05,Theft"])
    table = distributed.read_incidents(tmp_path).table
    write(tmp_path, a=["Date,Offence", "2024-01-05,Theft", "2024-01-06,Theft"])
    with pytest.raises(InputError, match=r"a\.csv has changed"):
        table.compute()


def test_a_frame_is_not_a_source(in_process, city):
    with pytest.raises(InputError, match="from_pandas"):
        distributed.read_incidents(city)


@pytest.mark.parametrize("sample_rows", [500, 10**6])
@pytest.mark.parametrize(
    "source",
    [
        "northern-ireland/2015-0[1-3]*",
        "portals/2017-06-avon-*",
        "portals/boston-2021.csv.gz",
        "portals/atlanta-2019.csv.gz",
        "portals/washington-dc.geojson.gz",
    ],
)
def test_real_exports(in_process, data, source, sample_rows, monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE_ROWS", sample_rows)
    assert len(read_both_ways(data / source)) > 500
