"""The inspect job, with its counts by type, address and premise."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.background import background
from fastcrime.association import cramers_v_matrix
from fastcrime.errors import InputError
from fastcrime.io import Incidents
from fastcrime.io.disclosure import nameable
from fastcrime.io.incidents import MARKS
from fastcrime.io.recognise.subjects import PEOPLE, area_name, district_column, subjects_of
from fastcrime.overview import clock
from fastcrime.overview.places import Places, find_places
from fastcrime.overview.result import Overview
from fastcrime.overview.trend import find_trend, headline_change, known_days
from fastcrime.progress import stage
from fastcrime.selection import Data, Filters, select, select_period
from fastcrime.selection.aoristic import peak_times

# What fits a chart, and enough to fill it once scattered names are left out.
_TOP, _ADDRESSES_MEASURED = 12, 300
_SCATTERED_M = 1_000  # Several blocks: no one address is that wide.
_MOST_COLUMNS, _MOST_LEVELS = 14, 1_000  # What fits a heat map, and more than any list of beats or offences.
_ROWS_A_LEVEL = 5  # The usual least count in a cell of a chi-square table.
_LEAST_ROWS, _DEVIATIONS = 10, 4  # Four standard deviations come by chance once in 30,000 types.


def overview(
    incidents: Data, *, types: str | Iterable[str] | None = None, **filters: Unpack[Filters]
) -> Overview:
    """Count incidents by type, time and place, and find what is missing or suspicious.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Any of time, place and type may be absent.
    types : str or iterable of str, optional
        Count only these.
    **filters
        As for `fastcrime.select`. With `last`, the change is that of this period, and all else is of it alone.

    Returns
    -------
    Overview

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> found = overview(synthetic_city(5_000))
    >>> found.rows, found.types.index[0], len(found.trend.change.recent_months)
    (5000, 'theft', 12)
    """
    with_history = select(incidents, types=types, **filters)
    selection = select_period(with_history)
    incidents, table = selection.counted, selection.counted.table
    if not incidents.weights.any():
        remedy = (
            " Every count is 0: name another column with `columns={'count': NAME}`." if len(incidents) else ""
        )
        raise InputError(f"There are no incidents to inspect.{remedy}", "no_rows")
    # From here on a row weighs what it adds to the figures, so that an incident counts once.
    offences, by_type = (
        part[selection.chosen] for part in (selection.events.offences, selection.events.offences_by_type)
    )
    is_event = selection.events.is_event[selection.chosen]
    if "address" in table:
        table = table.assign(address=selection.addresses.array[selection.chosen])
    incidents, of_types = (
        replace(incidents, table=table.assign(count=count)) for count in (offences, by_type)
    )
    with stage("Counting"), background() as beside:  # NumPy counts without the GIL.
        mapped, association = (
            beside.submit(find_places, selection, incidents),
            beside.submit(_association, incidents),
        )
        trend = find_trend(selection, incidents, by_type, headline_change(with_history))
        days, criteria = known_days(selection), selection.criteria
        peak, places = peak_times(selection, selection.chosen.astype(np.intp) - 1, 1)[0], mapped.result()
        return Overview(
            selection=selection,
            rows=len(incidents),
            offences=int(incidents.weights.sum()),
            without_place=int((~incidents.located).sum()),
            without_date=int((~incidents.dated).sum()),
            without_hour=int((~incidents.timed).sum()),
            without_type=int(table["type"].isna().sum()) if "type" in table else len(incidents),
            types=_types(of_types),
            trend=trend,
            weekdays=None if days is None else clock.by_weekday(incidents, days, criteria),
            hours=None if days is None else clock.by_hour(incidents, days),
            hour_totals=clock.hour_totals(incidents) if incidents.timed.any() else None,
            peak=peak,
            time_stacks=clock.time_stacks(incidents, days, criteria),
            places=places,
            addresses=_addresses(_nameable(incidents, "address", is_event), places),
            premises=_top(_tally(_nameable(incidents, "premise", is_event), "premise")),
            districts=_districts(incidents),
            association=association.result(),
        )


def _nameable(incidents: Incidents, column: str, is_event: NDArray[np.bool_]) -> Incidents:
    if column not in (table := incidents.table):
        return incidents
    return replace(incidents, table=table.assign(**{column: nameable(table[column], is_event)}))


def _tally(incidents: Incidents, column: str) -> pd.DataFrame | None:
    """Offences and rows for each value of `column`, commonest first."""
    if column not in incidents.table or incidents.table[column].isna().all():
        return None
    values = pd.Categorical(incidents.table[column])
    amounts = {
        "offences": incidents.weights,
        "rows": None,
        "without_place": ~incidents.located,
        "without_date": ~incidents.dated,
        "without_hour": ~incidents.timed,
    }
    slot, index = values.codes.astype(np.intp) + 1, pd.Index(values.categories, dtype=object, name=column)
    sums = {name: np.bincount(slot, amount, len(index) + 1)[1:] for name, amount in amounts.items()}
    tally = pd.DataFrame(sums, index).astype(np.int64)[sums["rows"] > 0]
    tally.insert(1, "share", tally["offences"] / incidents.weights.sum())
    return tally.sort_values("offences", ascending=False, kind="stable")


def _types(incidents: Incidents) -> pd.DataFrame | None:
    types = _tally(incidents, "type")
    if types is None:
        return None
    lacking = types["without_place"] / types["rows"]
    # The best-located fifth of the rows sets the standard, which holds even if most types are hidden.
    usual = np.quantile(lacking, 0.2, weights=types["rows"], method="inverted_cdf")
    expected = usual * types["rows"]
    beyond_chance = types["without_place"] > expected + _DEVIATIONS * np.sqrt(expected * (1 - usual))
    return types.assign(hidden=beyond_chance & (lacking >= usual + 0.2) & (types["rows"] >= _LEAST_ROWS))


def _top(tally: pd.DataFrame | None, most: int = _TOP) -> pd.DataFrame | None:
    if tally is None:
        return None
    repeated = tally[tally["offences"].clip(upper=tally["rows"]) >= 2]
    return repeated[["offences", "share"]].head(most) if len(repeated) else None


def _addresses(incidents: Incidents, places: Places | None) -> pd.DataFrame | None:
    tally = _tally(incidents, "address")
    if tally is not None and incidents.located.mean() > 0.5:
        # Where the others have coordinates, an address with none is a phrase such as "No location".
        tally = tally[tally["without_place"] < tally["rows"]]
    top = _top(tally, _ADDRESSES_MEASURED if places else _TOP)
    if top is None or places is None:
        return None if top is None else top.assign(scattered=False)
    rows = incidents.table["address"].isin(top.index).to_numpy() & places.placement.usable
    points = pd.DataFrame(places.placement.points[rows], incidents.table["address"][rows].astype(object))
    quartiles = points.groupby(level=0).quantile(0.75) - points.groupby(level=0).quantile(0.25)
    top = top.assign(scattered=quartiles.max(axis=1).reindex(top.index) > _SCATTERED_M)
    return top[(~top["scattered"]).cumsum().shift(fill_value=0) < _TOP]


def _districts(incidents: Incidents) -> pd.DataFrame | None:
    column = district_column(incidents)
    if column is None or (top := _top(_tally(incidents, column))) is None:
        return None
    return top.rename(index=lambda area: area_name(column, area)).rename_axis(column)


def _association(incidents: Incidents) -> pd.DataFrame | None:
    table, time = incidents.table, incidents.table["time"].dt
    columns = {name: table[name] for name in ("type", "premise") if name in table}
    if incidents.precision == "minute":
        columns["hour"] = time.hour.where(incidents.timed)
    if incidents.precision in ("day", "minute"):
        columns["weekday"] = time.day_of_week
    if incidents.precision:
        columns["month"] = time.month
    taken = {"time", "longitude", "latitude", "address", "count", "reported", "time_end", *MARKS, *columns}
    others = [
        name for name in table if str(name).lower() not in taken and PEOPLE not in subjects_of(str(name))
    ]
    quality = incidents.quality
    others.sort(key=lambda name: (name not in quality.area_columns, name in quality.restating_columns))

    most = min(_MOST_LEVELS, len(table) // _ROWS_A_LEVEL)
    chosen: dict[str, pd.Series] = {}
    for name, column in (columns | {str(name): table[name] for name in others}).items():
        if len(chosen) < _MOST_COLUMNS and _is_category(column, most):
            chosen[name] = column
    if len(chosen) < 2:
        return None
    frame = pd.DataFrame(chosen)
    matrix = pd.DataFrame(cramers_v_matrix(frame, bias_correction=True))
    if "hour" in columns and "hour" in chosen and not incidents.timed.all():
        # An hour withheld for one type would otherwise look like a link between hour and type.
        known = pd.DataFrame(cramers_v_matrix(frame[incidents.timed], bias_correction=True))
        matrix.loc["hour"] = matrix["hour"] = known["hour"]
    return matrix


def _is_category(column: pd.Series, most_levels: int) -> bool:
    if column.iloc[: 20 * most_levels].nunique() > most_levels:  # Spares hashing a million identifiers.
        return False
    levels = column.dropna().unique()
    measured = column.dtype.kind in "mM" or (column.dtype.kind == "f" and (levels % 1 != 0).any())
    return 1 < len(levels) <= most_levels and not measured
