"""The incidents that the boosted model remembers, and how it describes a row by them.

A saved model stores its circles, so `circles_for` may change. The rest is part of the file's format.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import ADDED, AREA, MOST_METRES, Encoding, Examples
from fastcrime.features.shares import Circle, NeighbourShares

_NOWHERE = -int(MOST_METRES) - 1
_MOST_CIRCLES, _MOST_KINDS, _MOST_DAYS = 100, 100, 3_000_000  # Limits on a loaded file.
_SMOOTHING, _MOST_INDICATORS = 8.0, 32  # Chosen with the settings in boosted.py.
_ROWS_IN_CACHE = 2048  # About 2 MB at 250 columns.
_WATCH = "watch"  # Four hours of the day, as an address has too few incidents to count them by the hour.


def circles_for(names: list[str], place: bool) -> tuple[list[Circle], list[Circle]]:
    """The circles that these inputs allow: for the classes, and for the rarer types."""
    areas = [name for name in names if name.startswith(AREA)]
    alone = [name for name in names if name in ("premise", "address", "street", "hour", "weekday")]
    alone += areas + [name for name in names if name.startswith(ADDED)]
    wanted = [Circle((name,)) for name in alone]
    wanted += [Circle(pair) for pair in (("premise", "hour"), ("premise", "address"), ("address", _WATCH))]
    wanted += [Circle((area, name)) for area in areas[:1] for name in ("premise", _WATCH)]
    rarer = [Circle(("address",))]
    if place:
        wanted += [Circle(cell_m=1), Circle(cell_m=1, half_life_days=90), Circle(("premise",), 1)]
        wanted += [
            Circle((), cell_m, cells) for cell_m, cells in ((1, 3), (1, 16), (100, 16), (400, 16), (1600, 12))
        ]
        wanted += [Circle(("premise",), 100, 12), Circle(("premise",), 400, 16)]
        rarer = [Circle(cell_m=1), Circle(cell_m=400)]
    known = {*names, _WATCH} if "hour" in names else {*names}
    wanted, rarer = ([c for c in circles if known.issuperset(c.same)] for circles in (wanted, rarer))
    return wanted, rarer


@dataclass(frozen=True)
class NeighbourFeatures:
    """Past incidents, and the circles in which their classes and their rarer types are counted."""

    past: Examples
    circles: list[Circle]
    rarer_circles: list[Circle]

    @classmethod
    def of(cls, examples: Examples) -> "NeighbourFeatures":
        return cls(examples, *circles_for(list(examples.sizes), "x" in examples.frame))

    @property
    def classes(self) -> NDArray[np.int32]:
        """The classes that occur."""
        return self._counters[0].classes_

    @property
    def prior(self) -> NDArray[np.float64]:
        return self._counters[0].prior_

    @property
    def width(self) -> int:
        """The number of columns that `describe` gives."""
        counted = sum(len(counter.circles) * (len(counter.classes_) + 1) for counter in self._counters)
        return len(self.classes) + counted + len(self._plain)

    @property
    def smoothed_width(self) -> int:
        return self.width - len(self._plain) + sum(self._indicators.values())

    def has_past(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Which rows lie after the first period, and so can be described by earlier incidents."""
        starts = self._counters[0].starts_
        return _days(frame) >= (starts[0] if len(starts) else np.inf)

    def describe(self, frame: pd.DataFrame, *, as_past: bool = False) -> NDArray[np.float32]:
        """Turn encoded rows into numbers.

        First come zeros, as room for a score for each class; then the shares and the count of each circle
        and each rarer circle; then the row's own codes and coordinates.
        """
        frame = _with_watch(frame)
        rows, at = np.zeros((len(frame), self.width), np.float32), len(self.classes)
        for counter in self._counters:
            shares = counter.transform_as_past(frame) if as_past else counter.transform(frame)
            rows[:, at : at + shares.shape[1]] = shares
            at += shares.shape[1]
        rows[:, at:] = frame[self._plain].fillna(_NOWHERE).to_numpy(np.float32)
        return rows

    def shares_in(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """The circles' part of described rows, by row, circle and class, with the count last."""
        n_circles, n_classes = len(self.circles), len(self.classes)
        part = rows[:, n_classes : n_classes + n_circles * (n_classes + 1)]
        return part.reshape(len(rows), n_circles, n_classes + 1)

    def smoothed(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """Described rows as a network needs them: logs of shares and counts, and codes as indicators."""
        first, end = len(self.classes), self.width - len(self._plain)
        is_count = np.concatenate(
            [np.tile(np.append(np.zeros_like(c.prior_), 1), len(c.circles)) for c in self._counters],
            dtype=np.float32,
        )
        out = np.empty((len(rows), self.smoothed_width), np.float32)

        def smooth(_: int, start: int, stop: int) -> None:
            given, part = rows[start:stop], out[start:stop]
            part[:, :first] = given[:, :first]
            logs = np.log(given[:, first:end] + np.maximum(is_count, 1e-12))
            part[:, first:end] = logs * (1 - is_count / 2)
            at = end
            for column, size in enumerate(self._indicators.values(), end):
                part[:, at : at + size] = given[:, column, np.newaxis] == np.arange(size, dtype=np.float32)
                at += size

        for_chunks(smooth, len(rows), chunk=_ROWS_IN_CACHE, threads=thread_count(None))
        return out

    def state(self) -> dict[str, Any]:
        frame = self.past.frame
        return {
            "circles": [asdict(circle) for circle in self.circles],
            "rarer_circles": [asdict(circle) for circle in self.rarer_circles],
            "day": _days(frame),
            "kind": self.past.kind,
            "weight": self.past.weight,
            "columns": {
                name: frame[name].fillna(_NOWHERE).to_numpy(np.int32)
                for name in _counted_by(self.circles + self.rarer_circles)
            },
        }

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> "NeighbourFeatures":
        circles, rarer = (
            [_circle(part) for part in fields.parts(name, _MOST_CIRCLES)]
            for name in ("circles", "rarer_circles")
        )
        day = fields.array("day", np.int64, (None,), -_MOST_DAYS, _MOST_DAYS)
        frame, columns = pd.DataFrame({"time": day.astype("M8[D]")}), fields.part("columns")
        for name in _counted_by(circles + rarer):
            if name in ("x", "y") and encoding.plane:
                metres = columns.array(name, np.int32, day.shape, _NOWHERE, MOST_METRES)
                frame[name] = np.where(metres == _NOWHERE, np.nan, metres)
            else:
                frame[name] = columns.array(name, np.int32, day.shape, -1, encoding.sizes[name] - 1)
        kind = fields.array("kind", np.int32, day.shape, 0, _MOST_KINDS)
        weight = fields.array("weight", np.int64, day.shape, 1)
        return cls(Examples(frame, kind, weight, n_classes, encoding.sizes), circles, rarer)

    @property
    def _indicators(self) -> dict[str, int]:
        """The codes that are inputs in themselves, and how many of the commonest values get an indicator."""
        names = [name for name in self.past.sizes if name != "address" and not name.startswith(AREA)]
        return {name: min(self.past.sizes[name], _MOST_INDICATORS) for name in names}

    @property
    def _plain(self) -> list[str]:
        return (
            [*self._indicators, "x", "y"] if "hotspot distance" in self._indicators else [*self._indicators]
        )

    @cached_property
    def _counters(self) -> tuple[NeighbourShares, NeighbourShares]:
        past, frame = self.past, _with_watch(self.past.frame)
        rarer = np.maximum(past.kind, past.n_classes - 2)
        return (
            NeighbourShares(self.circles, smoothing=_SMOOTHING).fit(frame, past.label, past.weight),
            NeighbourShares(self.rarer_circles, smoothing=_SMOOTHING).fit(frame, rarer, past.weight),
        )


def _days(frame: pd.DataFrame) -> NDArray[np.int64]:
    return frame["time"].to_numpy().astype("M8[D]").astype(np.int64)


def _with_watch(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{_WATCH: frame["hour"] // 4}) if "hour" in frame else frame


def _counted_by(circles: list[Circle]) -> list[str]:
    names = {"hour" if name == _WATCH else name for circle in circles for name in circle.same}
    return [*sorted(names), "x", "y"] if any(circle.cell_m for circle in circles) else sorted(names)


def _circle(fields: Fields) -> Circle:
    same = fields.texts("same", 4)
    if {"x", "y"}.intersection(same):
        raise ValueError("a circle takes metres for a category")
    cell_m = fields.number("cell_m") if fields.has("cell_m") else None
    return Circle(tuple(same), cell_m, fields.integer("cells"), fields.number("half_life_days"))
