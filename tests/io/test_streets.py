import gzip
import itertools
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote_plus

import pytest
import shapely

from fastcrime.errors import InputError
from fastcrime.streets import download_streets, street_graph
from tests.reference.streets import PLANE, box, lattice, layer

# A crossroads; a bridge whose node 7 lies on the very spot of the street's node 9; and a footpath.
NODES = {1: (-200, 0), 2: (0, 0), 3: (200, 0), 4: (0, -200), 5: (0, 200), 6: (100, -90), 8: (100, 90)}
NODES |= {7: (100, 0), 9: (100, 0)}
NODES = dict(sorted(zip(NODES, zip(*PLANE.to_degrees(list(NODES.values())), strict=True), strict=True)))
WAYS = {
    1: ([1, 2, 9, 3], {"highway": "residential", "name": "High Street"}),
    2: ([4, 2, 5], {"highway": "primary"}),
    3: ([6, 7, 8], {"highway": "trunk"}),
    4: ([1, 5], {"highway": "footway"}),
}


def shape_of(graph):
    return len(graph), graph.n_links, graph.n_parts


def osm_xml(ways=WAYS):
    nodes = [f'<node id="{n}" version="1" lon="{x:.7f}" lat="{y:.7f}"/>' for n, (x, y) in NODES.items()]
    ways = [
        f'<way id="{n}" version="1">'
        + "".join(f'<nd ref="{ref}"/>' for ref in refs)
        + "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        + "</way>"
        for n, (refs, tags) in ways.items()
    ]
    return f'<?xml version="1.0"?><osm version="0.6">{"".join(nodes + ways)}</osm>'


@pytest.fixture
def extract(tmp_path):
    pytest.importorskip("osmium")
    (path := tmp_path / "town.osm").write_text(osm_xml())
    return path


@pytest.fixture
def hosts(monkeypatch):
    """The hosts that were looked up. Any but this machine is refused."""
    asked = []

    def guarded(resolve):
        def lookup(host, *args, **kwargs):
            asked.append(host)
            assert host == "127.0.0.1"
            return resolve(host, *args, **kwargs)

        return lookup

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, guarded(getattr(socket, name)))
    return asked


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith("/status"):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"\n\n\n\nCurrently running queries")
            return
        area = shapely.geometry.mapping(box(-400, -400, 400, 400))
        place = {"geojson": area, "boundingbox": ["49", "51", "9", "11"], "lat": "50", "lon": "10"}
        self.answer(
            [{**place, "display_name": "Smallton", "importance": 1}] if "Smallton" in self.path else []
        )

    def do_POST(self):
        self.server.queries.append(
            unquote_plus(self.rfile.read(int(self.headers["Content-Length"])).decode())
        )
        nodes = [{"type": "node", "id": n, "lon": x, "lat": y} for n, (x, y) in NODES.items()]
        ways = [{"type": "way", "id": n, "nodes": refs, "tags": tags} for n, (refs, tags) in WAYS.items()]
        self.answer({"elements": nodes + ways[:3]} | self.server.members)

    def answer(self, content):
        self.send_response(next(self.server.statuses, 200))
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, hosts):
    osmnx = pytest.importorskip("osmnx")
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.queries, url = [], f"http://127.0.0.1:{server.server_port}"
        server.members, server.statuses = {}, iter(())
        settings = {"nominatim_url": url, "overpass_url": url, "doh_url_template": None}
        for name, value in (settings | {"use_cache": False, "overpass_rate_limit": False}).items():
            monkeypatch.setattr(osmnx.settings, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # OSMnx falls back on the resolver that it found when it was imported.
        monkeypatch.setattr(osmnx._http, "_original_getaddrinfo", socket.getaddrinfo)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("area", ["Smallton", box(-400, -400, 400, 400)])
def test_a_place_or_polygon_is_downloaded_through_osmnx(server, hosts, area):
    graph = street_graph(download_streets(area))
    assert shape_of(graph) == (5, 6, 2)
    assert "living_street" in server.queries[0]
    assert "footway" not in server.queries[0]
    assert set(hosts) == {"127.0.0.1"}


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr("time.sleep", (seconds := []).append)
    return seconds


def test_a_reply_that_overpass_did_not_finish_is_refused(server, extract):
    server.members = {"remark": "runtime error: Query timed out"}
    with pytest.raises(InputError, match="Query timed out"):
        download_streets(box(-400, -400, 400, 400))
    extract.write_text(
        osm_xml().replace("</osm>", "<remark> runtime error: Query timed out </remark>\n</osm>\n")
    )
    with pytest.raises(InputError, match=r"town.osm is cut short.*Query timed out"):
        street_graph(extract)


@pytest.mark.parametrize(("status", "tries"), [(429, 3), (504, 3), (500, 1)])
@pytest.mark.parametrize("area", ["Smallton", box(-400, -400, 400, 400)])
def test_a_server_that_keeps_refusing_is_tried_a_few_times(server, pauses, area, status, tries):
    import osmnx

    server.statuses = itertools.repeat(status, 10)
    with pytest.raises(InputError, match=f"answered {status}") as refusal:
        download_streets(area)
    assert (refusal.value.code, 10 - len(list(server.statuses))) == ("unavailable", tries)
    assert osmnx.settings.requests_kwargs == {}


def test_a_server_that_refuses_twice_still_gives_the_streets(server, pauses):
    server.statuses = iter([429, 504, 200, 429, 429])
    assert shape_of(street_graph(download_streets("Smallton"))) == (5, 6, 2)


def test_a_server_that_stays_busy_is_given_up(server, pauses, monkeypatch):
    monkeypatch.setattr("osmnx.settings.overpass_rate_limit", True)
    with pytest.raises(InputError, match="stays busy"):
        download_streets(box(-400, -400, 400, 400))
    assert sum(pauses) <= 120


def test_an_unknown_place_gets_a_message(server):
    with pytest.raises(InputError, match="no streets for 'Atlantis'"):
        download_streets("Atlantis")


def test_a_class_cannot_alter_the_query(server):
    with pytest.raises(InputError, match="not an OpenStreetMap class"):
        download_streets("Smallton", classes=['primary"]'])
    assert not server.queries


def test_a_mistyped_file_is_not_looked_up_as_a_place(server, hosts):
    with pytest.raises(InputError, match="no file or folder 'Smallton'"):
        street_graph("Smallton")
    assert not hosts


def test_extracts_as_xml_packed_or_pbf_agree(extract):
    import osmium

    (packed := extract.with_name("TOWN.OSM.GZ")).write_bytes(gzip.compress(extract.read_bytes()))
    with osmium.SimpleWriter(pbf := extract.with_name("town.osm.pbf")) as writer:
        for item in osmium.FileProcessor(extract):
            writer.add(item)
    for path in (extract, packed, pbf):
        graph = street_graph(path)
        assert shape_of(graph) == (5, 6, 2)
        assert graph.names.tolist().count("High Street") == 2
        assert "footway" in graph.notes[0]
    assert len(street_graph(extract, classes=None)) == 6
    assert len(street_graph(extract, classes=["Primary"])) == 1


def test_a_way_stops_at_a_node_that_the_extract_lacks(extract):
    extract.write_text(osm_xml({1: ([1, 2, 99, 9, 3], {"highway": "primary"})}))
    assert street_graph(extract).length_m == pytest.approx([200, 100], abs=0.1)


def test_osmnx_graphs_and_their_files_give_each_street_once(extract):
    osmnx = pytest.importorskip("osmnx")
    extract.write_text(
        osm_xml({1: WAYS[1], 2: WAYS[2], 3: ([6, 7, 8], {"highway": "trunk", "bridge": "yes"})})
    )
    graph = osmnx.graph_from_xml(extract, retain_all=True)
    osmnx.save_graphml(graph, graphml := extract.with_suffix(".graphml"))
    osmnx.save_graph_geopackage(graph, package := extract.with_suffix(".gpkg"))
    for source in (graph, osmnx.project_graph(graph), osmnx.convert.to_undirected(graph), graphml, package):
        ours = street_graph(source)
        assert shape_of(ours) == (5, 6, 2)
        assert ours.length_m.sum() == pytest.approx(980, abs=0.5)


@pytest.mark.parametrize("name", ["streets.shp", "streets.gpkg", "streets.geojson"])
def test_gis_files_in_any_projection_agree(tmp_path, name):
    lattice(3).to_crs(32632).to_file(tmp_path / name)
    graph = street_graph(tmp_path / name)
    assert shape_of(graph) == (12, 22, 1)
    assert graph.length_m == pytest.approx([200] * 12, abs=0.01)


def test_a_file_without_a_projection_asks_for_one(tmp_path):
    lattice(3).to_crs(32632).to_file(path := tmp_path / "streets.shp")
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match=r"projection.*`crs`"):
        street_graph(path)
    assert len(street_graph(path, crs="EPSG:32632")) == 12


@pytest.mark.filterwarnings("ignore:invalid value")
def test_damaged_shapes_are_left_out_and_counted():
    streets = lattice(3)
    streets.loc[:2, "geometry"] = [
        None,
        shapely.Point(10, 50),
        shapely.LineString([(10, 50), (float("nan"), 50)]),
    ]
    graph = street_graph(streets)
    assert len(graph) == 3
    assert graph.notes[0].endswith("left out of the streets: 3.")


def test_unclassified_roads_are_streets():
    lines = layer([(0, 0), (9, 0)], [(0, 5), (9, 5)], [(0, 9), (9, 9)])
    lines = lines.assign(highway=["unclassified", "primary", "track"], name=["Mill Lane", "A6", "Farm"])
    assert street_graph(lines).names.tolist() == ["Mill Lane", "A6"]
    assert street_graph(lines, classes=["primary"]).names.tolist() == ["A6"]


def test_a_citys_own_classes_are_not_taken_for_openstreetmaps():
    assert len(street_graph(layer([(0, 0), (9, 0)], [(0, 5), (9, 5)], highway=["A1", None]))) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.geojson", '{"type": "Point", "coordinates": [10, 50]}', "no street lines"),
        ("a.geojson", '{"type": "LineStr', "cut short"),
        ("a.osm", osm_xml()[:300], "cut short"),
        ("a.osm", osm_xml({}), "no street lines"),
        ("a.osm", osm_xml({4: WAYS[4]}), "but footway"),
        ("a.osm.pbf", "not a pbf", "not an OpenStreetMap file"),
        ("a.graphml", "<graphml", "not GraphML"),
    ],
    ids=range(7),
)
def test_a_useless_file_is_named(tmp_path, name, content, message):
    pytest.importorskip("osmium")
    pytest.importorskip("networkx")
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        street_graph(tmp_path / name)


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"PRE_DIR": "N", "STREET_NAM": "CLARK", "STREET_TYP": "ST"}, "N CLARK ST"),
        ({"Street Name": "Clark St", "Street Type": "ST"}, "Clark St"),
        ({"name": " Clark\u00a0\nSt"}, "Clark St"),
        ({"ST_NAME": "Clark", "ST_TYPE": 3}, "Clark"),
        ({"name": None, "LINEAR_NAME_FULL": "Clark St", "street": "Clark"}, "Clark St"),
        ({"PRE_DIR": "N", "OBJECTID": 7}, ""),
    ],
)
def test_names_come_from_a_citys_own_columns(columns, name):
    assert street_graph(layer([(0, 0), (100, 0)]).assign(**columns)).names.tolist() == [name]
