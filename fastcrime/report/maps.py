"""Interactive maps of cells, areas, circles and streets. They never show a single incident."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from fastcrime.geo import Grid, Projection
from fastcrime.report.blocks import Block, Format, Key, show
from fastcrime.report.colours import BLUE, GREY, INK, RED, Scale
from fastcrime.report.plots import add_tooltip, blank_plot

if TYPE_CHECKING:
    from fastcrime.selection.areas import Areas

_RADIUS_M = 6_378_137.0  # Of the sphere in Web Mercator, the plane on which tiles are drawn.
_MOST_SQUARES = 60_000  # A browser pans smoothly up to here; more cells become a picture.
_MOST_PIXELS = 2_000  # Along a side of that picture.
_LAND_CELLS, _MOST_LAND_CELLS = 120, 2_000  # Along the longer side of the bulk of a city, and of all of it.
_LEAST_LAND_M = 250.0  # Finer squares would leave a city full of holes.
LAND = Scale(("",), ("#e6eaee",), ())

Bounds = tuple[float, float, float, float] | None


@dataclass(frozen=True)
class Style:
    """What every kind of layer takes as keywords.

    Attributes
    ----------
    values : array, optional
        A number or label for each shape, which decides its colour. Shapes with NaN are left out.
    scale : Scale, optional
        By default `Scale.sequential(values)`, or a colour for each label.
    colour : str
        The colour of all shapes, where there are no values.
    hover : pandas.DataFrame, optional
        A row for each shape, shown in its pop-up. By default the pop-up shows the value.
    formats : mapping, optional
        For a column of `hover`, a specification such as ".1%" or a function.
    visible : bool
        Whether the layer starts switched on.
    """

    values: ArrayLike | None = None
    scale: Scale | None = None
    colour: str = RED
    hover: pd.DataFrame | None = None
    formats: Mapping[str, Format] | None = None
    visible: bool = True


@dataclass(frozen=True)
class Layer:
    """Shapes on the Web Mercator plane, ready to draw."""

    key: Key
    bounds: Bounds
    draw: Callable[[Any], Any]
    tooltip: Mapping[str, list[str]]


def cells(name: str, grid: Grid, projection: Projection, values: ArrayLike, **style: Any) -> Layer:
    """Grid cells coloured by `values`, one for each cell of the grid. Cells with NaN are left out.

    `hover` has a row for each cell of the grid, or is indexed by the flat numbers of those drawn.
    """
    paint = _Paint(name, grid.size, Style(values=np.ravel(values), **style))
    centres = grid.centres_of(paint.shown)
    x, y = _mercator(*projection.to_degrees(centres), around=projection.longitude)
    east = _mercator(
        *projection.to_degrees(centres + np.array([grid.cell_m, 0])), around=projection.longitude
    )
    side, angle = np.hypot(east[0] - x, east[1] - y), np.arctan2(east[1] - y, east[0] - x)
    bounds = _bounds(np.append(x - side, x + side), np.append(y - side, y + side))
    if bounds and len(x) > _MOST_SQUARES:
        return Layer(paint.key, bounds, partial(_picture, paint, x, y, float(side.max()), bounds), {})

    def draw(plot: Any) -> Any:
        source = paint.source(slice(None), x=x, y=y, side=side, angle=angle)
        # An outline in the fill's colour hides the hairline between neighbours.
        look = {"color": paint.colour(), "line_width": 0.6}
        return plot.rect("x", "y", "side", "side", angle="angle", source=source, **look)

    return Layer(paint.key, bounds, draw, paint.tooltip())


def _picture(
    paint: "_Paint", x: np.ndarray, y: np.ndarray, side: float, bounds: tuple[float, ...], plot: Any
) -> Any:
    """Cells as pixels. Where several fall on one pixel the highest class wins, so no hot cell is lost."""
    from bokeh.models import LinearColorMapper

    west, south, east, north = bounds
    pixel = max(side * 1.05, max(east - west, north - south) / _MOST_PIXELS)
    image = np.zeros((int((north - south) / pixel) + 1, int((east - west) / pixel) + 1), np.uint8)
    at = ((y - south) / pixel).astype(int), ((x - west) / pixel).astype(int)
    np.maximum.at(image, at, (paint.classes + 1).astype(np.uint8))
    palette = ["#00000000", *paint.scale.colours]
    mapper = LinearColorMapper(palette=palette, low=-0.5, high=len(palette) - 0.5)
    height, width = np.array(image.shape) * pixel
    return plot.image([image], x=west, y=south, dw=width, dh=height, color_mapper=mapper)


def polygons(name: str, shapes: ArrayLike, *, fill: bool = True, **style: Any) -> Layer:
    """Shapely polygons in longitude and latitude. See `Style` for the other keywords."""
    geometries = _geometries(shapes)
    paint = _Paint(name, len(geometries), Style(**style))
    drawn = _simplified(geometries[paint.shown])
    rings = [
        [
            [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]
            for part in shapely.get_parts(shape)
        ]
        for shape in drawn
    ]
    xs, ys = (
        [[[ring[:, axis].round().tolist() for ring in part] for part in shape if part] for shape in rings]
        for axis in (0, 1)
    )

    def draw(plot: Any) -> Any:
        source = paint.source(slice(None))
        source.data.update(xs=xs, ys=ys)
        look = {"color": paint.colour(), "fill_alpha": 0.6 if fill else 0, "line_width": 1.5}
        return plot.multi_polygons("xs", "ys", source=source, **look)

    return Layer(paint.key, _bounds(*shapely.get_coordinates(drawn).T), draw, paint.tooltip())


def outline(name: str, shape: Any) -> Layer:
    """The edge of one shapely polygon in longitude and latitude, such as the study area."""
    return lines(name, [shape.boundary], colour=GREY, width=1.2)


def beats(areas: "Areas | None") -> list[Layer]:
    """The edges of the user's polygons, if there are any."""
    if areas is None or areas.layer is None:
        return []
    return [lines("Areas", areas.layer.boundary.to_numpy(), colour=BLUE, width=0.8)]


def lines(name: str, shapes: ArrayLike, *, width: float = 1.6, **style: Any) -> Layer:
    """Shapely lines in longitude and latitude, higher classes on top. See `Style` for the other keywords."""
    geometries = _geometries(shapes)
    paint = _Paint(name, len(geometries), Style(**style))
    parts, shape_of_part = shapely.get_parts(_simplified(geometries[paint.shown]), return_index=True)
    points, part_of_point = shapely.get_coordinates(parts, return_index=True)
    # Straight pieces in flat arrays load many times faster than an array for each line.
    starts = np.flatnonzero(np.diff(part_of_point) == 0)
    starts = starts[np.argsort(paint.classes[shape_of_part[part_of_point[starts]]], kind="stable")]
    owners = shape_of_part[part_of_point[starts]]
    (x0, y0), (x1, y1) = points[starts].T, points[starts + 1].T

    def draw(plot: Any) -> Any:
        source = paint.source(owners, x0=x0, y0=y0, x1=x1, y1=y1)
        look = {"color": paint.colour(), "line_width": width, "line_cap": "round"}
        return plot.segment("x0", "y0", "x1", "y1", source=source, **look)

    return Layer(paint.key, _bounds(*points.T), draw, paint.tooltip())


def circles(
    name: str, longitude: ArrayLike, latitude: ArrayLike, *, radius_m: ArrayLike | None = None, **style: Any
) -> Layer:
    """Circles of `radius_m` on the ground, or else dots. See `Style` for the other keywords."""
    paint = _Paint(name, np.size(longitude), Style(**style))
    north = np.atleast_1d(np.asarray(latitude, np.float64))[paint.shown]
    x, y = _mercator(np.atleast_1d(np.asarray(longitude, np.float64))[paint.shown], north)
    metres = np.broadcast_to(np.asarray(0 if radius_m is None else radius_m, np.float64), np.size(longitude))
    radius = metres[paint.shown] / np.cos(np.radians(north))

    def draw(plot: Any) -> Any:
        source = paint.source(slice(None), x=x, y=y, radius=radius)
        if radius_m is None:
            return plot.scatter("x", "y", size=9, source=source, fill_color=paint.colour(), line_color=INK)
        look = {"color": paint.colour(), "fill_alpha": 0.35, "line_width": 1.5}
        return plot.circle("x", "y", radius="radius", source=source, **look)

    bounds = _bounds(np.append(x - radius, x + radius), np.append(y - radius, y + radius))
    return Layer(paint.key, bounds, draw, paint.tooltip())


def numbers(name: str, longitude: ArrayLike, latitude: ArrayLike, labels: Iterable[int | str]) -> Layer:
    """The numbers or letters by which a table lists these points.

    In the browser, one that would cover an earlier one moves aside, at the end of a line to its point.
    """
    x, y = _mercator(np.asarray(longitude, float), np.asarray(latitude, float))

    def draw(plot: Any) -> Any:
        from bokeh.models import ColumnDataSource

        columns = {"x": x, "y": y, "label_x": x, "label_y": y, "text": [*map(str, labels)]}
        source = ColumnDataSource(columns, name="numbers")  # By which page.js finds it.
        leaders = plot.segment("x", "y", "label_x", "label_y", source=source, color=INK)
        look = {
            "text_color": "white",
            "text_font_size": "11px",
            "text_font_style": "bold",
            "anchor": "center",
        }
        disc = {
            "background_fill_color": INK,
            "border_line_color": "white",
            "border_radius": 8,
            "padding": (5, 2),
        }
        badges = plot.text("label_x", "label_y", "text", source=source, **look, **disc)
        badges.js_link("visible", leaders, "visible")
        return badges

    return Layer(Key({}, name), _bounds(x, y), draw, {})


def land_of(points: np.ndarray, least_m: float = 0.0) -> tuple[Grid, np.ndarray]:
    """The shape of a city: coarse squares of `least_m` or more, with 0 in those that hold a point and NaN in others."""
    bulk_m, all_m = np.ptp(_bulk(points), axis=0).max(), max(map(np.ptp, points.T))
    cell_m = max(bulk_m / _LAND_CELLS, all_m / _MOST_LAND_CELLS, _LEAST_LAND_M, least_m)
    grid = Grid.covering(points, float(np.ceil(cell_m / 50) * 50))
    return grid, np.where(grid.count(points) > 0, 0, np.nan)


def land(name: str, points: np.ndarray, projection: Projection, least_m: float = 0.0) -> Layer:
    """That shape in grey, to go under other layers. The `points` are in metres."""
    grid, squares = land_of(points, least_m)
    return cells(name, grid, projection, squares, scale=LAND, hover=pd.DataFrame())


def bulk_of(points: np.ndarray, projection: Projection) -> Any:
    """A `view` of all but the farthest of these points, which are in metres: a box in degrees."""
    low, high = _bulk(points)
    margin = (high - low) / 20
    return projection.geometry_to_degrees(shapely.box(*low - margin, *high + margin))


def _bulk(points: np.ndarray) -> np.ndarray:
    """The corners that leave out a hundredth of the points on each side, rounded so as to give none away."""
    return np.quantile(points[:: len(points) // 50_000 + 1], [0.01, 0.99], axis=0).round(-2)


def layered(*layers: Layer, title: str = "", height: int = 620, caption: str = "", view: Any = None) -> Block:
    """A map of `layers`, the first at the bottom, with a legend and a scale.

    It opens on the `view`, a shape in degrees such as `bulk_of` gives, and by default on all that is drawn.

    Examples
    --------
    >>> layered(circles("Hotspots", [-5.93], [54.6], radius_m=200), title="Where").kind
    'plot'
    """
    from bokeh.models import BoxZoomTool, PanTool, ResetTool, WheelZoomTool, ZoomInTool, ZoomOutTool

    wheel = WheelZoomTool(zoom_on_axis=False, modifiers="ctrl")  # A bare wheel goes on scrolling the page.
    tools = [PanTool(), BoxZoomTool(match_aspect=True), wheel, ZoomInTool(), ZoomOutTool(), ResetTool()]
    plot = blank_plot(height=height, x_axis_type=None, y_axis_type=None, tools=tools, active_scroll=wheel)
    plot.update(match_aspect=True, background_fill_color="#f6f8fa", min_border=0, toolbar_inner=True)
    plot.grid.visible = False
    plot.toolbar.autohide = True  # Which also keeps it off paper.

    keys = []
    for number, layer in enumerate(layers):
        if layer.bounds:
            renderer = layer.draw(plot)
            renderer.update(name=f"layer{number}", visible=layer.key.visible)
            keys.append(Key(layer.key.swatches, layer.key.title, renderer.name, layer.key.visible))
            if layer.tooltip:
                add_tooltip(plot, renderer, layer.tooltip)

    # The view follows an unseen frame, so it holds still when a layer is switched.
    shown = (
        [layer.bounds for layer in layers]
        if view is None
        else [_bounds(*_mercator(*shapely.get_coordinates(view).T))]
    )
    boxes = np.array([*filter(None, shown)] or [(0, 0, 0, 0)])
    low, high = boxes[:, :2].min(axis=0) - 200, boxes[:, 2:].max(axis=0) + 200
    frame = plot.line([low[0], high[0]], [low[1], high[1]], alpha=0)
    for axis_range in (plot.x_range, plot.y_range):
        axis_range.update(renderers=[frame], range_padding=0.1)
    return Block("plot", {"height": height, "map": True}, title, caption, plot, tuple(keys))


class _Paint:
    """Which of a layer's shapes are drawn, in what colour, and with what pop-up."""

    def __init__(self, name: str, size: int, style: Style) -> None:
        self.name, self.style = name, style
        if style.values is None:
            self.scale, classes = Scale(("",), (style.colour,)), np.zeros(size, np.int64)
        else:
            values = pd.Series(np.ravel(style.values))
            if style.scale:
                self.scale = style.scale
            elif pd.api.types.is_numeric_dtype(values):
                self.scale = Scale.sequential(values)
            else:
                self.scale = Scale.categories(values.dropna().unique())
            classes = self.scale.classes(values)
        self.shown = np.flatnonzero(classes >= 0)
        self.classes = classes[self.shown]
        self.size = size
        self.key = Key(dict(zip(self.scale.labels, self.scale.colours, strict=True)), name, "", style.visible)

    def source(self, owners: np.ndarray | slice, **columns: np.ndarray) -> Any:
        """A data source with a row for each piece; `owners` gives the drawn shape that it belongs to."""
        from bokeh.models import ColumnDataSource

        # Float32 holds a Web Mercator coordinate to two metres or better.
        data = {name: column.astype(np.float32) for name, column in columns.items()}
        rows = np.arange(len(self.shown), dtype=np.int32)[owners]
        return ColumnDataSource({**data, "row": rows, "class": self.classes[owners].astype(np.uint16)})

    def colour(self) -> Any:
        from bokeh.transform import linear_cmap

        return linear_cmap("class", list(self.scale.colours), -0.5, len(self.scale.colours) - 0.5)

    def tooltip(self) -> dict[str, list[str]]:
        rows = self.style.hover
        if rows is None and self.style.values is not None:
            rows = pd.DataFrame({self.name: np.ravel(self.style.values)})
        if rows is None:
            return {}
        rows = rows.iloc[self.shown] if len(rows) == self.size else rows.reindex(self.shown)
        texts = {}
        for label, column in rows.items():
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            format = (self.style.formats or {}).get(label)
            texts[str(label)] = np.array([show(v, format) for v in distinct], object)[codes].tolist()
        return texts


def _geometries(shapes: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.asarray(shapes, dtype=object))


def _simplified(shapes: np.ndarray) -> np.ndarray:
    plane = shapely.transform(shapes, lambda degrees: np.column_stack(_mercator(*degrees.T)))
    return shapely.simplify(plane, 2.0)


def _mercator(
    longitude: np.ndarray, latitude: np.ndarray, around: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    if around is not None:  # Run on past 180°, or a grid on the antimeridian is torn in two.
        longitude = longitude - 360 * np.round((longitude - around) / 360)
    north = np.radians(np.clip(latitude, -85, 85))
    return _RADIUS_M * np.radians(longitude), _RADIUS_M * np.arctanh(np.sin(north))


def _bounds(x: np.ndarray, y: np.ndarray) -> Bounds:
    known = np.isfinite(x) & np.isfinite(y)
    return (x[known].min(), y[known].min(), x[known].max(), y[known].max()) if known.any() else None
