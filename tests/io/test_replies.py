"""What portals' APIs reply: their shapes of JSON, single pages, and errors."""

import json

import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import read_boundary, read_places, read_posts, read_table

ROWS = [
    {"Date": f"2024-03-{day} 10:30", "Offence": "Theft", "Latitude": 59.3 + day / 100, "Longitude": 18.06}
    for day in range(20, 25)
]
FRAME = pd.DataFrame(ROWS)
VALUES = FRAME.to_numpy().tolist()


def point(row):
    return {"type": "Point", "coordinates": [row["Longitude"], row["Latitude"]]}


def what(row):
    return {"Date": row["Date"], "Offence": row["Offence"]}


def ckan(rows, total=5):
    fields = [{"id": name, "type": "text"} for name in FRAME]
    links = {"next": "/api/3/action/datastore_search?offset=100"}  # even on the last page
    return {"success": True, "result": {"fields": fields, "records": rows, "total": total, "_links": links}}


def esri(rows, more=False):
    return {
        "geometryType": "esriGeometryPoint",
        "spatialReference": {"wkid": 4326},
        "fields": [{"name": name, "type": "esriFieldTypeString"} for name in ("Date", "Offence")],
        "features": [
            {"attributes": what(r), "geometry": {"x": r["Longitude"], "y": r["Latitude"]}} for r in rows
        ],
        "exceededTransferLimit": more,
    }


def geojson(rows, more=False):
    features = [{"type": "Feature", "properties": what(row), "geometry": point(row)} for row in rows]
    return {"type": "FeatureCollection", "features": features, "properties": {"exceededTransferLimit": more}}


def socrata(rows):
    own = [{"name": name, "dataTypeName": "meta_data"} for name in ("sid", "id", "created_at", "updated_at")]
    place = {
        "name": "Location",
        "subColumnTypes": ["human_address", "latitude", "longitude", "needs_recoding"],
    }
    view = {
        "columns": [*own, {"name": "Date"}, {"name": "Offence"}, place],
        "approvals": [{"state": "approved"}],
    }
    data = [
        [
            "row-1",
            "0-1",
            1500000000,
            1500000000,
            *what(r).values(),
            [None, str(r["Latitude"]), "18.06", False],
        ]
        for r in rows
    ]
    return {"meta": {"view": view}, "data": data}


def nested(row):
    place = {"name": "Norrby", "gps": f"{row['Latitude']},{row['Longitude']}"}
    return {"when": {"date": row["Date"]}, "offence": {"id": 7, "description": "Theft"}, "location": place}


SHAPES = {
    "ckan": ckan(ROWS),
    "ckan dump": {"fields": [{"id": name} for name in FRAME], "records": VALUES},
    "esri": esri(ROWS),
    "geojson": geojson(ROWS),
    "socrata": socrata(ROWS),
    "opendatasoft": {"nhits": 5, "records": [{"fields": what(row), "geometry": point(row)} for row in ROWS]},
    "nested": [nested(row) for row in ROWS],
    "deeper": [what(r) | {"place": {"at": {"lat": r["Latitude"], "lng": r["Longitude"]}}} for r in ROWS],
    "header row": [list(FRAME), *VALUES],
    "lists": FRAME.to_dict("list"),
    **{form: json.loads(FRAME.to_json(orient=form)) for form in ("columns", "index", "split")},
}


def assert_is_the_rows(incidents):
    table = incidents.table
    assert table["time"].tolist() == pd.to_datetime(FRAME["Date"]).tolist()
    assert table["type"].tolist() == ["Theft"] * 5
    assert table[["latitude", "longitude"]].to_numpy() == pytest.approx(FRAME.iloc[:, 2:].to_numpy())
    assert not incidents.quality.has("cut_short")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_json_gives_the_same_incidents(write, shape):
    assert_is_the_rows(read_incidents(write(json.dumps(SHAPES[shape]), "reply.json")))


def test_nested_objects_are_found_in_frames_and_parquet_too(tmp_path):
    frame = pd.DataFrame(SHAPES["nested"])
    frame.to_parquet(tmp_path / "a.parquet")
    assert_is_the_rows(read_incidents(frame))
    assert_is_the_rows(read_incidents(tmp_path / "a.parquet"))
    assert json.loads(read_table(tmp_path / "a.parquet")["location"][0])["name"] == "Norrby"


def test_a_post_does_not_take_the_date_of_its_account(write):
    post = {"author": {"created_at": "2009-01-25 08:00"}, "created_at": "2017-10-27 16:30", "text": "Busy"}
    posts = read_posts(write(json.dumps([post | {"geo": {"at": "40.79,-73.97"}}]), "posts.json"))
    assert posts.iloc[0].tolist() == [pd.Timestamp("2017-10-27 16:30"), -73.97, 40.79, "Busy"]


@pytest.mark.parametrize(
    "reply", [socrata([])["meta"]["view"] | {"approvals": []}, {"result": {"resources": ROWS}}]
)
def test_a_description_of_a_data_set_is_not_its_rows(write, reply):
    with pytest.raises(InputError, match="describes a data set"):
        read_incidents(write(json.dumps(reply), "about.json"))


@pytest.mark.parametrize(
    ("first", "last", "remedy"),
    [
        (ckan(ROWS[:3]), ckan(ROWS[3:]), "3 of its 5 records.*offset"),
        (esri(ROWS[:3], more=True), esri(ROWS[3:]), "resultOffset"),
        (geojson(ROWS[:3], more=True), geojson(ROWS[3:]), "resultOffset"),
        ({"results": ROWS[:3], "next": "?page=2"}, {"results": ROWS[3:], "next": None}, "link named next"),
    ],
)
def test_one_page_is_cut_short_and_all_the_pages_are_whole(write, tmp_path, first, last, remedy):
    path = write(json.dumps(first), "1.json")
    for read in (read_incidents, read_table):
        with pytest.raises(InputError, match=f"1.json is one page of a longer reply.*{remedy}") as refusal:
            read(path)
        assert (refusal.value.code, refusal.value.parameter) == ("cut_short", "allow_cut")
    assert read_incidents(path, allow_cut=True).quality.has("cut_short")
    write(json.dumps(last), "2.json")
    assert_is_the_rows(read_incidents(tmp_path))


def test_one_page_of_a_map_layer_is_refused(write):
    with pytest.raises(InputError, match="one page of a longer reply"):
        read_boundary(write(json.dumps(geojson(ROWS, more=True)), "beats.geojson"))


def test_places_that_overpass_did_not_finish_are_refused(write):
    reply = {
        "elements": [{"lat": 59.3, "lon": 18.1, "tags": {"amenity": "pub"}}],
        "remark": "runtime error: late",
    }
    with pytest.raises(InputError, match=r"cut short.*runtime error: late"):
        read_places(write(json.dumps(reply), "export.json"))


@pytest.mark.parametrize(
    ("sizes", "noted"), [([1000], True), ([1000, 1000], True), ([999], False), ([1000, 7], False)]
)
@pytest.mark.parametrize("ending", ["csv", "json"])
def test_exactly_a_thousand_rows_may_be_one_page(write, tmp_path, sizes, noted, ending):
    for page, size in enumerate(sizes):
        rows = FRAME.sample(size, replace=True, random_state=page)
        write(
            rows.to_csv(index=False) if ending == "csv" else rows.to_json(orient="records"),
            f"{page}.{ending}",
        )
    assert read_incidents(tmp_path).quality.has("maybe_one_page") == noted


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.geojson", "a.xlsx", "a.zip", "a.csv.gz", "a.gpkg"])
@pytest.mark.parametrize(
    "body",
    [
        '{"code": "authentication_required", "error": true, "message": "Access denied"}',
        '{"error": {"code": 499, "message": "Access denied", "details": []}}',
        '{"help": "https://example.org/help", "success": false, "error": {"message": "Access denied"}}',
        '{"errors": [{"status": 403, "title": "Access denied"}]}',
        '{"message": "Access denied", "status": "Pending"}',
        "<!DOCTYPE html><html><head><title>Access denied</title><style>p {}</style></head></html>",
        '<?xml version="1.0"?>\n<Error><Code>403</Code><Message>Access denied</Message></Error>',
        "Access denied\n",
    ],
)
def test_an_error_that_was_saved_as_the_file_is_quoted(write, name, body):
    with pytest.raises(InputError, match=f"{name} is not the data.*says: 'Access denied'") as refusal:
        read_incidents(write(body, name))
    assert refusal.value.code == "error_reply"


def test_a_single_record_with_a_message_is_no_error(write):
    assert (
        len(read_incidents(write(json.dumps(ROWS[0] | {"message": "Error", "status": "open"}), "a.jsonl")))
        == 1
    )
