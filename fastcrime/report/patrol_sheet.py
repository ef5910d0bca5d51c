"""The patrol sheet: ten numbered places on a map, a table beside it, and a close-up of each place's streets.

One `PatrolSheet` gives the first printed page of a report, and the page of a PNG or PDF export.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from fastcrime.io.recognise.subjects import area_kind
from fastcrime.report.blocks import Block
from fastcrime.report.colours import INK, Scale
from fastcrime.report.maps import LAND
from fastcrime.report.print_map import PAGE_WIDTH_IN, PLAIN, PrintMap, as_png, blank_figure
from fastcrime.report.print_table import SOFT, Columns, Line, draw_table, table_height

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

    from fastcrime.geo import Grid, Projection
    from fastcrime.io.context.streets import StreetLines
    from fastcrime.selection.areas import Areas

ON_SHEET = 10  # The places that fit one page in legible type, and that a briefing can cover.
# Pale enough for the numbers and names to stand out, and in order of lightness for a grey print.
SHADES = ("#fdeebe", "#fbc87a", "#f2894f", "#c9413f")
_ENLARGED = "#e2eef7"  # None of `SHADES`, which the legend beside it would read as a density.
_STEPS = (1, 2, 5, 10)  # Where each shade starts, in multiples of the average.
_MOST_DOTS = 5  # In a close-up.
_NAMED_DOTS = 2  # In a close-up whose streets have no names.
_LEAST_CROWD, _CROWD_SHARE = 5, 0.05  # So many places within this share of the map are a crowd; conventions.
_WIDE_FRAME = 0.2  # Degrees around: over some 5 km, the shading has more than one colour to show.
_ACROSS = 5  # Close-ups in a row.
_MAP_SHARE = 0.345  # Of the page's width, for a map that has the table beside it.


@dataclass(frozen=True, eq=False, repr=False)
class PatrolSheet:
    """The top places, ready to draw.

    Attributes
    ----------
    places : pandas.DataFrame
        Indexed by their numbers, with `geometry` in degrees and the `colour` of each number.
    columns : dict of str to list of list of Line
        For each heading, the lines of each place's cell. The first column takes the room that the others leave.
    shade : callable
        Draws the crime of the whole city on a map.
    city : shape
        What the map shows where there are no streets or beats to find one's way by.
    caption : str
    streets, beats, credits
        What to draw under the places, and whom to name for it.
    dots : pandas.DataFrame, optional
        The `address`, `longitude`, `latitude` and `incidents` of the repeat addresses, for the close-ups.
    """

    places: pd.DataFrame
    columns: Columns
    shade: Callable[[PrintMap], None]
    city: Any
    caption: str
    streets: "StreetLines | None" = None
    beats: "Areas | None" = None
    credits: Sequence[str] = ()
    dots: pd.DataFrame | None = None

    @property
    def _shapes(self) -> NDArray[np.object_]:
        return self.places["geometry"].to_numpy()

    @property
    def _rows_of_close_ups(self) -> int:
        return 0 if self.streets is None else -(-len(self.places) // _ACROSS)

    @property
    def _view(self) -> Any:
        """Around the places, if streets or beats show where that is; otherwise the whole city."""
        box = shapely.envelope(shapely.GeometryCollection(list(self._shapes)))
        if len(self.places) > 2 and (
            self.streets is not None or (self.beats and self.beats.layer is not None)
        ):
            return box.buffer(0.1 * np.sqrt(box.area) + 0.004)
        return shapely.GeometryCollection([box, self.city])

    def draw(self, ax: "Axes") -> None:
        """Draw the map of all the places."""
        self._numbered(self._map(PrintMap(ax, self._view, credits=self.credits)), self.places)

    def _map(self, drawn: PrintMap) -> PrintMap:
        self._ground(drawn, self._shapes)
        self.shade(drawn)
        return drawn

    def _numbered(self, drawn: PrintMap, places: pd.DataFrame) -> None:
        drawn.places(places["geometry"].to_numpy(), places.index, list(places["colour"]))

    def _maps(self, figure: "Figure | SubFigure") -> None:
        """The map. Without close-ups, a crowd of places is enlarged beside it."""
        west, south, east, north = self._view.bounds
        reach = _CROWD_SHARE * max(east - west, north - south)
        near = shapely.distance(self._shapes[:, None], self._shapes) < reach
        crowd = near[near.sum(axis=1).argmax()] if len(near) else np.zeros(0, bool)
        if self._rows_of_close_ups or crowd.sum() < _LEAST_CROWD:
            self.draw(figure.add_subplot())
            return
        whole = self._map(PrintMap(figure.add_subplot(121), self._view, credits=self.credits))
        frame = shapely.envelope(shapely.GeometryCollection(list(self._shapes[crowd])).buffer(0.002))
        whole.lines("", [frame], [0], Scale(("",), (INK,), ()))
        whole.key("The box is enlarged on the right", {})
        self._numbered(whole, self.places[~crowd])
        enlarged = PrintMap(figure.add_subplot(122), frame, north=False)
        enlarged.polygons(self._shapes, _ENLARGED)
        self._ground(enlarged, self._shapes)
        if self._dot(enlarged, frame.buffer(np.sqrt(frame.area)), _MOST_DOTS * 40, 0, SHADES[2]):
            enlarged.key("Repeat addresses", {"sized by their incidents": SHADES[2]})
        elif frame.length > _WIDE_FRAME:
            self.shade(enlarged)
        self._numbered(enlarged, self.places)

    @property
    def _caption(self) -> str:
        dotted = self._rows_of_close_ups and self.dots is not None and len(self.dots)
        return (
            f"{self.caption} Dots are repeat addresses, sized by their incidents." if dotted else self.caption
        )

    def block(self) -> Block:
        """The sheet as a block of a page."""
        beside = self._rows_of_close_ups > 0
        figure = blank_figure(*(PAGE_WIDTH_IN * _MAP_SHARE, 4.55) if beside else (PAGE_WIDTH_IN, 3.7))
        self._maps(figure)
        content: dict[str, Any] = {"map_png": as_png(figure), "headings": list(self.columns)}
        if beside:
            figure = blank_figure(PAGE_WIDTH_IN, 1.36 * self._rows_of_close_ups)
            self._close_ups(figure)
            content["close_ups_png"] = as_png(figure)
        cells = zip(*self.columns.values(), strict=True)
        content["rows"] = list(zip(self.places.index, self.places["colour"], cells, strict=True))
        return Block("patrol_sheet", content, caption=self._caption)

    def fill(self, body: "SubFigure") -> None:
        """Lay the sheet out in the part of a page that its heading leaves."""
        from fastcrime.report.print_labels import wrapped

        width, height = np.array(body.bbox.size) * 72 / body.dpi
        caption = wrapped(self._caption, 6.5, width - 12)
        below, close = 8.5 * len(caption) + 6, 100.0 * self._rows_of_close_ups
        # Many warnings can take the close-ups' room.
        if close and height - close - below > 0.8 * table_height(self.columns):
            top, close_ups, foot = body.subfigures(
                3, 1, height_ratios=(height - close - below, close, below), squeeze=False
            ).flat
            for_map, for_table = top.subfigures(1, 2, width_ratios=(_MAP_SHARE, 1 - _MAP_SHARE))
            self._close_ups(close_ups)
        else:
            rows = min(table_height(self.columns), 0.55 * height)
            for_map, for_table, foot = body.subfigures(
                3, 1, height_ratios=(height - rows - below, rows, below), squeeze=False
            ).flat
        replace(self, credits=())._maps(for_map)  # The page has them in its small print.
        if len(self.places):
            draw_table(for_table, self.places["colour"], self.columns)
        foot.text(0.006, 0.95, "\n".join(caption), size=6.5, color=SOFT, va="top", **PLAIN)

    def _ground(self, drawn: PrintMap, shapes: NDArray[np.object_]) -> None:
        """Streets and beats. The beats of these places are the first to be named."""
        drawn.streets(self.streets)
        if self.beats and self.beats.layer is not None:
            polygons = self.beats.layer.geometry.to_numpy()
            order = np.argsort(~shapely.intersects(polygons, shapely.union_all(shapes)), kind="stable")
            within_one = len(shapes) == 1 and shapely.covers(polygons, shapes[0]).any()  # The table names it.
            drawn.areas(polygons[order], None if within_one else np.array(self.beats.names, object)[order])

    def _close_ups(self, figure: "Figure | SubFigure") -> None:
        named_streets = self.streets is not None and self.streets.names.any()
        grid = figure.add_gridspec(self._rows_of_close_ups, _ACROSS, wspace=0, hspace=0)
        for at, (number, colour, shape) in enumerate(self.places[["colour", "geometry"]].itertuples()):
            drawn = PrintMap(figure.add_subplot(grid[at]), shape, north=False)
            drawn.polygons([shape], SHADES[0])
            self._ground(drawn, np.array([shape]))
            self._dot(drawn, shape, _MOST_DOTS, 0 if named_streets else _NAMED_DOTS, SHADES[-1])
            drawn.places([shape], [number], colour)

    def _dot(self, drawn: PrintMap, within: Any, most: int, named: int, colour: str) -> bool:
        """Draw the busiest repeat addresses within a shape, if there are any."""
        if self.dots is None:
            return False
        inside = shapely.contains_xy(within, self.dots["longitude"], self.dots["latitude"])
        here = self.dots[inside].head(most)
        area, names = 45 * here["incidents"] / here["incidents"].max(), here["address"].fillna("").head(named)
        drawn.dots(here["longitude"], here["latitude"], area, colour, names.tolist())
        return len(here) > 0


def shade_by_average(
    name: str,
    grid: "Grid",
    projection: "Projection",
    times: NDArray[np.float64] | None,
    land: NDArray[np.bool_],
    drawn: PrintMap,
) -> None:
    """Shade the cells that have some `times` the average of the `land`, which is grey unless streets show it."""
    if drawn.lettering.streets is None:
        drawn.cells("", grid, projection, np.where(land, 0, np.nan), LAND)
    if times is not None:
        scale = Scale(tuple(f"{step}\N{MULTIPLICATION SIGN}" for step in _STEPS), SHADES, _STEPS[1:])
        drawn.cells(f"{name}, times the average", grid, projection, np.where(times < 1, np.nan, times), scale)


def beat_column(beats: "Areas | None", names: pd.Series | None) -> Columns:
    """The column of these places' beats, headed as the source calls them. None if no place has one."""
    if beats is None or names is None or names.isna().all():
        return {}
    heading = area_kind(beats.column)
    cells = [
        wrap(name, 13, max_lines=3, placeholder="…", break_long_words=False) for name in names.fillna("")
    ]
    return {heading if len(heading) <= 13 else "Area": [[Line(text) for text in cell] for cell in cells]}
