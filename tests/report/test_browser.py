"""Reports in a real browser that can reach nothing but a stand-in tile server."""

import os
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import pandas as pd
import pytest
import shapely
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from fastcrime.datasets import synthetic_city
from fastcrime.geo import Grid, Projection
from fastcrime.overview import overview
from fastcrime.report import Page, charts, maps, table
from fastcrime.report.overview import overview_page
from fastcrime.report.tiles import Tiles

TILE = b'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"><path d="M0 0L256 256" stroke="grey"/></svg>'
MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"> $$x^2$$ @row{safe} $& {{7*7}} &amp;'

# Bokeh draws into shadow roots, which a plain search does not enter.
ALL_ELEMENTS = """
const walk = (root) => [...root.querySelectorAll("*")]
    .flatMap(e => [e, ...(e.shadowRoot ? walk(e.shadowRoot) : [])]);
const elements = walk(document);
"""


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        stop = pytest.fail if os.environ.get("FASTCRIME_REQUIRE_DATA") else pytest.skip
        stop("Install chromium and chromium-driver.")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in ("headless=new", "no-sandbox", "disable-gpu", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1200,1000")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--no-proxy-server")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options=options, service=webdriver.ChromeService(driver)) as chromium:
        yield chromium


def wait(browser, condition):
    return WebDriverWait(browser, 20, poll_frequency=0.1).until(lambda _: condition())


def load(browser, html, folder):
    (folder / "report.html").write_text(html, encoding="utf-8")
    browser.get_log("browser")
    browser.get((folder / "report.html").as_uri())
    wait(browser, lambda: browser.execute_script("return document.body.dataset.drawn"))
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def tooltip(browser, plot):
    """The pop-up's text, with the pointer in the middle of `plot`."""
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
    read = f"""{ALL_ELEMENTS}
        return elements.filter(e => e.matches(".bk-tooltip-content") && e.checkVisibility())
            .map(e => e.textContent).join("")"""
    ActionChains(browser).move_to_element(plot).move_by_offset(2, 2).perform()
    return wait(browser, lambda: browser.execute_script(read))


def test_the_overview_draws_offline_without_a_complaint(browser, tmp_path):
    city = synthetic_city(5000, unlocated=0.1)
    load(browser, overview_page(overview(city), city).html(), tmp_path)
    # A blocked or failed request, like a script error, would be in the log.
    assert browser.get_log("browser") == []
    colours = browser.execute_script(
        ALL_ELEMENTS
        + """return elements.filter(e => e.tagName == "CANVAS").map(
            c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.buffer
            ).map(pixels => new Set(new Uint32Array(pixels)).size)"""
    )
    assert sum(count > 20 for count in colours) == len(browser.find_elements("css selector", ".canvas")) == 4
    assert browser.find_element("css selector", ".scale").text == "2 km"
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")


def test_text_from_the_data_stays_text(browser, tmp_path):
    frame = pd.DataFrame({MARKUP: [1.0]}, pd.Index([MARKUP], name="Name"))
    hover = pd.DataFrame({MARKUP: [MARKUP]})
    page = Page(MARKUP, MARKUP, MARKUP)
    page.section(MARKUP, MARKUP)
    page.figures((MARKUP, MARKUP, MARKUP))
    page.add(table(frame, MARKUP), charts.bar(frame, caption=MARKUP), charts.heat_map(frame))
    page.add(charts.line(pd.DataFrame({MARKUP: range(99), "b": 1}), x_label=MARKUP + "x", y_label="$$y$$"))
    layers = [
        maps.cells(MARKUP, Grid(0, 0, 1, 1, 900.0), Projection(0, 0), [1], hover=hover),
        maps.polygons(MARKUP, [shapely.box(0, 0, 1, 1)], values=[MARKUP], hover=hover),
        maps.circles(MARKUP, [0], [0], radius_m=900, hover=hover),
    ]
    for layer in layers:
        page.add(maps.layered(layer))
    load(browser, page.html(), tmp_path)

    assert browser.find_element("css selector", "h1").text == MARKUP
    for plot in browser.find_elements("css selector", ".canvas"):
        assert tooltip(browser, plot).count(MARKUP) == 2
        assert (
            browser.execute_script(ALL_ELEMENTS + "return elements.filter(e => e.tagName == 'IMG').length")
            == 0
        )
    assert browser.execute_script("return window.ran") is None
    assert browser.get_log("browser") == []


def test_the_numbers_of_crowded_places_do_not_cover_one_another(browser, tmp_path):
    page = Page("Map", "A map.")
    page.add(maps.layered(maps.numbers("Numbers", [0.0] * 12 + [1], [0.0] * 13, range(1, 14))))
    load(browser, page.html(), tmp_path)
    script = """const view = Object.values(Bokeh.index).find(view => view.frame);
        const {label_x, label_y} = view.model.document.get_model_by_name("numbers").data;
        return [view.frame.x_scale.v_compute(label_x), view.frame.y_scale.v_compute(label_y)].map(it => [...it])"""
    spots = list(zip(*browser.execute_script(script), strict=True))
    assert all(abs(a[0] - b[0]) > 24 or abs(a[1] - b[1]) > 16 for a, b in combinations(spots, 2))
    assert spots[0][1] == pytest.approx(spots[-1][1])
    assert browser.get_log("browser") == []


@contextmanager
def tile_server():
    """Its address, and the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(TILE)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def belfast():
    page = Page("Map", "A map.")
    page.add(maps.layered(maps.circles("Hotspot", [-5.93], [54.6], radius_m=500, values=[3])))
    return page


def shows(browser, url):
    """Whether the page can load this image."""
    script = """const [url, done] = arguments, image = new Image();
        Object.assign(image, {onload: () => done(true), onerror: () => done(false), src: url});"""
    return browser.execute_async_script(script, url)


def test_without_tiles_a_page_has_no_switch_and_can_ask_no_server(browser, tmp_path):
    with tile_server() as (address, asked):
        load(browser, belfast().html(), tmp_path)
        assert browser.get_log("browser") == []
        assert not browser.find_elements("css selector", "[data-layer=base], .credit")
        assert not shows(browser, f"{address}/0/0/0.png")
        assert asked == []


@pytest.mark.parametrize("row", ["{y}", "{-y}"])
def test_tiles_come_from_the_named_server_alone(browser, tmp_path, row):
    with tile_server() as (address, asked), tile_server() as (other, never):
        page = belfast()
        page.base_map(Tiles.named(f"{address}/{{z}}/{{x}}/{row}{{r}}.png?key=a&b=c", MARKUP))
        load(browser, page.html(), tmp_path)
        plot = browser.find_element("css selector", ".canvas")
        assert tooltip(browser, plot) == "Hotspot3"
        path = wait(browser, lambda: asked)[0]
        z, x, y = map(int, re.fullmatch(r"/(\d+)/(\d+)/(\d+)\.png\?key=a&b=c", path).groups())
        # Belfast lies at 0.4835 of the world's width and, from the north, 0.3182 of its height.
        assert (x / 2**z, y / 2**z) == pytest.approx((0.4835, 0.3182 if row == "{y}" else 0.6818), abs=0.001)
        assert browser.find_element("css selector", ".credit").text == f"Base map: {MARKUP}"
        assert browser.execute_script("return window.ran") is None
        assert browser.get_log("browser") == []
        assert shows(browser, f"{address}/0/0/0.png")
        assert not shows(browser, f"{other}/0/0/0.png")
        assert never == []
