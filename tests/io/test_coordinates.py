import numpy as np
import pytest

from fastcrime.errors import InputError


def points(incidents):
    return incidents.table[["longitude", "latitude"]].to_numpy()


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Lat;Long", "41,875;-87,625"),
        ("X;Y", "-87.625;41.875"),
        ("Longitude;Latitude", "41.875;-87.625"),
        ("lat;lon", "41.875° N;87.625 W"),
        ("lat;lon", "41°52'30N;87°37'30W".replace("30", "30\u2033")),
        ("lat;lon", "4.1875e1;\u221287.625"),
        ("lat;lon", "41 52 30 N;87:37:30W"),
        ("lat;lon", "N41°52,5';87°37'30''W"),
        ("Position", "41.875° N, 87.625° W"),
        ("Location", "(41.875, -87.625)"),
        ("Location", "-87.625 41.875"),
        ("Location", "41,875, -87,625"),
        ("shape", "POINT(-87.625 41.875)"),
        ("geo", "{'latitude': '41.875', 'longitude': '-87.625', 'human_address': ''}"),
        ("geo", "{'type': 'Point', 'coordinates': [-87.625, 41.875]}"),
    ],
)
def test_spellings_of_one_place(read, header, cells):
    incidents = read(f"date;{header}", f"2024-03-25;{cells}")
    assert points(incidents).tolist() == [[-87.625, 41.875]]
    assert "address" not in incidents.table


@pytest.mark.parametrize("place", [(-5.93, 54.6), (-122.4, 37.8), (151.2, -33.9), (-46.63, -23.55)])
def test_swapped_columns_and_rows(read, place):
    right, wrong = "{},{}".format(*place), "{1},{0}".format(*place)
    for rows in ([wrong] * 3, [right, wrong, right]):
        incidents = read("type,lon,lat", *(f"theft,{row}" for row in rows))
        assert points(incidents).tolist() == [list(place)] * 3
        assert "wrong way round" in incidents.quality.notes[0]


def test_placeholders_are_no_place_and_their_rows_stay(read):
    false = [
        "0,0",
        "-1,-1",
        "1,1",
        "-91.686565684,36.619446395",
        "-120.5,90",
        "-76.237,0.000009",
        "-9999,-9999",
    ]
    rows = ["-87.6,41.9", "-87.7,41.8", "-87.6,41.8", *false, ",41.9", "REDACTED,REDACTED"]
    incidents = read("type,lon,lat", *(f"theft,{row}" for row in rows))
    assert incidents.located.tolist() == [True] * 3 + [False] * 9
    assert np.isnan(points(incidents)[3:]).all()
    assert sum(placeholder.rows for placeholder in incidents.quality.placeholders) == 7


def test_greenwich_is_a_place(read):
    assert read("type,lon,lat", "theft,0,51.48", "theft,-1,51.5", "theft,-0.1,51.5").located.all()


@pytest.mark.parametrize(
    "cells",
    [
        "500000;5458000",
        "500.000,0;5.458.000,0",
        "500,000;5,458,000",
        "500,000.0;5,458,000.0",
        "5458000;500000",
    ],
)
def test_projected_coordinates(read, cells):
    incidents = read("type;X;Y", f"theft;{cells}", "theft;0;0", crs="EPSG:26910")
    np.testing.assert_allclose(points(incidents)[0], [-123, 49.2746], atol=1e-3)
    assert (incidents.quality.crs, incidents.located.tolist()) == ("EPSG:26910", [True, False])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "cannot be known.*`crs`"),
        ({"crs": "EPSG:3435"}, "outside the area"),
        ({"crs": "UTM"}, "`crs` UTM"),
    ],
)
def test_a_projection_is_asked_for_and_checked(read, options, message):
    with pytest.raises(InputError, match=message):
        read("type,Easting,Northing", "theft,500000,5458000", **options)


def test_rows_can_be_read_without_their_unknown_projection(read):
    assert not read("type,X,Y", "theft,500000,5458000", columns={"point": None}).located.any()


def test_a_column_that_merely_contains_lat_is_no_coordinate(read):
    incidents = read("date,Violation,Plate,Sex,Day", "2024-03-25,12.5,3.5,1,2")
    assert not incidents.located.any()


def test_degrees_mixed_with_metres_are_not_taken_for_placeholders(read):
    rows = ["theft,-123.1,49.2"] * 30 + [f"theft,{500000 + i},5458000" for i in range(15)]
    with pytest.raises(InputError, match="another projection"):
        read("type,x,y", *rows)


def test_a_word_among_coordinates_does_not_change_their_thousands_marks(read):
    marked = read("type;X;Y", *["theft;491,511;5,459,000"] * 2, "theft;withheld;withheld", crs="EPSG:26910")
    plain = read("type;X;Y", *["theft;491511;5459000"] * 2, "theft;;", crs="EPSG:26910")
    np.testing.assert_array_equal(points(marked), points(plain))
