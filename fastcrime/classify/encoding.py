"""Incidents as the numbers that every kind of model starts from."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.classify.archive import VERSION, Fields
from fastcrime.classify.inputs import CALENDAR_PARTS, InputColumns
from fastcrime.classify.split import evenly_spaced
from fastcrime.features import HotspotDistance
from fastcrime.features.calendar import PARTS, Calendar
from fastcrime.features.categories import codes_of, levels_of
from fastcrime.geo import Projection
from fastcrime.io import Incidents
from fastcrime.io.disclosure import LEAST_EVENTS, snapped, without_units
from fastcrime.io.values import TEXT, name_key
from fastcrime.neighbors.centroid import nearest_centroid

AREA, ADDED = "area: ", "column: "
MOST_METRES = 3e7  # Farther than any two places on Earth.

_MARGIN_M, _BOX_GRID_M, _SAMPLED_ROWS = 25_000.0, 1_000.0, 20_000  # Conventions.
_HOTSPOT_BANDS_M = 50.0 * 2.0 ** np.arange(9)  # Part of the model file's format.
_CALENDAR_CODES = {"hour": 24, "weekday": 7, "day": 32, "month": 13}


@dataclass(frozen=True)
class Plane:
    """Where a model's incidents lie: the projection, a box around them, and their hotspots, in metres."""

    projection: Projection
    box: NDArray[np.float64]
    hotspots: NDArray[np.float64]

    @classmethod
    def fit(cls, events: pd.DataFrame) -> "Plane":
        """Learn from a row for each event. Every figure is on a grid, and none rests on under five events."""
        degrees, fifth = (
            events[["longitude", "latitude"]].to_numpy(),
            min(LEAST_EVENTS, (len(events) + 1) // 2),
        )
        order = np.argpartition(degrees, [fifth - 1, -fifth], axis=0)
        # A sample gives the centre and the hotspots. The box needs the outermost events too.
        degrees = degrees[
            np.union1d(evenly_spaced(len(events), _SAMPLED_ROWS), [order[:fifth], order[-fifth:]])
        ]
        middle = Projection.around(*degrees.T)
        projection = Projection(round(middle.longitude, 1), round(middle.latitude, 1))
        points = projection.to_metres(*degrees.T)
        corners = np.partition(points, [fifth - 1, -fifth], axis=0)[[fifth - 1, -fifth]]
        box = snapped(corners, _BOX_GRID_M) + np.array([[-_MARGIN_M], [_MARGIN_M]])
        hotspots = HotspotDistance(coordinates="metres").fit(points)
        return cls(
            projection, box.clip(-MOST_METRES, MOST_METRES), np.unique(snapped(hotspots.centroids_), axis=0)
        )

    def columns(self, table: pd.DataFrame) -> dict[str, NDArray[Any]]:
        """Whole metres east and north, and the band of the distance to the nearest hotspot."""
        points = self.projection.to_metres(table["longitude"], table["latitude"]).round()
        inside = ((points >= self.box[0]) & (points <= self.box[1])).all(axis=1)
        points[~inside] = np.nan  # What is known of one city says nothing about another.
        band = np.full(len(points), -1, np.int8)
        if inside.any():
            band[inside] = np.digitize(nearest_centroid(points[inside], self.hotspots)[0], _HOTSPOT_BANDS_M)
        return {"x": points[:, 0], "y": points[:, 1], "hotspot distance": band}


@dataclass(frozen=True)
class Encoding:
    """Turns incidents into a frame of ``time``, ``x`` and ``y`` (NaN if unknown) and codes (-1 if unknown).

    The codes are the calendar's parts, ``hotspot distance``, ``premise``, ``address``, ``street`` (the
    address's last word, such as "Avenue" or "Supermarket"), and the file's columns under a prefix.
    `version` is that of the model file: in version 1, an address keeps its flat number.
    """

    plane: Plane | None
    calendar: tuple[str, ...]
    levels: dict[str, list[str]]
    version: int = VERSION

    @classmethod
    def fit(cls, events: Incidents, inputs: InputColumns) -> "Encoding":
        """Learn the hotspots, and the values that five events have, from a row for each event."""
        names = [*inputs.site, "street"] if "address" in inputs.site else [*inputs.site]
        names += [AREA + name for name in inputs.areas] + [ADDED + name for name in inputs.added]
        columns = _columns(events.table, names, VERSION)
        levels = {name: levels_of(column, LEAST_EVENTS) for name, column in columns.items()}
        return cls(Plane.fit(events.table) if inputs.place else None, inputs.calendar, levels)

    def cut_to(self, sizes: dict[str, int]) -> "Encoding":
        """The same with only these columns' levels, and only so many of each."""
        return replace(
            self,
            levels={name: levels[: sizes[name]] for name, levels in self.levels.items() if name in sizes},
        )

    @property
    def sizes(self) -> dict[str, int]:
        """For each column of codes, a number that they are all below."""
        sizes = {part: _CALENDAR_CODES[part] for part in self.calendar}
        if self.plane:
            sizes["hotspot distance"] = len(_HOTSPOT_BANDS_M) + 1
        return sizes | {name: max(len(levels), 1) for name, levels in self.levels.items()}

    def transform(self, incidents: Incidents) -> pd.DataFrame:
        """Encode every row. What the incidents lack is unknown."""
        table = incidents.table
        frame = Calendar(self.calendar).transform(table)
        for part in set(self.calendar).difference(CALENDAR_PARTS[incidents.precision]):
            frame[part] = np.int8(-1)
        columns = _columns(table, list(self.levels), self.version)
        codes = {name: codes_of(columns[name], levels) for name, levels in self.levels.items()}
        metres = self.plane.columns(table) if self.plane else {}
        return frame.assign(time=table["time"].dt.floor("D"), **metres, **codes)

    def state(self) -> dict[str, Any]:
        columns = [{"name": name, "levels": levels} for name, levels in self.levels.items()]
        return {"plane": self.plane and asdict(self.plane), "calendar": self.calendar, "columns": columns}

    @classmethod
    def restore(cls, fields: Fields, version: int) -> "Encoding":
        plane = None
        if fields.has("plane"):
            stored = fields.part("plane")
            centre = stored.part("projection")
            plane = Plane(
                Projection(centre.number("longitude"), centre.number("latitude")),
                stored.array("box", np.float64, (2, 2), -MOST_METRES, MOST_METRES),
                stored.array("hotspots", np.float64, (None, 2)),
            )
        calendar = tuple(fields.texts("calendar"))
        levels = {column.text("name"): column.texts("levels") for column in fields.parts("columns", 100)}
        names = {name for name in levels if not name.startswith((AREA, ADDED))}
        if set(calendar) - set(PARTS) or names - {"premise", "address", "street"}:
            raise ValueError("it has an unknown kind of input")
        if plane and not len(plane.hotspots):
            raise ValueError("it has no hotspots")
        return cls(plane, calendar, levels, version)


def plain_name(name: str) -> str:
    """The name by which the user knows a column of codes."""
    return name.partition(": ")[2] or name


def withhold(frame: pd.DataFrame, names: list[str], rows: NDArray[np.bool_] | bool = True) -> pd.DataFrame:
    """Make these columns of an encoded frame unknown in these rows."""
    hidden = np.broadcast_to(rows, len(frame))
    return frame.assign(
        **{name: frame[name].mask(hidden, np.nan if name in ("x", "y") else -1) for name in names}
    )


def input_groups(frame: pd.DataFrame) -> dict[str, list[str]]:
    """The columns of an encoded frame that come from each of the user's inputs."""
    groups: dict[str, list[str]] = {}
    sources = dict.fromkeys(("x", "y", "hotspot distance"), "coordinates") | {"street": "address"}
    for name in frame.columns.drop("time"):
        groups.setdefault(sources.get(name, plain_name(name)), []).append(name)
    return groups


def place_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of an encoded frame that say where, and so can stand in for each other."""
    where = "x", "y", "hotspot distance", "address", "street"
    return [name for name in frame if name in where or name.startswith(AREA)]


def _columns(table: pd.DataFrame, names: list[str], version: int) -> dict[str, pd.Series]:
    columns = {name: _column(table, "address" if name == "street" else plain_name(name)) for name in names}
    if addressed := [name for name in names if name in ("address", "street")]:
        address = columns[addressed[0]] if version == 1 else without_units(columns[addressed[0]])
        columns |= {name: address if name == "address" else _last_words(address) for name in addressed}
    return columns


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    spelled = [column for column in table if name_key(column) == name_key(name)]
    if not spelled:
        return pd.Series(None, index=table.index, dtype=TEXT)
    return table[name if name in spelled else spelled[0]]


def _last_words(column: pd.Series) -> pd.Series:
    codes, addresses = pd.factorize(column)
    last_words = pd.Index(addresses.astype(TEXT)).str.strip().str.replace(r"^.*\s", "", regex=True)
    word, words = pd.factorize(last_words)
    return pd.Series(pd.Categorical.from_codes(np.append(word, -1)[codes], words))


@dataclass(frozen=True)
class Examples:
    """Encoded incidents in time order, with their types as `Classes.kinds` numbers them.

    `is_event` marks one row of each event. Only those count towards the size of a group.
    """

    frame: pd.DataFrame
    kind: NDArray[np.int32]
    weight: NDArray[np.int64]
    is_event: NDArray[np.bool_]
    n_classes: int
    sizes: dict[str, int]

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def label(self) -> NDArray[np.int32]:
        """Each row's class."""
        return np.minimum(self.kind, self.n_classes - 1)

    @cached_property
    def days(self) -> NDArray[np.int64]:
        """Each row's day, counted from 1970-01-01."""
        return self.frame["time"].to_numpy().astype("M8[D]").astype(np.int64)

    @property
    def prior(self) -> NDArray[np.float64]:
        """The classes' shares. None is 0: a class that was not seen may yet occur."""
        offences = np.bincount(self.label, self.weight, self.n_classes) + 0.5
        return offences / offences.sum()

    def take(self, rows: NDArray[np.intp]) -> "Examples":
        frame = self.frame.iloc[rows].reset_index(drop=True)
        kind, weight, is_event = self.kind[rows], self.weight[rows], self.is_event[rows]
        return replace(self, frame=frame, kind=kind, weight=weight, is_event=is_event)

    def without_rare_codes(self) -> "Examples":
        """The same, with every code unknown that under five events have, such as an hour in a small file."""
        frame = self.frame
        for name, size in self.sizes.items():
            codes = frame[name].to_numpy().astype(np.intp) + 1
            rare = np.bincount(codes, self.is_event, size + 1) < LEAST_EVENTS
            if (rows := rare[codes] & (codes > 0)).any():
                frame = withhold(frame, [name], rows)
        return replace(self, frame=frame)

    def one_by_one(self, most: int) -> "Examples":
        """A row for each offence, for models that take no weights; if there are over `most`, a sample."""
        ends = self.weight.cumsum()
        rows = ends.searchsorted(np.linspace(0, ends[-1] - 1, min(ends[-1], most)).round(), side="right")
        is_event = self.is_event[rows] & (np.diff(rows, prepend=-1) > 0)
        return replace(self.take(rows), weight=np.ones(len(rows), np.int64), is_event=is_event)
