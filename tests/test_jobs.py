"""What every job promises. A new job needs only a row in JOBS."""

import json
import pickle
import re
from collections import namedtuple
from copy import copy
from dataclasses import replace
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
import pyogrio
import pytest
from matplotlib.figure import Figure

from fastcrime import load_model, read_incidents, select
from fastcrime.alerts import find_alerts
from fastcrime.classify import classify, predict
from fastcrime.cli.main import COMMANDS, main
from fastcrime.compare import compare
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError, Note
from fastcrime.evaluate import evaluate
from fastcrime.forecast import forecast
from fastcrime.hotspots import compare_periods, find_hotspots
from fastcrime.io import Incidents
from fastcrime.model_selection import RollingTimeSplit
from fastcrime.overview import overview
from fastcrime.selection.filters import Criteria
from fastcrime.streets import forecast_streets, street_graph, synthetic_streets
from fastcrime.studies import halifax_study, louisville_study, uk_study

# `call` takes the data and the folder of other inputs. `used` finds the rows used in the job's own figures, and
# `said` gives numbers that its summary must hold, in order.
Job = namedtuple("Job", "command call needs used said")
EVERYTHING = "zero_count no_type no_date missing_day still_filling no_place placeholder stray"
JOBS = {
    "inspect": Job(
        "inspect CRIMES",
        lambda data, _: overview(data),
        "",
        lambda it: it.types["rows"].sum() + it.without_type,
        lambda it: [f"{it.rows:,} rows", f"place: {it.without_place}.", f"date: {it.without_date}."],
    ),
    "hotspots": Job(
        "hotspots CRIMES --permutations 19",
        lambda data, _: find_hotspots(data, permutations=19),
        "zero_count no_place placeholder stray",
        lambda it: it.surface.counts.sum(),
        lambda it: [
            f"{len(it.clusters):,} hotspots",
            f"{it.clusters['share'].sum():.0%}",
            "{current:,} against {earlier:,} ({change:+.1%}; usual range {usual_low:,} to {usual_high:,})".format(
                **it.change.comparisons[0].total
            ),
        ],
    ),
    "alerts": Job(
        "alerts CRIMES --permutations 19",
        lambda data, _: find_alerts(data, permutations=19),
        EVERYTHING.replace("no_type", ""),
        lambda it: it.scan.by_type["events"].sum(),
        lambda it: [
            "up to 25 May 2022",
            f"{len(it.chains.active):,} near-repeat chains",
            f"Scanned {it.selection.used.sum():,} incidents",
        ],
    ),
    "compare": Job(
        "compare CRIMES",
        lambda data, _: compare(data),
        "zero_count no_date missing_day still_filling",
        None,  # Its periods leave out the first weeks.
        lambda it: [
            "{current:,} against {earlier:,} (usual range {usual_low:,} to {usual_high:,})".format(**row)
            for _, row in it.totals.iterrows()
        ],
    ),
    "evaluate": Job(
        "evaluate CRIMES --treated district=*E --start 2022-04-23",
        lambda data, _: evaluate(data, treated="district=*E", start="2022-04-23"),
        "zero_count no_date missing_day still_filling",
        None,  # It counts only the treated area and its controls.
        lambda it: [
            f"{-it.low:,.0f} fewer to {it.high:,.0f} more",
            f"had {it.counts['during']['treated']:,} ",
        ],
    ),
    "classify": Job(
        "classify CRIMES --models bayes",
        lambda data, _, **more: classify(data, models=["bayes"], **more),
        EVERYTHING,
        lambda it: it.periods.loc[["training", "test"], "rows"].sum(),
        lambda it: [
            f"{it.scores['accuracy']['bayes']:.1%} of {it.periods['offences']['test']:,} later",
            f"against {it.scores['accuracy']['baseline']:.1%}",
        ],
    ),
    "predict": Job(
        "predict model.fastcrime CRIMES",
        lambda data, folder: predict(load_model(folder / "model.fastcrime"), data),
        "",
        lambda it: it.table["predicted"].count(),
        lambda it: [
            f"{len(it.table):,} rows",
            f"{it.shares['predicted'].max():.0%}",
            f"the {it.scored_rows:,} later",
        ],
    ),
    "forecast": Job(
        "forecast CRIMES --cell 500",
        lambda data, _, **more: forecast(data, cell_m=500, **more),
        EVERYTHING.replace("no_type", ""),
        lambda it: len(it.study.latest.events),
        lambda it: [
            "caught {:.1%} of later incidents, against {:.1%}".format(
                *it.backtest.scores["hit_rate_5%"][[it.contender, "past counts"]]
            ),
            "expects {:,.0f} incidents (90% range {:,} to {:,})".format(
                it.cells["expected"].sum(), *it.total_interval
            ),
        ],
    ),
    "streets": Job(
        "streets CRIMES --streets streets.geojson --period week --within 300 --models logistic",
        lambda data, folder, **more: forecast_streets(
            data,
            street_graph(folder / "streets.geojson"),
            period="week",
            within_m=300,
            models="logistic",
            **more,
        ),
        EVERYTHING.replace("no_type", ""),
        lambda it: it.segments()["past_offences"].sum(),
        lambda it: [
            f"About {it.segments()['probability'].sum():,.0f} of {len(it.segments()):,} segments",
            "F1 {f1:.3f}, average precision {average_precision:.3f}".format(**it.scores.loc["logistic"]),
            f"Counted {it.selection.used.sum():,} incidents",
        ],
    ),
    "uk": Job(
        "study uk CRIMES",
        lambda data, _, **more: uk_study(data, **more),
        EVERYTHING,
        lambda it: it.types.sum(),
        lambda it: [
            f"{it.scores['accuracy'][name]:.1%}" for name in ("kNN, metres", "Naive Bayes", "baseline")
        ],
    ),
    "halifax": Job(
        "study halifax CRIMES --rows 100",
        lambda data, _, **more: halifax_study(data, rows=100, **more),
        EVERYTHING,
        lambda it: it.labels["offences"].sum(),
        lambda it: [
            "AUC from {:.3f} to {:.3f}".format(
                *it.scores["auc"][:, "Ensemble"][["base", "+ hotspot distance"]]
            )
        ],
    ),
    "louisville": Job(
        "study louisville CRIMES --top 50 --epochs 1 --trials 0 --rows 300",
        lambda data, _, **more: louisville_study(data, top=50, epochs=1, trials=0, rows=300, **more),
        EVERYTHING,
        None,  # It keeps only balanced samples.
        lambda it: [
            f"{it.scores['accuracy'][test, it.main, it.best]:.1%}"
            for test in ("balanced test", "natural test")
        ],
    ),
}
every_job = pytest.mark.parametrize("name", JOBS)


def imperfect_city():
    """A table in which each fault has rows of its own, and how many."""
    table = synthetic_city(5_000, days=150).table.assign(count=1)
    late = table["time"] >= "2022-05-26"
    table = table[~late | (table.groupby(table["time"].dt.date).cumcount() < 9)].reset_index(drop=True)
    rows = iter(np.random.default_rng(0).permutation(table.index[table["time"] < "2022-05-26"]))
    faults = {"still_filling": 45}
    for code, number, columns, values in (
        ("zero_count", 3, ["count"], [0]),
        ("no_type", 5, ["type"], [None]),
        ("no_date", 7, ["time"], [pd.NaT]),
        ("missing_day", 2, ["time"], [pd.Timestamp("2012-03-04 10:00")]),
        ("no_place", 11, ["longitude", "latitude"], [np.nan, np.nan]),
        ("placeholder", 1_250, ["longitude", "latitude"], [-35.0, 40.0]),
        ("stray", 4, ["longitude", "latitude"], [-33.0, 42.0]),
    ):
        table.loc[[next(rows) for _ in range(number)], columns] = values
        faults[code] = number
    return table, faults


TABLE, FAULTS = imperfect_city()


@pytest.fixture(scope="module", autouse=True)
def _short_history():
    """The table is shorter than the year that `evaluate` asks for."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastcrime.evaluate.job.LEAST_HISTORY_DAYS", 112)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, earlier = tmp_path_factory.mktemp("inputs"), synthetic_city(600, start="2020-01-01", days=300)
    TABLE.to_csv(folder / "CRIMES", index=False)
    synthetic_streets(earlier, block_m=600).to_file(folder / "streets.geojson")
    classify(earlier, models=["bayes"]).model.save(folder / "model.fastcrime")
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return cache(lambda name: JOBS[name].call(folder / "CRIMES", folder))


def test_every_command_that_reads_incidents_is_a_job():
    assert {job.command.split()[0] for job in JOBS.values()} == COMMANDS.keys() - {"demo", "run"}


@every_job
def test_rows_add_up_and_all_jobs_agree_on_them(result, name):
    job, account = JOBS[name], result(name).metrics()["selection"]
    assert account["used"] + sum(account["set_aside"].values()) == account["rows"] == len(TABLE)
    assert (account["faults"], account["days"]) == (FAULTS, {"whole": 145, "filling": 5})
    shared = {code: rows for code, rows in account["set_aside"].items() if code in FAULTS}
    assert shared == {code: FAULTS[code] for code in job.needs.split()}
    if job.used:
        assert job.used(result(name)) == account["used"]


def comparable(path):
    """A file's bytes, less the numbers that Bokeh gives its objects."""
    content = path.read_bytes()
    return re.sub(rb"\bp\d{4,}\b", b"", content) if path.suffix == ".html" else content


@every_job
def test_save_writes_what_the_command_writes(result, name, folder, tmp_path, monkeypatch, capsys):
    saved = result(name).save(tmp_path / "python")
    monkeypatch.chdir(folder)
    words = [str(folder / word) if word == "CRIMES" else word for word in JOBS[name].command.split()]
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--out", str(tmp_path / "command")])
    assert sorted(saved.names) == sorted(path.name for path in (tmp_path / "command").glob("[!.]*"))
    for file in saved.names:
        assert comparable(saved.folder / file) == comparable(tmp_path / "command" / file), file
    printed, summary = capsys.readouterr().out, result(name).summary()
    assert all(line in printed for line in summary.splitlines() if "`" not in line)
    assert "`" not in printed
    assert not re.search(r"\s--[a-z]", summary + (saved.folder / "metrics.json").read_text())


@every_job
def test_the_summary_holds_the_results_own_numbers(result, name):
    assert re.search(
        ".*".join(map(re.escape, JOBS[name].said(result(name)))), result(name).summary(), re.DOTALL
    )


@every_job
def test_the_summary_says_which_columns_were_taken(result, name):
    taken = "Columns taken: time = time; place = longitude + latitude; type = type; count = count"
    assert taken in result(name).summary()


def test_the_summary_says_how_the_clock_was_moved():
    frame = pd.DataFrame({"Start": ["2024-01-15T03:30Z", "2024-07-15T03:30Z"], "Y": 41.9, "X": -87.6})
    assert overview(frame).summary().splitlines()[-2:] == [
        "Columns taken: time = Start; place = X + Y.",
        "Times in 'Start' were moved 5 to 6 hour(s) back, to local time in America/Chicago.",
    ]


@every_job
def test_every_summary_and_page_starts_with_what_was_not_read(result, name):
    found, note = copy(result(name)), Note("A sheet was not read.", "sheet_passed_over")
    vars(found)["selection"] = replace(found.selection, warnings=(note, *found.selection.warnings))
    assert found.summary() == f"Warning: {note}\n{result(name).summary()}"
    first = found.page()._sections[0].rows[0][0]
    assert (first.kind, first.content["sentences"][0], found.metrics()["warnings"][0]) == (
        "warning",
        note,
        note,
    )


@every_job
def test_a_result_shows_itself(result, name):
    found = result(name)
    assert len(repr(found).splitlines()) <= 15
    assert found.summary().splitlines()[0] in repr(found)
    framed = re.fullmatch(
        r'<iframe sandbox="allow-scripts"[^>]* srcdoc="([^"<]*)"></iframe>', found._repr_html_()
    )
    assert found.page().headline in unescape(unescape(framed[1]))


@every_job
def test_every_export_opens_and_has_the_filters_in_its_title(result, name, tmp_path):
    found, words = copy(result(name)), "22:00 to 06:00 · premise =$x^$ <b>"
    criteria = Criteria.of(hours="22-06", where={"premise": "=$x^$ <b>"})
    vars(found)["selection"] = replace(found.selection, criteria=criteria)
    found.save(tmp_path, export="xlsx,gpkg,png,pdf")
    book, package, png, pdf = (
        next(tmp_path.glob(f"*.{ending}")) for ending in ("xlsx", "gpkg", "png", "pdf")
    )
    assert words in unescape(
        re.search("<title>(.*)</title>", (tmp_path / "report.html").read_text("utf-8"))[1]
    )
    assert words in pd.read_excel(book, header=None, nrows=1, engine="openpyxl").iloc[0, 0]
    assert words in pyogrio.read_info(package, layer=0)["layer_metadata"]["DESCRIPTION"]
    for layer, rows in found.layers().items():
        assert pyogrio.read_info(package, layer=layer)["features"] == len(rows)
    assert words.encode("latin-1") in png.read_bytes()[:500]
    assert len(re.findall(rb"/Type /Page\b", pdf.read_bytes())) == 1
    ax = Figure().add_subplot()
    assert found.plot(ax) is ax
    assert words in ax.get_title("left")
    assert ax.has_data() or ax.patches


@pytest.mark.parametrize("name", [name for name in JOBS if name not in ("halifax", "louisville")])
def test_no_job_uses_a_row_that_the_filters_leave_out(name, folder):
    found = JOBS[name].call(select(TABLE, last="20w", hours="08-02", weekdays="tue-sun"), folder)
    time = TABLE["time"][found.selection.index[found.selection.used]]
    assert len(time) > 1_000
    assert not (time.dt.hour.between(2, 7) | (time.dt.day_of_week == 0)).any()
    assert JOBS[name].used is None or JOBS[name].used(found) == len(time)
    assert "last 20 weeks (6 Jan 2022 to 25 May 2022) · 08:00 to 02:00" in found.summary()


@every_job
def test_notes_carry_codes(result, name):
    metrics = result(name).metrics()
    notes = [note for key in ("notes", "warnings", "cautions") for note in metrics.get(key, ())]
    assert [note for note in notes if not isinstance(note, Note)] == []
    assert "placeholder" in [note.code for note in pickle.loads(pickle.dumps(notes))]


@pytest.mark.parametrize("name", [name for name in JOBS if name not in ("halifax", "louisville")])
def test_a_path_a_frame_and_incidents_give_one_result(result, name, folder):
    degrees = dict.fromkeys(["longitude", "latitude"], float)  # pandas 2's own parser rounds the last digit.
    frame = pd.read_csv(folder / "CRIMES", dtype=dict.fromkeys(degrees, object)).astype(degrees)
    frame.index = frame.index[::-1] // 2
    incidents = read_incidents(frame)
    before = frame.copy(), incidents.table.copy()
    for data in (frame, incidents, select(frame)):
        summary = JOBS[name].call(data, folder).summary()
        assert summary.replace("data frame", "CRIMES") == result(name).summary()
    for table, untouched in zip(
        (frame, incidents.table), before, strict=True
    ):  # pandas 2 has no copy-on-write.
        pd.testing.assert_frame_equal(table, untouched, check_exact=True)


def test_predictions_go_back_to_their_own_rows(folder):
    model, incidents = load_model(folder / "model.fastcrime"), read_incidents(folder / "CRIMES")
    expected, shuffled = model.predict(incidents), incidents.table.sample(frac=1, random_state=0)
    for data in (shuffled, Incidents.from_table(shuffled), replace(incidents, table=shuffled)):
        pd.testing.assert_frame_equal(model.predict(data).sort_index(), expected)
        pd.testing.assert_frame_equal(predict(model, data).table[expected.columns].sort_index(), expected)
    tested = classify(shuffled, models=["bayes"], test_from="2022-05").probabilities.index
    assert shuffled["time"][tested].min() >= pd.Timestamp("2022-05-01")


@pytest.mark.parametrize(
    "name", ["classify", "forecast", "streets", "uk", "halifax", "louisville", "splitter"]
)
def test_an_ambiguous_date_is_refused_alike(name, folder):
    call = (
        JOBS[name].call if name in JOBS else lambda *_, **more: RollingTimeSplit(**more).get_n_splits(TABLE)
    )
    with pytest.raises(InputError, match="day first or month first") as refusal:
        call(folder / "CRIMES", folder, test_from="03/08/2023")
    assert (refusal.value.code, refusal.value.parameter) == ("ambiguous_date", "test_from")


def test_inspect_and_hotspots_give_one_verdict():
    for rows, verdict in ((120, "no clear change"), (200, "up")):
        months = pd.DataFrame({"month": ["2024-07"] * 100 + ["2024-08"] * rows, "type": "theft", "count": 10})
        by_month, latest = overview(months).trend.change, compare_periods(months)
        assert (by_month.earlier, by_month.recent) == (latest.earlier, latest.recent) == (1_000, 10 * rows)
        assert by_month.comparisons[0].total.equals(latest.comparisons[0].total)
        assert (latest.comparisons[0].total["verdict"], by_month.clear) == (verdict, verdict == "up")


def test_no_job_takes_days_that_are_still_filling_as_whole(result, tmp_path):
    last = pd.Timestamp("2022-05-25")
    assert result("inspect").trend.days.last_valid_index() == last
    assert result("hotspots").change.comparisons[0].periods.current.days[-1] == last
    assert result("classify").periods["last_day"]["test"] == last.date()
    assert result("forecast").study.ahead.start == last + pd.Timedelta(days=1)
    assert result("streets").period.start_time < last
    result("inspect").save(tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["part_months"] == ["2022-05"]


def test_no_map_shows_the_placeholder(result):
    assert (
        result("inspect").places.placement.usable.sum()
        == result("hotspots").selection.used.sum() + FAULTS["zero_count"]
    )
    assert result("streets").segments()["past_offences"].max() < FAULTS["placeholder"] / 2
    assert result("forecast").cells["past_year"].max() < FAULTS["placeholder"] / 2
