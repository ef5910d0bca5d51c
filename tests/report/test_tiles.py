import re

import pytest

from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.overview import overview
from fastcrime.report.tiles import Tiles

URL = "https://{s}.Tiles.example.org:8443/light/{z}/{x}/{y}.png"


def image_sources(html):
    return re.search(r'img-src ([^"]*)"', html)[1].split()


def test_a_page_may_ask_the_named_server_and_no_other(tmp_path):
    city = synthetic_city(500)
    result = overview(city)
    result.save(tmp_path, tiles=URL, tiles_credit="<i>Us</i> & them")
    saved = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert image_sources(saved) == ["data:", "blob:", "https://a.tiles.example.org:8443"]
    assert "Base map: &lt;i&gt;Us&lt;/i&gt; &amp; them" in saved
    assert image_sources(result.page().html()) == ["data:", "blob:"]


def test_a_page_without_a_map_may_ask_none():
    result = overview(synthetic_city(500).table.drop(columns=["longitude", "latitude"]))
    assert image_sources(result.page(tiles=URL, tiles_credit="Us").html()) == ["data:", "blob:"]


@pytest.mark.parametrize(
    "url",
    [
        None,
        "",
        "osm",
        "tiles.example.org/{z}/{x}/{y}.png",
        "ftp://example.org/{z}/{x}/{y}.png",
        "https://example.org/tiles.png",
        "https://example.org/{z}/{x}/{y}.png?key={apikey}",
        "https://*.example.org/{z}/{x}/{y}.png",
        "https://{x}.example.org/{z}/{y}.png",
        "https://me:secret@example.org/{z}/{x}/{y}.png",
        "https://example.org; img-src */{z}/{x}/{y}.png",
        "https://example.org:99999/{z}/{x}/{y}.png",
        'https://example.org/{z}/{x}/{y}.png"><b>',
    ],
)
def test_a_faulty_address_is_refused(url):
    with pytest.raises(InputError) as refusal:
        Tiles.named(url, "Us")
    assert refusal.value.parameter == "tiles"


@pytest.mark.parametrize("credit", [None, " "])
def test_tiles_need_their_credit(credit):
    with pytest.raises(InputError, match="`tiles_credit`"):
        Tiles.named(URL, credit)
