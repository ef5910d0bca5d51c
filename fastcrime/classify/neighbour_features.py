"""The boosted model's features: the class shares among the earlier incidents in a row's neighbourhoods.

A saved model stores its circles, so `circles_for` may change, as may the periods. The columns that a row
is turned into are part of the file's format.
"""

from bisect import bisect_right
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import ADDED, AREA, MOST_METRES, Encoding, Examples
from fastcrime.classify.network import Inputs
from fastcrime.classify.site_counts import ROWS_IN_CACHE, SiteShares
from fastcrime.features.shares import NeighbourShares, period_starts
from fastcrime.features.sites import Circle
from fastcrime.io.disclosure import snapped

NOWHERE = -int(MOST_METRES) - 1
# An address has too few incidents to count them by the hour. "watch" is the name in a model file.
FOUR_HOURS = "watch"
MOST_KINDS, _MOST_CIRCLES = 100, 100  # Limits on a loaded file.

_MOST_INDICATORS = 32  # Of one column's values.
_PERIODS = 2  # Of the training rows of a large file. Three gain no more than another seed does.


def circles_for(names: list[str], place: bool) -> tuple[list[Circle], list[Circle]]:
    """The circles that these inputs allow: for the classes, and for the rarer types."""
    areas = [name for name in names if name.startswith(AREA)]
    alone = [name for name in names if name in ("premise", "address", "street", "hour", "weekday")]
    alone += areas + [name for name in names if name.startswith(ADDED)]
    wanted = [Circle((name,)) for name in alone]
    wanted += [
        Circle(pair) for pair in (("premise", "hour"), ("premise", "address"), ("address", FOUR_HOURS))
    ]
    wanted += [Circle((area, name)) for area in areas[:1] for name in ("premise", FOUR_HOURS)]
    rarer = [Circle(("address",))]
    if place:
        wanted += [Circle(cell_m=1), Circle(cell_m=1, half_life_days=90), Circle(("premise",), 1)]
        wanted += [Circle((), cell_m, cells) for cell_m, cells in ((1, 3), (100, 16), (400, 16), (1600, 12))]
        wanted += [Circle(("premise",), 100, 12), Circle(("premise",), 400, 16)]
        rarer = [Circle(cell_m=1), Circle(cell_m=400)]
    known = {*names, FOUR_HOURS} if "hour" in names else {*names}
    wanted, rarer = ([c for c in circles if known.issuperset(c.same)] for circles in (wanted, rarer))
    return wanted, rarer


@dataclass(frozen=True)
class NeighbourFeatures:
    """Two `counters`: of the classes, and of the rarer types. `sizes` and `n_classes` are as in `Examples`."""

    counters: tuple[SiteShares | NeighbourShares, ...]
    sizes: dict[str, int]
    n_classes: int

    @classmethod
    def by_period(cls, examples: Examples, most_values: int) -> tuple[list[int], list["NeighbourFeatures"]]:
        """Cut the latest rows, which `transform` turns into at most so many values, at the periods' starts.

        Gives the row at which each part begins, then the end; and what is known before the period of each.
        """
        past = replace(examples, frame=with_four_hours(examples.frame))
        counted = list(zip(circles_for(list(past.sizes), "x" in past.frame), labels_of(past), strict=True))
        empty = tuple(SiteShares.empty(circles, past, label) for circles, label in counted)
        first = len(past) - most_values // cls(empty, past.sizes, past.n_classes).width
        starts = period_starts(examples.days)
        if (
            len(starts) and first > len(past) // 4
        ):  # The older rows are history enough, so the periods can be short.
            latest = examples.days[first:]
            starts = np.unique(latest[np.arange(_PERIODS) * len(latest) // _PERIODS].clip(starts[0]))
        ends = [*examples.days.searchsorted(starts).tolist(), len(past)]
        ends = ends[max(bisect_right(ends, first) - 1, 0) :]
        counters = (SiteShares.before(ends, circles, past, label) for circles, label in counted)
        known = [cls(pair, past.sizes, past.n_classes) for pair in zip(*counters, strict=True)]
        return [max(end, first) for end in ends], known

    @property
    def circles(self) -> list[Circle]:
        return list(self.counters[0].circles)

    @property
    def classes(self) -> NDArray[np.int32]:
        """The classes that occur."""
        return self.counters[0].classes_

    @property
    def prior(self) -> NDArray[np.float64]:
        return self.counters[0].prior_

    @property
    def width(self) -> int:
        """The number of columns that `transform` gives."""
        counted = sum(len(counter.circles) * (len(counter.classes_) + 1) for counter in self.counters)
        return len(self.classes) + counted + len(self._plain)

    @property
    def network_width(self) -> int:
        return self.width - len(self._plain) + sum(self._indicators.values())

    def transform(self, frame: pd.DataFrame, out: NDArray[np.float32] | None = None) -> NDArray[np.float32]:
        """Turn encoded rows into numbers.

        First come zeros, as room for a score for each class; then the shares and the count of each circle
        and each rarer circle; then the row's own codes and coordinates.
        """
        frame, at = with_four_hours(frame), len(self.classes)
        rows = np.zeros((len(frame), self.width), np.float32) if out is None else out
        for counter in self.counters:
            part = rows[:, at : at + len(counter.circles) * (len(counter.classes_) + 1)]
            if isinstance(counter, SiteShares):
                SiteShares.transform(counter, frame, part)
            else:
                part[:] = counter.transform(frame)
            at += part.shape[1]
        rows[:, at:] = self._own_values(frame).fillna(NOWHERE).to_numpy(np.float32)
        return rows

    def shares_in(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """The circles' part of transformed rows, by row, circle and class, with the count last."""
        n_circles, n_classes = len(self.circles), len(self.classes)
        part = rows[:, n_classes : n_classes + n_circles * (n_classes + 1)]
        return part.reshape(len(rows), n_circles, n_classes + 1)

    def to_network_inputs(self, rows: NDArray[np.float32]) -> Inputs:
        """Take the logs of the shares and counts in `rows`, in place, and turn the codes into indicators."""
        first, end = len(self.classes), self.width - len(self._plain)
        is_count = np.concatenate(
            [np.tile(np.append(np.zeros_like(c.prior_), 1), len(c.circles)) for c in self.counters],
            dtype=np.float32,
        )
        sizes = np.array(list(self._indicators.values()), np.int32)
        codes = rows[:, end : end + len(sizes)].astype(np.int32)

        def take_logs(_: int, start: int, stop: int) -> None:
            logs = rows[start:stop, first:end] + np.maximum(is_count, 1e-12)
            np.multiply(np.log(logs, out=logs), 1 - is_count / 2, out=rows[start:stop, first:end])

        for_chunks(take_logs, len(rows), chunk=ROWS_IN_CACHE, threads=thread_count(None))
        is_set = (codes >= 0) & (codes < sizes)
        columns = codes * is_set + (sizes.cumsum(dtype=np.int32) - sizes)
        starts = np.arange(len(rows) + 1, dtype=np.int32) * len(sizes)
        entries = is_set.astype(np.float32).ravel(), columns.ravel(), starts
        return Inputs(rows, end, csr_array(entries, (len(rows), sizes.sum())))

    def state(self) -> dict[str, Any]:
        return {
            "counters": [
                {"circles": [asdict(circle) for circle in counter.circles], **counter.state()}
                for counter in cast("tuple[SiteShares, ...]", self.counters)
            ]
        }

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> "NeighbourFeatures":
        counters = tuple(
            SiteShares.restore(part, restore_circles(part, "circles", encoding), most)
            for part, most in zip(fields.parts("counters", 2), (n_classes, MOST_KINDS), strict=True)
        )
        return cls(counters, encoding.sizes, n_classes)

    def _own_values(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Coordinates are on a grid, or a tree's threshold would lie beside those of one incident."""
        return frame[self._plain].assign(
            **{axis: snapped(frame[axis]) for axis in "xy" if axis in self._plain}
        )

    @property
    def _indicators(self) -> dict[str, int]:
        """The codes that are inputs in themselves, and how many of the commonest values get an indicator."""
        names = [name for name in self.sizes if name != "address" and not name.startswith(AREA)]
        return {name: min(self.sizes[name], _MOST_INDICATORS) for name in names}

    @property
    def _plain(self) -> list[str]:
        return (
            [*self._indicators, "x", "y"] if "hotspot distance" in self._indicators else [*self._indicators]
        )


def labels_of(past: Examples) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """What the two counters count: the classes, and the rarer types beside all classes as one."""
    return past.label, np.maximum(past.kind, past.n_classes - 2)


def with_four_hours(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{FOUR_HOURS: frame["hour"] // 4}) if "hour" in frame else frame


def counted_by(circles: list[Circle]) -> list[str]:
    """The columns of an encoded frame that these circles need."""
    names = {"hour" if name == FOUR_HOURS else name for circle in circles for name in circle.same}
    return [*sorted(names), "x", "y"] if any(circle.cell_m for circle in circles) else sorted(names)


def restore_circles(fields: Fields, name: str, encoding: Encoding) -> list[Circle]:
    circles = []
    for part in fields.parts(name, _MOST_CIRCLES):
        same, cell_m = part.texts("same", 4), part.number("cell_m") if part.has("cell_m") else None
        if {"x", "y"}.intersection(same) or not (same or cell_m):
            raise ValueError("a circle takes metres for a category, or has no sites")
        circles.append(Circle(tuple(same), cell_m, part.integer("cells"), part.number("half_life_days")))
    if set(counted_by(circles)).difference(encoding.sizes, "xy" if encoding.plane else ""):
        raise ValueError("a circle needs an input that it lacks")
    return circles
