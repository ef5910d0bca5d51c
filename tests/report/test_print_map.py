import io
import itertools

import numpy as np
import pytest
import shapely
from matplotlib.text import Text

from fastcrime.geo import Grid, Projection
from fastcrime.io.context.credit import OPENSTREETMAP
from fastcrime.io.context.streets import StreetLines
from fastcrime.report import Scale
from fastcrime.report.print_labels import BADGE_PT
from fastcrime.report.print_map import PrintMap, blank_figure

PLANE = Projection(10.0, 60.0)


def discs(centres, plane=PLANE, radius_m=200):
    return plane.geometry_to_degrees(shapely.buffer(shapely.points(centres), radius_m))


def street_lines(named):
    lines = PLANE.geometry_to_degrees(shapely.linestrings(list(named.values())))
    return StreetLines(lines, np.array(list(named), object), np.zeros(len(named), int), None, ())


def new_map(view, **options):
    return PrintMap(blank_figure(4, 4).add_subplot(), view, **options)


def lettering(drawn):
    drawn.ax.figure.savefig(io.BytesIO(), format="raw")
    return {part.get_text(): part for part in drawn.lettering.parts if isinstance(part, Text)}


@pytest.mark.parametrize("seed", range(3))
def test_the_numbers_of_crowded_places_cover_neither_one_another_nor_a_place(seed):
    centres = np.random.default_rng(seed).normal(0, 900, (20, 2))
    drawn = new_map(discs([(-15_000, -15_000), (15_000, 15_000)]))
    drawn.places(discs(centres))
    lettering(drawn)
    places = drawn.ax.transData.transform([badge.xy for badge in drawn.ax.texts]) * 72 / drawn.ax.figure.dpi
    spots = places + [badge.xyann for badge in drawn.ax.texts]
    assert [badge.get_text() for badge in drawn.ax.texts] == [str(number) for number in range(1, 21)]
    assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(spots, 2)) >= 2 * BADGE_PT
    assert min(np.hypot(*(spots[a] - places[b])) for a, b in itertools.permutations(range(20), 2)) > BADGE_PT


@pytest.mark.parametrize("plane", [PLANE, Projection(180.0, -17.0)])
def test_the_scale_bar_is_true_both_ways_and_follows_a_zoom(plane):
    drawn = new_map(discs([(-3_000, 0), (3_000, 0)], plane))
    for zoom in (1, 10):
        if zoom > 1:
            low, size = drawn.ax.viewLim.min.copy(), drawn.ax.viewLim.size / zoom
            drawn.ax.set(xlim=(low[0], low[0] + size[0]), ylim=(low[1], low[1] + size[1]))
        (label,) = (text for text in lettering(drawn) if text.endswith("m"))
        metres = float(label.split()[0]) * (1000 if "km" in label else 1)
        bar = np.ptp(drawn.ax.transData.transform(drawn.lettering.parts[0].get_xydata())[:, 0])
        cross = plane.geometry_to_degrees(shapely.multipoints([(0, 0), (metres, metres)]))
        on_paper = np.ptp(drawn.ax.transData.transform(shapely.get_coordinates(cross)), axis=0)
        assert on_paper == pytest.approx([bar, bar], rel=0.01)
        assert 100 / zoom < metres < 3_000 / zoom


def test_names_lie_along_their_streets_and_stay_text():
    broken = r"$\nosuch{$"
    drawn = new_map(discs([(0, 0)]), credits=[broken])
    streets = {"North High Street": [(0, 400), (0, -400)], broken: [(-400, -300), (400, 500)]}
    drawn.streets(street_lines(streets | {"Far Road": [(0, 9_000), (900, 9_000)]}))
    drawn.areas(discs([(150, -150)]), ["$^$"])
    drawn.places(discs([(0, 0)]), ["$_$"])
    drawn.lines(broken, discs([(0, 0)]), [broken], Scale.categories([broken]))
    said = lettering(drawn)
    assert said["N High St"].get_rotation() == pytest.approx(90, abs=1)
    assert said[broken].get_rotation() == pytest.approx(45, abs=1)
    assert "$^$" in said
    assert "Far Road" not in said


def test_cells_are_painted_where_they_lie():
    grid, values = Grid(0, 0, 3, 2, 1_000.0), np.array([1, 1, 9, 9, np.nan, 1])
    drawn = new_map(PLANE.geometry_to_degrees(grid.polygons(range(6))))
    drawn.cells("Thefts", grid, PLANE, values, Scale(("few", "many"), ("#ff0000", "#0000ff"), (5,)))
    drawn.ax.figure.savefig(raw := io.BytesIO(), format="raw")
    pixels = np.frombuffer(raw.getvalue(), np.uint8).reshape(400, 400, 4)[::-1]
    x, y = drawn.ax.transData.transform(np.column_stack(PLANE.to_degrees(grid.centres))).astype(int).T
    red, blue, white = [255, 0, 0], [0, 0, 255], [255, 255, 255]
    assert pixels[y, x, :3].tolist() == [red, red, blue, blue, white, red]


@pytest.mark.parametrize("width_in", np.linspace(2, 3.2, 7))
def test_a_narrow_map_keeps_its_whole_credit(width_in):
    drawn = PrintMap(blank_figure(width_in, 4).add_subplot(), discs([(0, 0)]), credits=[OPENSTREETMAP])
    lettering(drawn)
    lines = drawn._legend.findobj(Text)
    assert " ".join(line.get_text() for line in lines) == OPENSTREETMAP
    assert max(line.get_window_extent().x1 for line in lines) <= drawn.ax.figure.bbox.x1
