"""The lettering of a printed map: numbers, names and the scale bar, set so that none covers another.

Their room depends on the map's size on paper, which a layout engine or a zoom may still change. So they are
placed when the map is drawn. Lengths here are in points, 72 to the inch. This module imports Matplotlib.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation, Text
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime.io.context.street_names import short_street
from fastcrime.report.colours import GREY, INK

METRES_A_DEGREE = 111_200.0  # Of latitude, to within 0.6%.
WIDE_M_A_POINT = 40.0  # From this scale up, single blocks can hardly be told apart.
BADGE_PT = 7.0  # The radius of a number's disc.
_STREET_PT, _AREA_PT = 6.0, 7.0  # Type sizes; the first is the least that an office printer keeps legible.
_STREET_INK, AREA_INK = "#39485a", "#0b62a0"
# Conventions: more names of either kind hide the map.
_MOST_STREETS, _MOST_AREAS = 14, 40
_BESIDE = 2  # The crossing in the middle of a close-up.
_ALONG = (0.5, 0.3, 0.7, 0.15, 0.85, 0.0, 1.0)  # Where on a straight stretch its name is tried.


@cache
def _advance(letter: str, bold: bool) -> float:
    font = FontProperties(size=100, weight="bold" if bold else "normal")
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{letter}|", "||")
    )
    return (with_it - without) / 100


def text_width(text: str, size: float, bold: bool = False) -> float:
    """The width of one line of type, without kerning."""
    return size * sum(_advance(letter, bold) for letter in text)


def shortened(text: str, size: float, room: float, bold: bool = False) -> str:
    """The text, with an ellipsis for what does not fit the `room`."""
    ends = size * np.cumsum([0, *(_advance(letter, bold) for letter in text)])
    return text if ends[-1] <= room else text[: max(ends.searchsorted(room - size) - 1, 0)].rstrip() + "…"


def wrapped(text: str, size: float, room: float) -> list[str]:
    """The text in lines that fit the `room`."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


@dataclass(frozen=True)
class Named:
    """Shapes in degrees, each with its name."""

    shapes: NDArray[np.object_]
    names: NDArray[np.object_]


class Lettering(Artist):
    """Draws the names, the scale bar and north, and moves the `badges` of the `places` clear of one another."""

    zorder = 8

    def __init__(self, north: bool) -> None:
        super().__init__()
        self.north = north
        self.streets: Named | None = None
        self.areas: Named | None = None
        self.dots: Named | None = None
        self.places: list[Any] = []
        self.badges: list[Annotation] = []
        self.parts: list[Artist] = []
        self._taken: list[Any] = []
        self._set_for: tuple[Any, ...] = ()
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        size = np.round(ax.bbox.size * 72 / ax.figure.dpi, 2)
        state = (*size, *ax.viewLim.bounds, len(self.badges), id(self.streets), id(self.areas))
        if state != self._set_for:
            self._set_for, self.parts, self._taken = state, [], []
            self._low, self._scale = ax.viewLim.min, size / ax.viewLim.size
            self._frame = shapely.box(1.5, 1.5, *size - 1.5)
            self._scale_bar(*size)
            self._numbers(size)
            self._dot_names()
            self._street_names(size)
            self._area_names()
        for part in self.parts:
            part.draw(renderer)

    def _on_paper(self, shapes: Any) -> Any:
        return shapely.transform(shapes, lambda degrees: (degrees - self._low) * self._scale)

    def _add(self, part: Artist) -> None:
        ax: Any = self.axes
        part.set(figure=ax.figure, transform=ax.transData)
        self.parts.append(part)

    def _write(self, at: Any, text: str, size: float, **look: Any) -> None:
        halo = [withStroke(linewidth=size / 3.5, foreground="white")]
        x, y = self._low + at / self._scale
        look |= {"ha": "center", "va": "center", "rotation_mode": "anchor", "path_effects": halo}
        self._add(Text(x, y, text, size=size, parse_math=False, usetex=False, **look))

    def _rule(self, points: Any, **look: Any) -> None:
        self._add(Line2D(*(self._low + np.asarray(points) / self._scale).T, **look))

    def _trace(self, street: Any) -> None:
        """Draw a street under all the lettering."""
        points, part = shapely.get_coordinates(shapely.get_parts(street), return_index=True)
        self._rule(
            np.insert(points, np.flatnonzero(np.diff(part)) + 1, np.nan, axis=0), color=GREY, linewidth=0.5
        )
        self.parts[-1].set_clip_box(self.axes.bbox)  # type: ignore[union-attr]
        self.parts.insert(0, self.parts.pop())

    def _claim(self, room: Any) -> bool:
        """Take this room if it is free and on the map."""
        if free := self._frame.contains(room) and not shapely.intersects(room, self._taken).any():
            self._taken.append(room)
        return free

    def _scale_bar(self, width: float, height: float) -> None:
        metres_a_point = METRES_A_DEGREE / self._scale[1]
        most = min(0.35 * width, 90) * metres_a_point
        unit = 10 ** np.floor(np.log10(most))
        metres = unit * max(step for step in (1, 2, 5) if step * unit <= most)
        end = 6 + metres / metres_a_point
        for colour, thickness in (("white", 3), (INK, 1)):
            self._rule([(6, 8), (6, 5), (end, 5), (end, 8)], color=colour, linewidth=thickness)
        text = f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"
        self._write(np.array([(6 + end) / 2, 11]), text, 6.5, color=INK)
        self._taken.append(shapely.box(0, 0, end + 4, 16))
        if self.north:
            x, y = width - 11, height - 9
            self._rule([(x, y), (x, y - 11)], color=INK, linewidth=1, marker="^", markevery=[0], markersize=5)
            self._write(np.array([x, y - 18]), "N", 7.5, color=INK, weight="bold")
            self._taken.append(shapely.box(x - 6, y - 23, width, height))

    def _numbers(self, size: Floats) -> None:
        """Put each number on its place if that is small and clear of others, and otherwise on the nearest free spot."""
        if not self.badges:
            return
        shapes = self._on_paper(np.array(self.places, object))
        centres = (np.array([badge.xy for badge in self.badges]) - self._low) * self._scale
        radii = np.sqrt(shapely.area(shapes) / np.pi)
        apart = np.hypot(*(centres[:, None] - centres).T) + np.diag(np.full(len(centres), np.inf))
        covered = (radii < 3 * BADGE_PT) & (apart.min(axis=0) > 2 * BADGE_PT + 1)
        shown = ((centres >= 0) & (centres <= size)).all(axis=1)
        dots = shapely.buffer(
            shapely.points(centres), np.where(covered, BADGE_PT, radii.clip(1.5)), quad_segs=4
        )
        fixed, self._taken = list(dots[shown]), [*self._taken, *dots[covered & shown]]
        for at, badge in enumerate(self.badges):
            spot = centres[at]
            if shown[at] and not covered[at]:
                spot = self._free_spot(centres[at], radii[at], centres[shown], fixed)
                self._taken.append(shapely.Point(spot).buffer(BADGE_PT, quad_segs=4))
                if (length := np.hypot(*(spot - centres[at]))) > radii[at] + BADGE_PT:
                    leader = [centres[at] + (spot - centres[at]) * radii[at] / length, spot]
                    self._rule(leader, color=INK, linewidth=0.6)
                    self._taken.append(shapely.LineString(leader))
            badge.xyann = tuple(spot - centres[at])
        self._taken += list(dots[shown & (radii < BADGE_PT)])

    def _free_spot(self, centre: Floats, radius: float, crowd: Floats, places: list[Any]) -> Floats:
        """Of spots in rings around a place, the best: free, near, and reached without crossing anything."""
        angle = np.radians(135 + np.arange(24) * 15)
        reach = radius + BADGE_PT + np.array([0.0 if radius >= BADGE_PT else 3.0, 8, 15, 23, 32, 44, 60])
        spots = centre + (reach[:, None, None] * np.column_stack([np.cos(angle), np.sin(angle)])).reshape(
            -1, 2
        )
        points = shapely.points(spots)
        leaders = shapely.linestrings(np.stack([np.broadcast_to(centre, spots.shape), spots], axis=1))
        taken, others = (shapely.GeometryCollection(part) for part in (self._taken, places))
        cost = (
            1000 * (shapely.distance(points, taken) < BADGE_PT + 0.5)
            + 1000 * ~shapely.contains(self._frame.buffer(-BADGE_PT), points)
            + 200 * (shapely.distance(points, others) < BADGE_PT - 0.5)
            + 40 * (shapely.distance(leaders, taken) == 0)
            + np.repeat(reach, len(angle))
            + (60 / np.hypot(*(spots[:, None] - crowd).T).clip(1)).sum(axis=0)  # Lean away from a crowd.
        )
        return spots[cost.round(3).argmin()]

    def _dot_names(self) -> None:
        """Keep all names off the dots, and write those of the dots above or below them."""
        if self.dots is None:
            return
        dots = self._on_paper(self.dots.shapes)
        self._taken += list(shapely.buffer(dots, 2.5, quad_segs=2))
        for dot, name in zip(shapely.get_coordinates(dots), self.dots.names, strict=True):
            half = np.array([text_width(name, _STREET_PT) / 2, _STREET_PT / 2])
            steps = [(x * half[0], y * (_STREET_PT + 1)) for x in (0, 0.4, -0.4, 0.8, -0.8) for y in (1, -1)]
            for at in dot + np.array(steps) if name else ():
                if self._claim(shapely.box(*at - half, *at + half)):
                    self._write(at, name, _STREET_PT, color=_STREET_INK)
                    break

    def _street_names(self, size: Floats) -> None:
        """Name the streets that run longest in the view; first those in its middle and at the first dot."""
        if self.streets is None:
            return
        span = size / self._scale
        lines = shapely.clip_by_rect(self.streets.shapes, *self._low, *self._low + span)
        central = shapely.clip_by_rect(lines, *self._low + 0.35 * span, *self._low + 0.65 * span)
        weights = shapely.length(lines) + 3 * shapely.length(central)
        for dot in shapely.get_coordinates(self.dots.shapes[:1]) if self.dots else ():
            weights += 30 * shapely.length(
                shapely.clip_by_rect(lines, *dot - 0.07 * span, *dot + 0.07 * span)
            )
        street, names = pd.factorize(self.streets.names)
        lengths = np.bincount(street, weights, len(names))
        written, wide = 0, METRES_A_DEGREE / self._scale[1] > WIDE_M_A_POINT
        for number in np.argsort(-lengths, kind="stable")[
            : min(3 * _MOST_STREETS, np.count_nonzero(lengths))
        ]:
            text = short_street(names[number])
            whole = self._on_paper(shapely.multilinestrings(shapely.get_parts(lines[street == number])))
            half = text_width(text, _STREET_PT) / 2 + 1.5
            # Beside its street, a name could pass for the next one's, so only the first may stand there.
            shifts = (0,) if wide or written >= _BESIDE else (0, _STREET_PT + 0.5, -_STREET_PT - 0.5)
            for middle, direction in _stretches(whole, half, shifts):
                ends = shapely.LineString([middle - half * direction, middle + half * direction])
                if self._claim(ends.buffer(_STREET_PT * (1.2 if wide else 0.6), cap_style="flat")):
                    turn = np.degrees(np.arctan2(direction[1], direction[0]))
                    self._write(middle, text, _STREET_PT, color=_STREET_INK, rotation=turn)
                    if wide:  # Its line is one of thousands, so it is drawn again.
                        self._trace(whole)
                    written += 1
                    break
            if written == _MOST_STREETS:
                return

    def _area_names(self) -> None:
        """Name the areas, in the order given, that have room for it."""
        if self.areas is None:
            return
        shapes, written = self._on_paper(self.areas.shapes), 0
        for shape, name in zip(shapely.intersection(shapes, self._frame), self.areas.names, strict=True):
            lines = _two_lines(name)
            half = np.array([max(text_width(line, _AREA_PT, True) for line in lines) / 2, 4.5 * len(lines)])
            if shape.area < 4 * half.prod() or written == _MOST_AREAS:
                continue
            middle = shapely.get_coordinates(shape.point_on_surface())[0]
            steps = np.array([(x, y) for y in (0, 1, -1, 2, -2, 3, -3) for x in (0, 1, -1)]) * (half[0], 9)
            for at in middle + steps[shapely.contains_xy(shape, *(middle + steps).T)]:
                if self._claim(shapely.box(*at - half - 1, *at + half + 1)):
                    self._write(at, "\n".join(lines), _AREA_PT, color=AREA_INK, weight="bold")
                    written += 1
                    break


def _two_lines(name: str) -> list[str]:
    """A long name, broken at the space or hyphen nearest its middle."""
    breaks = [at + 1 for at, letter in enumerate(name) if letter in " -"]
    if len(name) < 12 or not breaks:
        return [name]
    at = min(breaks, key=lambda at: abs(2 * at - len(name)))
    return [name[:at].strip(), name[at:].strip()]


def _stretches(street: Any, half: float, shifts: tuple[float, ...]) -> Iterator[tuple[Floats, Floats]]:
    """Spots for a name of twice this `half` length, each with its direction: on the street, or shifted beside it."""
    parts = shapely.get_parts(shapely.simplify(shapely.line_merge(street), 1.5))
    points, part = shapely.get_coordinates(parts, return_index=True)
    starts = np.flatnonzero(np.diff(part) == 0)
    lengths = np.hypot(*(points[starts + 1] - points[starts]).T)
    longest = np.argsort(-lengths, kind="stable")[:3]
    # A name may overhang a little.
    for shift, at in product(shifts, longest[lengths[longest] >= 1.4 * half]):
        start, direction = points[starts[at]], (points[starts[at] + 1] - points[starts[at]]) / lengths[at]
        # It is read from below or from the right.
        upright = direction * np.sign(direction[0] + 0.15 * direction[1] or 1)
        beside = shift * np.array([-upright[1], upright[0]])
        for share in _ALONG:
            yield start + beside + direction * (half + 2 + share * (lengths[at] - 2 * half - 4)), upright
