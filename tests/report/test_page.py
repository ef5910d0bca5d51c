import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime.geo import Grid, Projection
from fastcrime.io import Incidents, Quality
from fastcrime.report import Page, Scale, charts, maps, spread_over_districts, table
from fastcrime.report.blocks import show


@pytest.mark.parametrize(
    ("value", "format", "text"),
    [
        (np.int64(1234567), None, "1,234,567"),
        (1234.56, None, "1,235"),
        (np.float32(1.2345), None, "1.23"),
        (np.nan, ".1%", "\N{EN DASH}"),
        (np.inf, None, "inf"),
        (np.True_, None, "yes"),
        (-0.0004, ".1%", "0.0%"),
        (pd.Timestamp("2024-03-09"), None, "9 Mar 2024"),
    ],
)
def test_values_read_well(value, format, text):
    assert show(value, format) == text


def test_a_table_says_when_it_is_cut():
    block = table(pd.DataFrame({"n": [1, 2, 3]}, pd.Index(list("abc"), name="k")), highlight=["b"], limit=2)
    assert block.content["rows"] == [(False, ["a", "1"]), (True, ["b", "2"])]
    assert "first 2 of 3" in block.caption


def test_bars_start_at_zero():
    rows = charts.bar(pd.Series({"a": -1, "b": 3, "c": np.nan})).content["rows"]
    assert [bars[0]["bar"] for _, bars in rows] == [(0, 25), (25, 75), None]


def test_a_confusion_matrix_shows_row_shares():
    block = charts.confusion_matrix(pd.DataFrame([[8, 2], [0, 0]], list("ab"), list("ab")))
    assert [[cell[0] for cell in cells] for _, cells in block.content["rows"]] == [
        ["80%", "20%"],
        [show(None)] * 2,
    ]


def test_a_gap_or_a_part_period_is_off_the_line_but_no_point_is_lost():
    plot = charts.line(pd.Series([5, np.nan, *[7] * 40, 2]), partial=[False] * 42 + [True]).plot
    line, dots = (renderer.data_source.data["y"] for renderer in plot.renderers[:2])
    assert np.flatnonzero(np.isnan(line)).tolist() == [1, 42]
    assert dots.tolist() == [5, 2]


def test_scales():
    values = np.random.default_rng(0).lognormal(size=5000)
    scale = Scale.sequential(values)
    assert set(scale.classes(values)) == set(range(len(scale.labels)))
    assert Scale.sequential([3, 3]).classes([3]).tolist() == [0]
    diverging = Scale.diverging(values - 1)
    assert diverging.edges == tuple(-edge for edge in reversed(diverging.edges))
    assert Scale.categories(["b", "a"]).classes(["a", "c", None]).tolist() == [1, -1, -1]


def test_cells_lie_where_they_are_on_the_ground():
    projection, grid = Projection(10.0, 60.0), Grid(0, 0, 2, 2, 100.0)
    layer = maps.cells("n", grid, projection, [[np.nan, np.nan], [4, np.nan]])
    drawn = maps.layered(layer).plot.select_one({"name": "layer0"}).data_source.data
    import pyproj

    x, y = pyproj.Transformer.from_crs(projection.crs, 3857, always_xy=True).transform(50, 150)
    assert [*drawn["x"], *drawn["y"], *drawn["side"]] == pytest.approx([x, y, 200], abs=1)
    assert layer.tooltip == {"n": ["4"]}


def test_a_huge_grid_becomes_a_picture_that_keeps_its_one_hot_cell():
    values = np.ones((30, 4000))
    values[7, 1234] = 9
    layer = maps.cells("n", Grid(0, 0, 4000, 30, 10.0), Projection(0, 0), values, scale=Scale.steps([5]))
    (image,) = maps.layered(layer).plot.select_one({"name": "layer0"}).data_source.data["image"]
    assert (image == 2).sum() == 1


def test_line_pieces_keep_their_street_and_the_highest_is_on_top():
    streets = [
        shapely.LineString([(0, 0), (0, 1), (1, 1)]),
        None,
        shapely.MultiLineString([[(2, 2), (3, 3)]] * 2),
    ]
    layer = maps.lines("p", streets, values=[0.9, 0.5, 0.1], scale=Scale.steps([0.5]))
    drawn = maps.layered(layer).plot.select_one({"name": "layer0"}).data_source.data
    assert [layer.tooltip["p"][row] for row in drawn["row"]] == ["0.100", "0.100", "0.900", "0.900"]


def test_empty_parts_make_a_page():
    page, nothing = Page("Job", "Nothing."), pd.Series(dtype=float)
    page.add(
        charts.bar(nothing),
        charts.line(nothing),
        charts.heat_map(pd.DataFrame()),
        table(pd.DataFrame()),
        None,
    )
    page.add(maps.layered(maps.lines("a", [], values=[]), maps.polygons("b", []), maps.circles("c", [], [])))
    page.warning("", title="Unsaid")
    html = page.html()
    assert "where police look" in html
    assert "Unsaid" not in html


def test_spread_gives_each_place_to_its_commonest_district():
    rows = pd.DataFrame({"Ward": [1, 1, 2, 2, 2, 2, 2, 2]})
    incidents = Incidents.from_table(rows, quality=Quality(area_columns=("Ward",)))
    block = spread_over_districts(incidents, [0, 0, 0, 1, 1, 1, 1, -1], flagged=[0, 9])
    shares = {label: [bar["text"] for bar in bars] for label, bars in block.content["rows"]}
    assert shares == {"Ward 1": ["100%", "25%"], "Ward 2": ["0%", "75%"]}
    assert "1 of 2 cells" in block.caption
    assert spread_over_districts(Incidents.from_table(rows), [0] * 8, [0]) is None
