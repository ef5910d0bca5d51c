import numpy as np
import pandas as pd
import pytest

from fastcrime.errors import InputError
from fastcrime.features.place_type import PlaceType

METRE = 1 / 111_070  # of latitude, at 41.9 degrees north


def frame(rows, *columns):
    table = pd.DataFrame(rows, columns=["metres", "address", *columns])
    return table.assign(longitude=-87.6, latitude=41.9 + METRE * table.pop("metres"))


PLACES = frame(
    [
        (0, "1210 North Main Street", "bar"),
        (100, "1250 N Main St", "school"),
        (110, "1260 N Main St", "school"),
        (300, None, "bank"),
        (np.nan, "7 Elm Road", "clinic"),
    ],
    "category",
)


@pytest.mark.parametrize(
    ("metres", "address", "expected"),
    [
        (20, "012XX N MAIN ST", ["bar", "address"]),  # the nearest on the block
        (290, "12XX N MAIN", ["school", "address"]),  # the address beats a nearer place
        (np.nan, "12XX N MAIN ST", ["school", "address"]),  # the commonest on the block
        (np.nan, "1210 n. main street", ["bar", "address"]),
        (9000, "XX ELM RD", ["clinic", "address"]),
        (np.nan, "12XX S MAIN ST", ["none", "unmatched"]),
        (np.nan, "12XX N MAIN AVE", ["none", "unmatched"]),
        (np.nan, "1211 N MAIN ST", ["none", "unmatched"]),
        (9000, "12XX N MAIN ST", ["none", "unmatched"]),  # another town's Main Street
        (349, "13XX N MAIN ST", ["bank", "distance"]),
        (351, None, ["none", "unmatched"]),
    ],
)
def test_links(metres, address, expected):
    for places in (PLACES, PLACES[::-1]):
        assert PlaceType(places).link(frame([(metres, address)])).iloc[0].tolist() == expected


def test_rows_keep_their_index_and_the_rate_is_reported():
    incidents = frame([(0, "12XX N MAIN ST"), (0, "12XX N MAIN ST"), (360, None), (900, None)]).set_axis(
        [7, 5, 3, 1]
    )
    linker = PlaceType(PLACES, within_m=80)
    assert linker.fit_transform(incidents)["place_type"].to_dict() == {
        7: "bar",
        5: "bar",
        3: "bank",
        1: "none",
    }
    assert "75.0% of 4 rows: 50.0% by address, and 25.0% by the nearest place within 80 m" in linker.describe(
        linker.link(incidents)
    )


def test_addresses_or_coordinates_alone_are_enough():
    incidents = frame([(0, "7 Elm Rd")])
    assert PlaceType(PLACES[["category", "address"]]).transform(incidents).iloc[0, 0] == "clinic"
    assert PlaceType(PLACES).transform(incidents.drop(columns="address")).iloc[0, 0] == "bar"
    with pytest.raises(InputError, match="needs a column 'address'"):
        PlaceType(PLACES).transform(pd.DataFrame({"beat": [1]}))
