"""The base map: tiles from a server that the user names. There is no default server."""

import re
from dataclasses import dataclass, replace

from fastcrime.errors import InputError
from fastcrime.report.blocks import Block, Key

_EXAMPLE = "https://tiles.example.org/{z}/{x}/{y}.png"
# Nothing in the origin can end its place in the content security policy, or stand for other hosts.
_URL = re.compile(r"(https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::(\d{1,5}))?)[/?][^\s\\\"<>]*", re.I | re.ASCII)
# Leaflet's placeholders, as Bokeh spells them. One subdomain serves every tile, and {r} is for fine screens.
_PLACEHOLDERS = {"{z}": "{Z}", "{x}": "{X}", "{y}": "{Y}", "{-y}": "{Y}", "{s}": "a", "{r}": ""}
_DEEPEST_ZOOM = 19  # A convention among tile servers.


@dataclass(frozen=True)
class Tiles:
    """A tile server: its `url` for Bokeh, the `origin` that the page may ask, and its `credit` as plain text."""

    url: str
    origin: str
    credit: str
    from_south: bool  # Rows are numbered as in TMS, which {-y} says.

    @classmethod
    def named(cls, url: str | None, credit: str | None) -> "Tiles | None":
        """The server of the arguments `tiles` and `tiles_credit`, or None if neither is given."""
        if url is None and credit is None:
            return None
        if not isinstance(url, str):
            raise InputError(f"A base map needs `tiles`, an address such as {_EXAMPLE}.")
        filled = re.sub(r"\{[^{}]*\}", lambda it: _PLACEHOLDERS.get(it[0].lower(), it[0]), url.strip())
        found = _URL.fullmatch(filled)
        if not found or not filled.isprintable() or int(found[2] or 0) >= 2**16:
            raise InputError(f"`tiles` must be an address such as {_EXAMPLE}, not {url[:200]!r}.")
        if sorted(re.findall(r"\{[^{}]*\}?", filled)) != ["{X}", "{Y}", "{Z}"]:
            raise InputError(
                f"`tiles` needs {{z}}, {{x}} and {{y}} once each, and anything else in braces filled in, "
                f"as in {_EXAMPLE}. It is {url[:200]!r}."
            )
        if not isinstance(credit, str) or not credit.strip():
            raise InputError("Give `tiles_credit` too: the credit that the tile server's terms ask for.")
        return cls(filled, found[1].lower(), credit.strip(), "{-y}" in url.lower())

    def under(self, block: Block) -> Block:
        """A map's block with these tiles below its layers, and a switch for them."""
        from bokeh.models import TMSTileSource, WMTSTileSource

        # The template shows the credit: Bokeh would take it for HTML.
        source = (TMSTileSource if self.from_south else WMTSTileSource)(url=self.url, max_zoom=_DEEPEST_ZOOM)
        layers = list(block.plot.renderers)
        block.plot.renderers = [block.plot.add_tile(source, name="base"), *layers]
        switch = Key({}, f"Base map, from {self.origin.partition('//')[2]}", "base")
        return replace(block, legend=(*block.legend, switch))
