"""Whether 03/04/2024 has the day or the month first, settled once for a whole source."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fastcrime.errors import InputError, Note
from fastcrime.io.recognise.dates import Dates, read_dates
from fastcrime.io.recognise.time_columns import DateColumn
from fastcrime.io.values import sample

_ORDER_OPTIONS = "`day_first=True` or `day_first=False`"
_ambiguous = partial(InputError, code="ambiguous_date")


def _only_as(dates: Dates, day_first: bool) -> np.ndarray:
    """The rows that are dates in this order and not in the other."""
    day, month = (dates.month, dates.day) if day_first else (dates.day, dates.month)
    return dates.open_order & (day > 12) & (day <= 31) & (month <= 12) & (month >= 1)


def settle_order(parts: Sequence[DateColumn], day_first: bool | None) -> tuple[bool, list[Note]]:
    """Whether the day comes first in the whole source, and a note on how that is known."""
    if day_first is None:
        _refuse_open_six_digits([part for part in parts if part.dates.six_digits.any()])
    parts = [part for part in parts if np.any(part.dates.open_order & (part.dates.month != part.dates.day))]
    if not parts:
        return False, []
    rows = {order: sum(_only_as(part.dates, order).sum() for part in parts) for order in (True, False)}
    proof = {
        order: next(part.cite(found) for part in parts if (found := _only_as(part.dates, order)).any())
        for order in (True, False)
        if rows[order]
    }
    if day_first is not None:
        if rows[not day_first] > 0.02 * rows[day_first]:
            remedy = "Save all dates in one order." if rows[day_first] else "Leave the option out."
            raise InputError(f"`day_first={day_first}` does not fit {proof[not day_first]}. {remedy}")
        return day_first, []
    if len(proof) == 2:
        raise _ambiguous(
            f"The dates are in two orders: {proof[True]} has the day first and {proof[False]} the month. "
            f"Save them all in one order; or, if a few are mistyped, pass {_ORDER_OPTIONS}."
        )
    for part in parts:
        _refuse_year_first(part)
    order, reason = next(((o, f"{proof[o]} shows") for o in proof), None) or _order_from_context(parts)
    return order, [Note(f"Dates have the {'day' if order else 'month'} first, as {reason}.", "date_order")]


def _refuse_open_six_digits(parts: Sequence[DateColumn]) -> None:
    """032524 has the month first, but 250324 is as often written for 24 March 2025 as for 25 March 2024."""
    dates = [part.dates for part in parts]
    fitting = [((d.day <= 12) & (d.year > 2000) & (d.year <= 2031))[d.six_digits] for d in dates]
    if parts and np.concatenate(fitting).mean() > 0.95:
        raise _ambiguous(
            f"In {parts[0].cite(parts[0].dates.six_digits)} the year may come first or last. Save the dates with "
            f"four-digit years; or, if the year comes last, pass {_ORDER_OPTIONS}."
        )


def _refuse_year_first(part: DateColumn) -> None:
    """24-03-05 to 24-03-28 are days of one month, not the 24th of March in many years."""
    rows = part.dates.open_order & part.dates.short_year & (part.dates.year > 0)
    first, last = part.dates.month[rows], part.dates.year[rows] % 100
    could_be_days = rows.any() and 1 <= last.min() <= last.max() <= 31
    if could_be_days and first.min() > 12 and np.ptp(first) < np.ptp(last):
        raise _ambiguous(
            f"In {part.cite(rows)} the year may come first or last. Save the dates with four-digit years, "
            "or pass `day_first=True` if the day comes first."
        )


def _order_from_context(parts: Sequence[DateColumn]) -> tuple[bool, str]:
    found: dict[bool, str] = {}
    for part in parts:
        dates, rows = part.dates, part.dates.open_order
        for order in (True, False):
            # A spreadsheet turns the month 2017-06 into its first day, in either order.
            if part.names_month and np.all((dates.month if order else dates.day)[rows] == 1):
                found[order] = f"the first days of months in {part.where.date[0]!r} show"
        for name in part.where.others:
            others = read_dates(sample(part.columns.table[name], 20_000))
            found |= {o: f"the column {name!r} shows" for o in (True, False) if _only_as(others, o).any()}
    if len(found) == 1:
        return found.popitem()
    conventions = {part.columns.publisher.day_first for part in parts}
    if len(conventions) == 1 and (convention := conventions.pop()) is not None:
        return convention, f"exports from {parts[0].columns.publisher.name} do"
    dates = parts[0].dates
    raise _ambiguous(
        f"No date shows whether the day or the month comes first in "
        f"{parts[0].cite(dates.open_order & (dates.month != dates.day))}. Pass {_ORDER_OPTIONS}."
    )
