import numpy as np
import pyarrow as pa
import pytest

from fastcrime.io import value_keys
from fastcrime.io.values import numbers


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["12,5", "1,234"], [12.5, 1.234]),
        (["1\u00a0234,5", "1'234"], [1234.5, 1234]),
        (["(5)", "5-", "\u22125", "\uff15"], [-5, -5, -5, 5]),
        (["about 5", "inf", "1,23,4", "-"], [np.nan] * 4),
    ],
)
def test_numbers(words, expected):
    np.testing.assert_array_equal(numbers(pa.chunked_array([words])), expected)


def test_spellings_of_a_type_take_the_commonest(read):
    kinds = ["Me\u0301fait", "Méfait", " MÉFAIT ", "Car  theft", "Car theft", "car theft.", "N/A"]
    types = read("date,type", *(f"2024-01-25,{kind}" for kind in kinds)).table["type"]
    assert types.value_counts().to_dict() == {"Méfait": 3, "Car theft": 3}


def test_other_columns_lose_nothing(read):
    table = read(
        "date,Crime type,Type,beat,ref,code,ward",
        "2024-01-25,theft,call,17E40,12345678901234567891,0820,025",
        "2024-01-25,theft,call,1E10,12345678901234567892,08A,",
    ).table
    assert table.iloc[0, 4:].tolist() == ["call", "17E40", "12345678901234567891", "0820", 25]
    assert table.columns[4] == "Type (file)"


def test_values_of_two_readings_compare_by_key(read):
    mixed = read("date,code", "2024-01-25,0820", "2024-01-25,08A").table["code"]
    numeric = read("date,code", "2024-01-25,820.0", "2024-01-25,").table["code"]
    assert (value_keys(mixed).tolist(), value_keys(numeric).tolist()) == (["820", "08a"], ["820", None])
