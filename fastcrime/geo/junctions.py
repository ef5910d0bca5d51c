"""From lines as they are drawn to segments that run from junction to junction.

Lines meet where they share a vertex. One that merely crosses another passes over or under it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fastcrime._engine.arrays import Floats, Indices

TOUCH_M = 0.5  # A convention, as are the two below: above rounding errors, and below the width of any street.
# A city's own file of segments has a few flaws. Mending them would lose the match with its rows.
_FLAWED_SHARE = 0.005
_LEAST_CROSSINGS = 4

Lines = NDArray[np.object_]


@dataclass(frozen=True)
class Segments:
    """`lines` in metres, the source's line that each came from, and a row of `nodes` that each touches."""

    lines: Lines
    source: Indices
    nodes: csr_array


def split_at_junctions(lines: Lines, levels: Indices, nodes: Indices | None) -> Segments:
    """Cut `lines`, in metres, at junctions. `nodes` numbers their vertices, if the source does."""
    parts, source = shapely.get_parts(lines, return_index=True)
    drawn = nodes is None
    if nodes is None:
        parts, nodes = _find_nodes(parts, levels[source], np.full(len(parts), TOUCH_M))
    part = np.repeat(np.arange(len(parts)), shapely.get_num_coordinates(parts))
    pieces, kept, rows, piece = _cut(parts, nodes)
    if drawn and len(pieces) - len(lines) + (~kept).sum() <= _FLAWED_SHARE * len(lines):
        return Segments(lines, np.arange(len(lines)), _touching(source[part], nodes, len(lines)))
    touching = _touching(piece, nodes[rows], len(pieces))
    return Segments(pieces[kept], source[part[rows][_starts(piece)]][kept], touching[kept])


def split_into_edges(lines: Lines, levels: Indices) -> tuple[Lines, Indices, Indices]:
    """Cut `lines` at every junction, for distances along them: the edges, the line of each, and its two nodes.

    No flaw is left as it is, and the two ends of a line stay apart however short it is.
    """
    parts, source = shapely.get_parts(lines, return_index=True)
    real = shapely.length(parts) > 0
    parts, source = parts[real], source[real]
    parts, nodes = _find_nodes(parts, levels[source], np.minimum(TOUCH_M, shapely.length(parts) / 3))
    edges, kept, rows, edge = _cut(parts, nodes)
    ends = np.column_stack([nodes[rows[_starts(edge)]], nodes[rows[_ends(edge)]]])[kept]
    source = np.repeat(source, shapely.get_num_coordinates(parts))[rows[_starts(edge)]]
    return edges[kept], source[kept], pd.factorize(ends.ravel())[0].reshape(-1, 2)


def _cut(parts: Lines, nodes: Indices) -> tuple[Lines, NDArray[np.bool_], Indices, Indices]:
    """The pieces between junctions; which are neither copies nor points; and their vertices, each with its piece."""
    points, part = shapely.get_coordinates(parts, return_index=True)
    arrives = _starts(part) | _starts(nodes)  # A vertex that is repeated in a line counts once.
    junction = np.bincount(nodes[arrives])[nodes] > 1
    last = _ends(part)
    cut = junction & arrives & ~_starts(part) & ~_final_run(arrives, last)

    rows = np.repeat(np.arange(len(points)), cut + 1)
    piece = np.cumsum(_starts(part[rows]) | ~_starts(rows)) - 1
    pieces = shapely.linestrings(points[rows], indices=piece)
    distinct = ~pd.Index(shapely.to_wkb(shapely.normalize(pieces))).duplicated()
    return pieces, distinct & (shapely.length(pieces) > 0), rows, piece


def _starts(values: Indices) -> NDArray[np.bool_]:
    return np.diff(values, prepend=-1) != 0


def _ends(values: Indices) -> NDArray[np.bool_]:
    return np.diff(values, append=-1) != 0


def _final_run(arrives: NDArray[np.bool_], last: NDArray[np.bool_]) -> NDArray[np.bool_]:
    run = np.cumsum(arrives)
    return np.isin(run, run[last])


def _touching(segment: Indices, node: Indices, n_segments: int) -> csr_array:
    return csr_array((np.ones(len(node), bool), (segment, node)), shape=(n_segments, node.max() + 1))


def _find_nodes(lines: Lines, levels: Indices, touch_m: Floats) -> tuple[Lines, Indices]:
    """Number the vertices by place, after adding those that the drawing implies. Each line has its own `touch_m`."""
    nodes = _number_vertices(lines, levels, touch_m)
    points, line = shapely.get_coordinates(lines, return_index=True)
    uses, tree = np.bincount(nodes), shapely.STRtree(lines)
    loose = np.flatnonzero((_starts(line) | _ends(line)) & (uses[nodes] == 1))
    end, met = tree.query(shapely.points(points[loose]), "dwithin", touch_m[line[loose]])
    other = line[loose[end]] != met
    places, owners = points[loose[end[other]]], met[other]
    if (uses > 1).sum() < len(lines) / 2:
        first, second = tree.query(lines, "crosses")
        level = levels[first] == levels[second]
        # No city has more bridges than junctions: this layer was drawn without vertices at crossroads.
        if level.sum() / 2 >= max(_LEAST_CROSSINGS, (uses > 1).sum()):
            crossings = shapely.intersection(lines[first[level]], lines[second[level]])
            crossings, pair = shapely.get_coordinates(crossings, return_index=True)
            places, owners = np.vstack([places, crossings]), np.append(owners, first[level][pair])
    if not len(owners):
        return lines, nodes
    lines = _with_vertices(lines, owners, places)
    return lines, _number_vertices(lines, levels, touch_m)


def _number_vertices(lines: Lines, levels: Indices, touch_m: Floats) -> Indices:
    points, line = shapely.get_coordinates(lines, return_index=True)
    end = _starts(line) | _ends(line)
    a, b = KDTree(points, balanced_tree=False).query_pairs(TOUCH_M, output_type="ndarray").T
    # A bridge meets another level only where one of the two ends. A line meets itself only exactly.
    meet = (levels[line[a]] == levels[line[b]]) | end[a] | end[b]
    meet &= (line[a] != line[b]) | (points[a] == points[b]).all(axis=1)
    if (short := touch_m[line] < TOUCH_M).any():  # It holds for every line that shares such a vertex.
        spot, reach_m = pd.factorize(points @ [1, 1j])[0], np.full(len(points), TOUCH_M)
        np.minimum.at(reach_m, spot[short], touch_m[line[short]])
        meet &= np.hypot(*(points[a] - points[b]).T) <= np.minimum(reach_m[spot[a]], reach_m[spot[b]])
    same = coo_array((np.ones(meet.sum(), bool), (a[meet], b[meet])), shape=(len(points), len(points)))
    return connected_components(same, directed=False)[1].astype(np.intp)


def _with_vertices(lines: Lines, owners: Indices, places: Floats) -> Lines:
    points, line = shapely.get_coordinates(lines, return_index=True)
    along = np.cumsum(np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T))
    along -= along[_starts(line)][line]
    along = np.append(along, shapely.line_locate_point(lines[owners], shapely.points(places)))
    line = np.append(line, owners)
    order = np.lexsort((along, line))
    return shapely.linestrings(np.vstack([points, places])[order], indices=line[order])
