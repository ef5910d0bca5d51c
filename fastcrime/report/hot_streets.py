"""The section of the hotspots page on streets."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.io.context.street_names import short_street
from fastcrime.messages.wording import counted, listed
from fastcrime.report import maps
from fastcrime.report.blocks import Block, table, with_interval
from fastcrime.report.colours import Scale
from fastcrime.report.hotspots_findings import LISTED
from fastcrime.report.page import Page

if TYPE_CHECKING:
    from fastcrime.hotspots import Hotspots
    from fastcrime.hotspots.hot_streets import HotStreets
    from fastcrime.hotspots.street_backtest import StreetBacktest

_METHODS = {
    "street_density": "density along streets",
    "planar_density": "planar density",
    "past_counts": "past counts",
}
_BANDS = {0.2: "top 20%", 0.05: "top 5%", 0.01: "top 1%"}
_SCALE = Scale.categories(list(_BANDS.values()), ("#f6b65b", "#d9482b", "#47104f"))
_VERDICTS = {"better": "more than", "similar": "about the same as", "worse": "less than"}
_FORMATS = {"Metres": ",.0f", "Density": ",.0f", "Latitude": ".4f", "Longitude": ".4f"}


def on_streets(found: "Hotspots") -> list[str]:
    """The densest segment and what the top streets caught in the past, if there are streets."""
    if (hot := found.hot_streets) is None:
        cause = (
            "the points stand for areas" if found.selection.on_area_centres else "there are too few incidents"
        )
        return [] if found.streets is None else [f"The streets are not ranked: {cause}."]
    far = [note for note in hot.notes if note.code == "far_from_streets"]
    return [_on_densest(hot), *([_on_backtest(hot.backtest)] if hot.backtest else []), *far]


def streets_section(page: Page, found: "Hotspots") -> None:
    """Add the map, the ranked segments and the backtest, if there are streets."""
    if (hot := found.hot_streets) is None:
        return
    why = " That distance ranked streets best on earlier incidents." if hot.chosen else ""
    page.section(
        "Hot streets",
        f"Each incident is spread {hot.bandwidth_m:,g} m both ways along the streets, and split equally at each "
        f"junction.{why}",
    )
    page.warning(*(note for note in hot.notes if note.code == "far_from_streets"))
    top = hot.ranked.head(LISTED).set_index("rank")
    page.add(_map(hot, top))
    if len(top):
        caption = (
            "A segment runs from one junction to the next, and is ranked only if it has five incidents. Density is in "
            "incidents per km, after smoothing. segments.csv has every ranked segment."
        )
        page.add(table(_headed(top), "The densest segments", formats=_FORMATS, caption=caption))
    if hot.backtest:
        page.text(_on_backtest(hot.backtest), _advice(hot.backtest))
        page.add(_backtest_table(hot.backtest, hot.bandwidth_m))
    else:
        page.text("There is no backtest, which needs two periods of 28 days and 50 incidents to test on.")
    page.note(*(note for note in hot.notes if note.code != "far_from_streets"))


def _on_densest(hot: "HotStreets") -> str:
    if (top := hot.segments[hot.segments["rank"] == 1]).empty:
        return "No street segment has five incidents, so none is ranked."
    first = top.iloc[0]
    name = first["name"] if pd.notna(first["name"]) else "an unnamed street"
    if pd.notna(ends := first["between"]):
        name += f" {'between' if ' and ' in ends else 'at'} {ends}"
    elif pd.notna(first["address"]):
        name += f" at {first['address']}"
    return (
        f"The densest segment is on {name}: {first['incidents']:,} incidents on {first['length_m']:,.0f} m."
    )


def _on_backtest(past: "StreetBacktest") -> str:
    (narrow, least), (wide, most) = past.table[["coverage", "caught"]].head(2).to_numpy()
    said = (
        f"In a backtest, the densest {narrow:.0%} of the street length caught {least:.1%} of the incidents of "
        f"the next {past.periods.length}, and the densest {wide:.0%} caught {most:.1%}."
    )
    rivals = past.table[(past.table["coverage"] == wide) & past.table["low"].notna()]
    if rivals.empty:
        return f"{said} One period cannot show which ranking is best."
    named = rivals["method"].map(_METHODS) + " (" + rivals["caught"].map("{:.1%}".format) + ")"
    compared = [
        f"{_VERDICTS[verdict]} {listed(list(part))}" for verdict, part in named.groupby(rivals["verdict"])
    ]
    return f"{said} That is {', and '.join(compared)}."


def _advice(past: "StreetBacktest") -> str:
    counts = past.table["verdict"][past.table["method"] == "past_counts"].tolist()
    if "worse" in counts and "better" not in counts:
        return "Smoothing does not help here. To choose single segments, go by their own incidents per metre."
    return ""


def _map(hot: "HotStreets", top: pd.DataFrame) -> Block:
    segments = hot.segments
    within = [
        (segments["top_share"] <= share) & (segments["density_per_km"] > 0) for share in reversed(_BANDS)
    ]
    band = np.select(within, list(reversed(_BANDS.values())), "")
    dense, rest = segments[band != ""], segments[band == ""]
    hover = _headed(dense).filter(["Street", "Incidents", "Density"])
    return maps.layered(
        maps.lines("Other streets", rest.geometry, colour="#c3cbd3", width=0.6),
        maps.lines(
            "Share of the street length",
            dense.geometry,
            values=band[band != ""],
            scale=_SCALE,
            width=2,
            hover=hover,
            formats=_FORMATS,
        ),
        maps.numbers("Numbers", top["longitude"], top["latitude"], top.index),
        title="The densest streets",
    )


def _headed(rows: pd.DataFrame) -> pd.DataFrame:
    headings = {"name": "Street", "between": "Meets", "address": "Main address", "length_m": "Metres"}
    headings |= {"incidents": "Incidents", "density_per_km": "Density"}
    if rows["between"].fillna(rows["address"]).isna().any():
        headings |= {"latitude": "Latitude", "longitude": "Longitude"}
    rows = rows.assign(name=rows["name"].map(short_street, na_action="ignore"))
    shown = pd.DataFrame(rows.filter(headings)).dropna(axis="columns", how="all")
    return shown.rename(columns=headings).rename_axis("Rank")


def _backtest_table(past: "StreetBacktest", bandwidth_m: float) -> Block:
    rows = pd.DataFrame(index=pd.Index(_METHODS))
    for coverage, part in past.table.set_index("method").groupby("coverage"):
        heading = f"Top {coverage:.0%} ({coverage * past.length_km:,.1f} km)"
        rows[heading] = part["caught"].map("{:.1%}".format)
        points = 100 * part[["gain", "low", "high"]].dropna(subset="gain")
        gains = {
            method: with_interval(gain, low, high, "+.1f") for method, gain, low, high in points.itertuples()
        }
        rows[f"Lead at {coverage:.0%}"] = pd.Series(gains).reindex(rows.index, fill_value="")
    reach = {"street_density": f", {bandwidth_m:,g} m", "planar_density": f", {past.planar_bandwidth_m:,g} m"}
    rows.index = pd.Index(
        [words.capitalize() + reach.get(key, "") for key, words in _METHODS.items()], name="Ranked by"
    )
    caption = (
        f"{past.offences:,} incidents in {counted(len(past.periods), 'period')} of {past.periods.each}, "
        f"{past.periods}. Streets were ranked for each period on earlier incidents only, and no bandwidth was chosen "
        "on these periods. The lead is how many percentage points more density along streets caught than that row's "
        "method, with a 95% interval."
    )
    return table(rows, "What the top streets caught afterwards", highlight=rows.index[:1], caption=caption)
