"""Maps for paper and notebooks, drawn with Matplotlib. They never show a single incident.

The axes are in degrees, so north is up and a GeoDataFrame can be plotted on them. Nothing here touches pyplot, and
text from the data is never read as mathematics.
"""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from fastcrime.messages.wording import printable
from fastcrime.report.colours import GREY, INK, Scale, is_dark

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastcrime.geo import Grid, Projection
    from fastcrime.io.context.streets import StreetLines

PAGE_WIDTH_IN = 7.2  # The width of a report's text on paper.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # For any text that comes from the data.
_DPI = 260  # Of a picture in a page: two pixels for each of a screen's, and sharp in print.
_LEAST_VIEW_M = 500.0  # A few blocks.
_MOST_VERTICES = 50_000  # A larger layer is a picture inside a PDF, which then opens at once.
_KEY_PT = 6.5


def blank_figure(width_in: float = PAGE_WIDTH_IN, height_in: float = 6.0) -> "Figure":
    """A figure that pyplot does not know of, which makes room for its legends."""
    from matplotlib.figure import Figure

    return Figure((width_in, height_in), layout="constrained", facecolor="white")


def as_png(figure: "Figure") -> str:
    """A figure for a page, in Base64. Its type keeps its size if `PAGE_WIDTH_IN` fills a row."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    figure.set_dpi(_DPI)
    canvas, image = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()  # `savefig` would draw it twice.
    # A map has few colours, and a palette of them makes its file a third of the size.
    few = (
        Image.fromarray(np.asarray(canvas.buffer_rgba()))
        .convert("RGB")
        .quantize(method=Image.Quantize.FASTOCTREE)
    )
    palette = np.array(few.getpalette(), np.uint8).reshape(-1, 3)
    palette[palette.min(axis=1) >= 250] = 255  # White has been averaged with its neighbours.
    few.putpalette(palette.tobytes())
    few.save(image, "png")
    return base64.b64encode(image.getvalue()).decode()


class PrintMap:
    """A map on `ax`, with a scale bar. Each method adds a layer; they stack in a fixed order, places on top.

    All shapes are shapely's, in longitude and latitude. A layer with a `name` joins the legend below the map.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    view : shape or array of shapes
        What must be seen. The map shows more, to fill the axes.
    credits : iterable of str
        The sources to name below the map.
    north : bool
        Whether to draw the arrow.

    Examples
    --------
    >>> places = shapely.buffer(shapely.points([(-5.93, 54.60), (-5.91, 54.59)]), 0.002)
    >>> drawn = PrintMap(blank_figure().add_subplot(), places)
    >>> drawn.places(places)
    >>> [text.get_text() for text in drawn.ax.texts]
    ['1', '2']
    """

    def __init__(self, ax: "Axes", view: Any, *, credits: Iterable[str] = (), north: bool = True) -> None:
        from fastcrime.report.print_labels import METRES_A_DEGREE, Lettering

        self.ax, self.lettering = ax, Lettering(north)
        self._middle = shapely.get_coordinates(view)[0, 0]
        low, high = shapely.total_bounds(self._here(view)).reshape(2, 2)
        centre = (low + high) / 2
        metres = METRES_A_DEGREE * np.array([np.cos(np.radians(np.clip(centre[1], -85, 85))), 1])
        span_m = np.maximum(1.12 * (high - low) * metres, _LEAST_VIEW_M)
        self._metres_a_point = (span_m / (np.array(ax.bbox.size) * 72 / ax.figure.dpi)).max()
        self._reach = shapely.box(
            *centre - 1.5 * span_m.max() / metres, *centre + 1.5 * span_m.max() / metres
        )
        ax.update_datalim([centre - span_m / metres / 2, centre + span_m / metres / 2])
        ax.set(xticks=[], yticks=[], xmargin=0, ymargin=0, facecolor="white")
        ax.set_aspect(metres[1] / metres[0], adjustable="datalim")
        ax.autoscale_view()
        ax.spines[:].set(color=GREY, linewidth=0.6, visible=True)
        ax.add_artist(self.lettering)
        self._keys: list[tuple[str, Mapping[str, str]]] = []
        self._credits = list(credits)
        self._legend: Any = None
        self.key("", {})

    def streets(self, streets: "StreetLines | None") -> None:
        """The user's streets in grey, with the names of the longest along them."""
        from fastcrime.report.print_labels import WIDE_M_A_POINT, Named

        if streets is None:
            return
        near = self._near(streets.lines)
        lines, names = self._here(streets.lines[near]), streets.names[near]
        width = float(np.clip(12 / self._metres_a_point, 0.2, 2.2))  # A street is about 12 m wide.
        # On top, a fine mesh would only grey the colours.
        zorder = 0.5 if self._metres_a_point > WIDE_M_A_POINT else 2
        self._draw(lines, zorder, edgecolor="#aeb7c0" if width < 1 else "#c5ccd4", linewidth=width)
        self.lettering.streets = Named(lines[names != ""], names[names != ""])

    def areas(self, shapes: ArrayLike, names: Iterable[str] | None = None) -> None:
        """The edges of beats or other areas, and the `names` for which there is room, the first given first."""
        from fastcrime.report.print_labels import AREA_INK, Named

        near = self._near(shapes)
        polygons = shapely.make_valid(self._here(shapes)[near])
        self._draw(self._here(shapes)[near], 3, edgecolor=AREA_INK, linewidth=0.6, alpha=0.7)
        if names is not None:
            self.lettering.areas = Named(polygons, np.array([one_line(n) for n in names], object)[near])

    def cells(
        self, name: str, grid: "Grid", projection: "Projection", values: ArrayLike, scale: Scale
    ) -> None:
        """Grid cells coloured by `values`, one for each cell of the grid. Cells with NaN are left out."""
        from matplotlib.path import Path

        classes = scale.classes(values)
        # Neighbours in a row that share a class become one rectangle.
        first = np.flatnonzero(
            (np.diff(classes, prepend=-2) != 0) | (np.arange(grid.size) % grid.columns == 0)
        )
        runs = np.column_stack([first, np.append(first[1:], grid.size) - 1])[classes[first] >= 0]
        offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * grid.cell_m / 2
        corners = grid.centres_of(runs[:, [0, 1, 1, 0, 0]].ravel()) + np.tile(offsets, (len(runs), 1))
        rings = self._unwrapped(np.column_stack(projection.to_degrees(corners))).reshape(-1, 5, 2)
        for number, colour in enumerate(scale.colours):
            path = Path.make_compound_path_from_polys(rings[classes[runs[:, 0]] == number, :4])
            self._patch(path, 1, facecolor=colour, edgecolor=colour, linewidth=0.15)
        self.key(name, dict(zip(scale.labels, scale.colours, strict=True)))

    def polygons(self, shapes: ArrayLike, colour: str) -> None:
        """Filled polygons."""
        self._draw(
            shapely.normalize(self._here(shapes)), 1.5, facecolor=colour, edgecolor=colour, linewidth=0.3
        )

    def lines(
        self, name: str, shapes: ArrayLike, values: ArrayLike, scale: Scale, *, width: float = 1.2
    ) -> None:
        """Lines, or the edges of polygons, coloured by their `values`, higher classes on top."""
        drawn, classes = self._here(shapes), scale.classes(values)
        for number, colour in enumerate(scale.colours):
            self._draw(drawn[classes == number], 4, edgecolor=colour, linewidth=width, capstyle="round")
        self.key(name, dict(zip(scale.labels, scale.colours, strict=True)))

    def dots(
        self,
        longitude: ArrayLike,
        latitude: ArrayLike,
        area_pt2: ArrayLike,
        colour: str,
        names: Sequence[str] = (),
    ) -> None:
        """Discs of these sizes on paper, for points that stand for many events. The first have `names`."""
        from matplotlib.collections import CircleCollection

        from fastcrime.report.print_labels import Named

        at = self._unwrapped(np.column_stack([longitude, latitude]))
        look = {"facecolors": colour, "edgecolors": "white", "linewidths": 0.3, "zorder": 4}
        discs = CircleCollection(np.asarray(area_pt2), offsets=at, offset_transform=self.ax.transData, **look)
        self.ax.add_collection(discs, autolim=False).set_in_layout(False)
        named = [*map(one_line, names), *[""] * (len(at) - len(names))]
        self.lettering.dots = Named(shapely.points(at), np.array(named, object))

    def places(
        self, shapes: ArrayLike, labels: Iterable[object] | None = None, colours: str | Sequence[str] = INK
    ) -> None:
        """Outline shapes of any kind, and number them from 1 or with `labels` of up to three characters."""
        drawn = self._here(shapes)
        labels = range(1, len(drawn) + 1) if labels is None else labels
        inks = [colours] * len(drawn) if isinstance(colours, str) else colours
        for shape, label, ink in zip(drawn, map(one_line, labels), inks, strict=True):
            self._draw(np.array([shape]), 5, edgecolor=ink, linewidth=1.1)
            spot = shapely.get_coordinates(shape.point_on_surface())[0]
            size = 8 if len(label) < 2 else 7 if len(label) < 3 else 5.5
            padding = (13 - max(0.7 * len(label), 1) * size) / 2 / size
            badge = self.ax.annotate(
                label,
                tuple(spot),
                (0, 0),
                textcoords="offset points",
                bbox={"boxstyle": f"circle,pad={padding}", "fc": ink, "ec": "white", "lw": 0.7},
                color="white" if is_dark(ink) else INK,
                size=size,
                weight="bold",
                ha="center",
                va="center_baseline",
                zorder=9,
                **PLAIN,
            )
            badge.set_in_layout(False)
            self.lettering.places.append(shape)
            self.lettering.badges.append(badge)

    def key(self, name: str, swatches: Mapping[str, str]) -> None:
        """Add a line to the legend: a name, then labels with their colours."""
        if name:
            self._keys.append((name, swatches))
        if self._legend:
            self._legend.remove()
        if self._keys or self._credits:
            self._legend = self.ax.add_artist(_legend(self.ax, self._keys, self._credits))

    def _unwrapped(self, degrees: NDArray[np.float64]) -> NDArray[np.float64]:
        """Run on past 180°, or a map on the antimeridian is torn in two."""
        return degrees - np.outer(np.round((degrees[:, 0] - self._middle) / 360), (360, 0))

    def _here(self, shapes: Any) -> NDArray[np.object_]:
        given = np.atleast_1d(np.asarray(shapes, dtype=object))
        return shapely.transform(given, self._unwrapped) if abs(self._middle) > 150 else given

    def _near(self, shapes: Any) -> NDArray[np.bool_]:
        (west, south, east, north), boxes = self._reach.bounds, shapely.bounds(self._here(shapes)).T
        return (boxes[0] <= east) & (boxes[2] >= west) & (boxes[1] <= north) & (boxes[3] >= south)

    def _draw(self, shapes: NDArray[np.object_], zorder: float, **look: Any) -> None:
        """Lines and polygons as one path, which draws many times faster than a path for each."""
        from matplotlib.path import Path

        parts = shapely.get_parts(shapes)
        strokes = np.append(parts[shapely.get_dimensions(parts) == 1], shapely.get_rings(parts))
        points, stroke = shapely.get_coordinates(strokes, return_index=True)
        codes = np.where(np.diff(stroke, prepend=-1) > 0, Path.MOVETO, Path.LINETO)
        self._patch(Path(points, codes), zorder, **{"facecolor": "none", "joinstyle": "round", **look})

    def _patch(self, path: Any, zorder: float, **look: Any) -> None:
        from matplotlib.patches import PathPatch

        if len(path.vertices):
            many = len(path.vertices) > _MOST_VERTICES
            self.ax.add_artist(
                PathPatch(path, zorder=zorder, rasterized=many, in_layout=False, snap=False, **look)
            )


def one_line(text: object) -> str:
    """Text from the data, without line breaks or control codes."""
    return " ".join(printable(str(text)).split())


def _legend(ax: "Axes", keys: list[tuple[str, Mapping[str, str]]], credits: list[str]) -> Any:
    """The keys and the credits below the axes, in lines as wide as they are."""
    from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker, TextArea, VPacker
    from matplotlib.patches import Rectangle

    from fastcrime.report.print_labels import shortened, text_width, wrapped

    room = ax.bbox.width * 72 / ax.figure.dpi

    def item(text: str, colour: str = "", bold: bool = False) -> tuple[Any, float]:
        look = {"size": _KEY_PT, "color": INK, "weight": "bold" if bold else "normal", **PLAIN}
        parts: list[Any] = [TextArea(text, textprops=look)]
        if colour:
            parts.insert(0, swatch := DrawingArea(_KEY_PT, _KEY_PT, 0, 1))
            swatch.add_artist(Rectangle((0, -1), _KEY_PT, _KEY_PT, facecolor=colour))
        return HPacker(children=parts, sep=2), text_width(text, _KEY_PT, bold) + 6 + 8.5 * bool(colour)

    def label(text: str, colour: str = "") -> tuple[Any, float]:
        return item(shortened(one_line(text), _KEY_PT, room - 14, not colour), colour, not colour)

    groups = [[label(name), *map(label, swatches, swatches.values())] for name, swatches in keys]
    # A licence asks for its whole credit, so that is wrapped and never shortened.
    groups += [[item(line)] for credit in credits for line in wrapped(credit, _KEY_PT, room - 6)]
    lines: list[list[Any]] = []
    for group in groups:
        left, too_long = 0.0, sum(width for _, width in group) > room
        for at, (box, width) in enumerate(group):
            if width > left or (at == 1 and too_long):
                lines.append([])
                left = room
            lines[-1].append(box)
            left -= width
    child = VPacker(children=[HPacker(children=line, sep=6) for line in lines], sep=2.5, pad=0)
    below: dict[str, Any] = {
        "bbox_to_anchor": (0, 0),
        "bbox_transform": ax.transAxes,
        "borderpad": 0,
        "pad": 0.3,
    }
    box = AnchoredOffsetbox("upper left", child=child, frameon=False, **below)
    box.set_clip_on(False)
    return box
