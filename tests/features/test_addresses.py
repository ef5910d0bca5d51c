from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastcrime.features.addresses import MAX_NUMBER_RANGE, parse_address


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12XX MAIN ST", (1200, 1299, "", "main", "st")),
        ("055XX N MILWAUKEE AVE", (5500, 5599, "n", "milwaukee", "ave")),
        ("0000X S STATE ST", (0, 99, "s", "state", "st")),
        ("700 BLOCK W BROADWAY      ", (700, 799, "w", "broadway", "")),
        ("0 Block of 06TH ST", (0, 99, "", "6", "st")),
        ("1400 - 1499 BLOCK OF K STREET N.W.", (1400, 1499, "nw", "k", "st")),
        ("Apt 4, 12B Saint John's Road, Belfast", (12, 12, "", "stjohns", "rd")),
        ("12 1/2 East Third St. #4", (12, 12, "e", "3", "st")),
        ("1600 W NORTH AVE", (1600, 1600, "w", "n", "ave")),
        ("10 North Avenue", (10, 10, "", "n", "ave")),
        ("300 S LA SALLE ST", (300, 300, "s", "lasalle", "st")),
        ("Rua São Bento, 405", (405, 405, "", "ruasaobento", "")),
    ],
)
def test_spellings(text, expected):
    assert astuple(parse_address(text)) == expected


@pytest.mark.parametrize(
    "text",
    ["", "12", "On or near Supermarket", "63RD ST", "5 AVE / MAIN ST", "I65S AT CRITTENDEN DR", "100 BLOCK"],
)
def test_no_house_number_is_no_address(text):
    assert parse_address(text) is None


PIECES = [
    "12",
    "XX",
    "0",
    "9" * 9,
    "-",
    " ",
    ",",
    "#",
    "/",
    "block",
    "of",
    "N",
    "st",
    "apt",
    "½",
    "٣",
    "²",
    "é",
    "\0",
]


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_sound_address_or_none(text):
    address = parse_address(text)
    assert address is None or (
        0 <= address.low <= address.high < address.low + MAX_NUMBER_RANGE and address.name
    )
    assert parse_address(f"  {text}\t") == address


@given(
    st.integers(1, 99_999),
    st.sampled_from([("North", "N"), ("Southwest", "SW"), ("", "")]),
    st.text("bcdfgz", min_size=3, max_size=9),
    st.sampled_from([("Street", "ST"), ("Avenue", "AV."), ("Boulevard", "BLVD")]),
)
def test_a_house_lies_in_its_blurred_block(number, direction, name, kind):
    house = parse_address(f"{number} {direction[0]} {name.title()} {kind[0]}")
    block = parse_address(f"{number // 100:03}XX  {direction[1]} {name.upper()} {kind[1]}")
    assert block.low <= house.low == number <= block.high == block.low + 99
    assert astuple(house)[2:] == astuple(block)[2:]
