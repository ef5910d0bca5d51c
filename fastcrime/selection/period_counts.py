"""Events counted by block for the change test: like for like in days, agencies and reporting age."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats, Indices, Mask
from fastcrime.io import Incidents
from fastcrime.selection.calendar import day_numbers
from fastcrime.selection.periods import RECENT_DAYS, Pairing, Period
from fastcrime.selection.rows import Selection
from fastcrime.stats.change import ALPHA, Blocks, ChangeTest, seasonal_ratios, verdicts

_HISTORY_YEARS = 4  # A convention: enough for each season three times over, and still the same city.
# A period this long holds a change of season, so against another year it is paired by blocks of 28 days.
# Against the period before, its blocks stay weeks up to twice this length, to leave enough degrees of freedom.
_LONG_DAYS = 3 * RECENT_DAYS
# A report date that is later than all the others by more than this is probably mistyped.
_REPORTING_GAP = np.timedelta64(14, "D")
_WEEK_DAYS = 7
_NOTABLE_SHIFT = 0.02  # In the share of events that have an area. A convention: less moves no verdict.


@dataclass(frozen=True)
class TableCounts:
    """The counts behind a table of changes, whose rows are types, areas or places.

    Attributes
    ----------
    shown : ndarray of shape (2, rows)
        The current and the earlier offences, as a report gives them.
    blocks : Blocks
        What is tested: the same by block, less likely duplicates.
    least_dispersion : ndarray of shape (rows,)
        Over 1 where incidents have several offences each.
    tested : ndarray of bool, shape (rows,)
        Which rows get a verdict.
    all_history : ndarray of shape (1, blocks)
        The history of the whole source, which gives the season of a small row.
    """

    shown: NDArray[np.int64]
    blocks: Blocks
    least_dispersion: Floats
    tested: Mask
    all_history: Floats

    def take(self, rows: slice) -> "TableCounts":
        parts = self.shown[:, rows], self.blocks.take(rows), self.least_dispersion[rows], self.tested[rows]
        return TableCounts(*parts, self.all_history)


def reports_known_by(incidents: Incidents) -> pd.Timestamp | None:
    """The day on which the source was exported, as its report dates show; None without them."""
    if "reported" not in incidents.table or incidents.table["reported"].dtype.kind != "M":
        return None
    days = np.sort(incidents.table["reported"].dropna().to_numpy().astype("M8[D]"))
    if not len(latest := days[len(days) * 9 // 10 :]):
        return None
    return pd.Timestamp(latest[np.append(np.diff(latest) > _REPORTING_GAP, True).argmax()])


def _period_blocks(period: Period, current: Period, by_month: bool, long: bool) -> Indices:
    """The block of each day: its month, or else its week, or in a `long` period its 28 days."""
    if by_month:
        return pd.factorize(period.days.to_period("M"))[0]
    size = RECENT_DAYS if long else _WEEK_DAYS
    # Whole weeks back from the end, so that each block has every weekday. The first takes the days left over.
    last = max(len(current.days) // size, 1) - 1
    return (last - np.arange(len(period.days))[::-1] // size).clip(0)


def _history_blocks(days: pd.DatetimeIndex, last: pd.Timestamp, monthly: bool, size: int) -> Indices:
    """How many months, or blocks of `size` days, lie between each day and the one that ends on `last`, or -1."""
    if monthly:
        return np.asarray((last.year - days.year) * 12 + last.month - days.month - 1).clip(-1)
    return np.asarray((last - days).days // size - 1).clip(-1)


def _exposure(selection: Selection, block_of_day: pd.DataFrame, size: int) -> Blocks:
    """The days of each block on the chosen weekdays, so that one more Saturday does not pass for a rise."""

    def by_block(side: str, days: Mask) -> Floats:
        return np.bincount(block_of_day[side] + 1, days)[np.newaxis, 1:].astype(float)

    days = block_of_day.index
    exposure = Blocks(*(by_block(side, selection.criteria.on_days(days)) for side in Blocks._fields))
    known = days.isin(selection.calendar.complete)
    exposure.history[(by_block("history", ~known) > 0) | (by_block("history", known) < size)] = np.nan
    return exposure


class PeriodCounts:
    """Counts a selection's events in a pair of periods, and tests the change.

    Attributes
    ----------
    days : Blocks
        The exposure: the days in each block that the filters allow, or NaN for one of history that lacks a day.
    block_of_day : pandas.DataFrame
        Each day's block in the `current` period, the `earlier` and the `history`, or -1.
    year, span : int
        In blocks of history: a year, and how far apart the periods are (0 if they share their season).
    paired : bool
        Whether each current block is set against its own earlier one.
    """

    def __init__(self, selection: Selection, periods: Pairing) -> None:
        self.selection, self.periods = selection, periods
        calendar, by_month = selection.calendar, selection.incidents.precision == "month"
        last, back = periods.current.days[-1], periods.back
        monthly = by_month or (isinstance(back, pd.DateOffset) and last.is_month_end)
        apart = (last - (last - back)).days
        size = _WEEK_DAYS if apart < RECENT_DAYS else RECENT_DAYS
        self.year = 12 if monthly else 364 // size
        same_season = apart >= 364 and abs(apart - 365 * round(apart / 365)) < _WEEK_DAYS
        self.span = 0 if same_season else round(apart * self.year / 365)
        long = len(periods.current.days) >= (_LONG_DAYS if same_season else 2 * _LONG_DAYS)

        # For each day, its block in the current period, the earlier and the history. A last item is for no day.
        both = periods.current.days.union(periods.earlier.days).union(calendar.days.index)
        days = pd.date_range(both[0], both[-1])
        blocks = np.full((3, len(days) + 1), -1)
        for side, period in enumerate((periods.current, periods.earlier)):
            blocks[side, days.get_indexer(period.days)] = _period_blocks(
                period, periods.current, by_month, long
            )
        past = _history_blocks(days, last, monthly, size)
        blocks[2, :-1] = np.where(past < _HISTORY_YEARS * self.year, past, -1)
        self.paired = same_season and (long or by_month) and blocks[0].max() == blocks[1].max() > 0

        self.block_of_day = pd.DataFrame(blocks[:, :-1].T, days, list(Blocks._fields))
        self.days = _exposure(selection, self.block_of_day, size)
        day = day_numbers(selection.incidents.table["time"], days)
        self._rows = [np.flatnonzero(side[day] >= 0) for side in blocks]
        self._rows[:2] = (rows[self._comparable(rows, side)] for side, rows in enumerate(self._rows[:2]))
        self._blocks = [side[day[rows]] for side, rows in zip(blocks, self._rows, strict=True)]

    def _comparable(self, rows: Indices, earlier: int) -> Mask:
        """Which of a period's rows have a counterpart: their agency has both days, and they were reported in time."""
        incidents, back = self.selection.incidents, self.periods.back
        table, kept = incidents.table, np.ones(len(rows), bool)
        days = (self.periods.earlier if earlier else self.periods.current).days
        counterparts = days + back if earlier else days - back
        for name, own in self.selection.calendar.agencies.items():
            if len(lacking := days[~(days.isin(own.recorded) & counterparts.isin(own.recorded))]):
                theirs = (table[incidents.quality.agency_column].iloc[rows] == name).to_numpy()
                kept &= ~(theirs & Period(lacking).holds(table["time"].iloc[rows]))
        if known := reports_known_by(incidents):
            late = table["reported"].iloc[rows].dt.normalize() > (known - back if earlier else known)
            kept &= ~late.to_numpy()
        return kept

    def blocks(self, amounts: NDArray[np.int64], group: Indices | None = None, size: int = 1) -> Blocks:
        """The sums of `amounts` by block, for each of `size` groups. Rows of the group -1 are left out."""
        sums = []
        for rows, block, days in zip(self._rows, self._blocks, self.days, strict=True):
            n = days.shape[1]
            cell = n + block if group is None else (group[rows] + 1) * n + block
            totals = np.bincount(cell, amounts[rows], (size + 1) * n)[n:].reshape(size, n)
            sums.append(np.where(np.isnan(days), np.nan, totals))
        return Blocks(*sums)

    def of_total(self) -> TableCounts:
        """The chosen events, as one row."""
        events, group = self.selection.events, self.selection.chosen.astype(np.intp) - 1
        return replace(self._table(events.offences, events.evidence, group, 1), tested=np.ones(1, bool))

    def of_types(self, kind: Indices, size: int) -> TableCounts:
        """A row for each type, by number. Those not chosen are there too, so that the choice changes no row."""
        events, faults = self.selection.events, self.selection.faults
        group = np.where(self.selection.matched, kind, -1)
        table = self._table(events.offences_by_type, events.evidence_by_type, group, size)
        return replace(table, tested=table.tested & (np.bincount(kind, ~faults["other_type"], size) > 0))

    def of_areas(self, area: Indices, size: int) -> TableCounts:
        """A row for each area, by number."""
        events, group = self.selection.events, np.where(self.selection.chosen, area, -1)
        return self._table(events.offences, events.evidence, group, size)

    def of_cells(self, area: Indices, areas: int, kind: Indices, kinds: int) -> TableCounts:
        """A row for each area for the first of the chosen types, then for the second, and so on."""
        events, group = self.selection.events, np.where(self.selection.chosen, kind * areas + area, -1)
        return self._table(events.offences_by_type, events.evidence_by_type, group, kinds * areas)

    def judge_total(self, table: TableCounts) -> tuple[pd.DataFrame, float]:
        """One row of figures, and its dispersion."""
        test = self._test(table)
        return self._figures(table, test, test.p), float(test.dispersion[0])

    def judge(self, table: TableCounts, exposure: Blocks | None = None) -> pd.DataFrame:
        """Figures for each row, judged against its own past."""
        test = self._test(table, exposure)
        return self._figures(table, test, test.p)

    def judge_areas(self, table: TableCounts, areas: int, *, last_unknown: bool) -> pd.DataFrame:
        """Figures for each area, tested against its own past and against the other areas.

        The rows come in groups of `areas`, one group a type. The test against the others cancels city-wide variation,
        and so can find a smaller change. Either may give the verdict, at half the level each (Bonferroni).
        With `last_unknown`, the last row of each group holds the events that lack an area.
        """
        runs = (table.take(slice(first, first + areas)) for first in range(0, len(table.tested), areas))
        tests = zip(*(self._area_tests(run, last_unknown) for run in runs), strict=True)
        own, city = (ChangeTest.stacked(some) for some in tests)
        own_p, city_p = own.p, city.p
        agree = (own_p <= ALPHA) & (own.direction == city.direction)
        p = np.minimum(1, 2 * np.minimum(own_p, np.where(agree, city_p, 1)))
        return self._figures(table, own, p).assign(
            against_city=verdicts(city_p, city.direction, table.tested)[1]
        )

    def _area_tests(self, table: TableCounts, last_unknown: bool) -> tuple[ChangeTest, ChangeTest]:
        own = self._test(table)
        rest = Blocks(*(part + 0.5 for part in table.blocks.rest()))
        # The others' counts are uncertain too.
        least = table.least_dispersion * (
            1 + (own.current + own.earlier) / (rest.current.sum(1) + rest.earlier.sum(1))
        )
        city = ChangeTest.of(table.blocks, rest, least, paired=self.paired)
        # Where geocoding lags, every area loses events to the unknown one. That must not count as a fall.
        now, before = (table.shown[:, :-1].sum(axis=1) + 0.5) / (table.shown.sum(axis=1) + 0.5)
        if last_unknown and abs(now / before - 1) > _NOTABLE_SHIFT:
            shift = np.append(np.full(len(least) - 1, now / before), 1)
            own, city = own.allowing(shift), city.allowing(shift)
        return own, city

    def by_place(self, place: Indices, size: int, exposure: Blocks) -> pd.DataFrame:
        """Figures for each place on a map, by number."""
        events = self.selection.events
        table = self._table(events.offences, events.evidence, place, size)
        return self.judge(replace(table, tested=np.ones(size, bool)), exposure)

    def by_cell(
        self, cell: Indices, size: int, exposure: Blocks, around: Callable[[Floats], Floats], tested: Mask
    ) -> NDArray[np.str_]:
        """The verdict on the sums `around` each of the `tested` cells. History would only cost memory here."""
        evidence, parts = self.selection.events.independent, []
        for rows, block, days in zip(self._rows[:2], self._blocks, self.days, strict=False):
            among = (rows[block == number] for number in range(days.shape[1]))
            sums = (np.bincount(cell[some] + 1, evidence[some], size + 1)[1:] for some in among)
            parts.append(np.column_stack([around(one.astype(float))[tested] for one in sums]))
        counts = Blocks(parts[0], parts[1], parts[0][:, :0])
        exposure = exposure._replace(history=np.empty((1, 0)))
        test = ChangeTest.of(counts, exposure, np.ones(len(parts[0])), paired=self.paired)
        return verdicts(test.p, test.direction)[1]

    def exposure_on_a_map(self, mapped: Mask) -> Blocks | None:
        """The days of each block times its share of events with a place, since fewer being located is no fall.

        None if a period has events but none on the map.
        """
        offences = self.selection.events.offences
        placed, every = (self.blocks(offences * rows) for rows in (mapped, self.selection.chosen))
        if any(whole.sum() and not part.sum() for part, whole in [*zip(placed, every, strict=True)][:2]):
            return None
        shares = ((part + 0.5) / (whole + 0.5) for part, whole in zip(placed, every, strict=True))
        return Blocks(*(days * share for days, share in zip(self.days, shares, strict=True)))

    def rows_of(self, earlier: bool) -> Indices:
        """The numbers of the rows that count in the current period, or in the earlier."""
        return self._rows[earlier]

    @cached_property
    def _all_history(self) -> Floats:
        return self.blocks(self.selection.events.evidence_by_type).history

    def _table(
        self, offences: NDArray[np.int64], evidence: NDArray[np.int64], group: Indices, size: int
    ) -> TableCounts:
        def sums(amounts: NDArray[np.int64], power: int = 1) -> NDArray[np.int64]:
            sides = self._rows[:2]
            counts = [np.bincount(group[rows] + 1, amounts[rows] ** power, size + 1)[1:] for rows in sides]
            return np.array(counts).round().astype(np.int64)

        shown, counts = sums(offences), self.blocks(evidence, group, size)
        # The offences of one incident are not independent. Those in a table of totals are.
        squares = sums(evidence, 2 - self.selection.events.aggregated).sum(axis=0)
        least = np.maximum(squares / (counts.current.sum(axis=1) + counts.earlier.sum(axis=1)).clip(1), 1)
        return TableCounts(shown, counts, least, shown.sum(axis=0) > 0, self._all_history)

    def _test(self, table: TableCounts, exposure: Blocks | None = None) -> ChangeTest:
        seasons = partial(
            seasonal_ratios, table.blocks.history, table.all_history, self.days.history, self.year
        )
        now, before = seasons()
        if self.span != 1:
            now = seasons(self.span)[0] if self.span else np.ones(len(now))
        return ChangeTest.of(
            table.blocks,
            exposure or self.days,
            table.least_dispersion,
            paired=self.paired,
            season=(now, before),
        )

    def _figures(self, table: TableCounts, test: ChangeTest, p: Floats) -> pd.DataFrame:
        """The columns of a `Comparison`."""
        current, earlier = table.shown
        ratio = current / np.where(earlier > 0, earlier, np.nan)
        q, verdict = verdicts(p, test.direction, table.tested)
        # Repeats are in the counts shown but not in the test, so the range is scaled to match.
        scale = (current + earlier + 1) / (test.current + test.earlier + 1)
        low, high = ((end * scale).round().astype(np.int64) for end in test.usual_range())
        lengths = max(self.days.current.sum(), 1) / max(self.days.earlier.sum(), 1)
        change = {"change": ratio - 1, "daily_change": ratio / lengths - 1}
        judged = {"p": p, "q": q, "verdict": verdict, "usual_low": low, "usual_high": high}
        return pd.DataFrame({"current": current, "earlier": earlier, **change, **judged})
