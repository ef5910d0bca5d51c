import pandas as pd
import pytest

from fastcrime.io.disclosure import snapped, without_units


@pytest.mark.parametrize(
    "address",
    [
        *(
            f"12 Main St{unit}"
            for unit in (" Apt 4B", " APT. B-12", " Apt4", " apt rear", " (Apt #4)", " #7")
        ),
        *(
            f"12 Main St{unit}"
            for unit in (", Unit 5", " Bldg 2 Rm 7", " 2nd Floor", " Lot 31", " 204", " 4B", ", 4", " B")
        ),
        *(f"{unit}12 Main St" for unit in ("Flat 3, ", "Flat 2/1 ", "#4 - ", "3/", "Apartment No. 9, ")),
    ],
)
def test_a_flat_number_is_taken_off(address):
    assert without_units(pd.Series([address])).tolist() == ["12 Main St"]


def test_what_only_looks_like_a_flat_number_stays():
    addresses = [
        *(
            "012XX W 63RD ST",
            "12 Main St N",
            "12 1/2 Main St",
            "12 County Rd 4",
            "12 W Avenue 26",
            "5 Avenue B",
            "12 Farm Road 4",
        ),
        *(
            "Highway #7",
            "On or near Parking Lot 5",
            "On or near Flat Lane",
            "Rue Ste Catherine",
            "Rua Augusta 12",
        ),
        *("1200 Space Center Blvd", "10 Main St / 5 Av", "100-199 Main St", "1/2 Main St"),
    ]
    assert without_units(pd.Series(addresses)).tolist() == addresses


def test_a_flat_alone_is_no_address():
    assert without_units(pd.Series(["Apt 4", None], [7, 9])).isna().to_dict() == {7: True, 9: True}


def test_a_square_has_one_centre():
    assert snapped([-100, -0.1, 0, 99.9]).tolist() == [-50, -50, 50, 50]
