"""What every job returns: a result that sums itself up, draws its page and saves its files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from fastcrime.io.files.writing import Writer
from fastcrime.messages.notes import has_code
from fastcrime.messages.wording import printable
from fastcrime.report.about import how_read
from fastcrime.report.folder import REPORT, Saved, save_files
from fastcrime.report.page import Page
from fastcrime.report.tiles import Tiles
from fastcrime.report.writers import write_csv, write_geojson, write_json
from fastcrime.selection import Selection
from fastcrime.selection.rows import INCOMPLETE

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_REPR_LINES = 15


class Result(ABC):
    """The base of every job's result. A command is ``job(...).save(out)``, and prints the `summary`.

    Attributes
    ----------
    command : str
        The command that gives this result.
    selection : Selection
        The rows that the job used, and the reason for each that it set aside.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.hotspots import find_hotspots
    >>> find_hotspots(synthetic_city(1_000)).save(getfixture("tmp_path")).names[:2]
    ('metrics.json', 'change.csv')
    """

    command: ClassVar[str]
    selection: Selection

    def summary(self) -> str:
        """The main findings and warnings, a line each; then the columns taken, and any shift of the clock."""
        first = [warning for warning in self.selection.warnings if warning.code in INCOMPLETE]
        rest = [line for line in self._findings().split("\n") if line.removeprefix("Warning: ") not in first]
        return "\n".join(
            [*(f"Warning: {warning}" for warning in first), *rest, *how_read(self.selection.incidents)]
        )

    @abstractmethod
    def _findings(self) -> str:
        """The job's own lines of the summary."""

    @abstractmethod
    def _page(self) -> Page:
        """The job's report, without credits or a base map."""

    @property
    def credits(self) -> list[str]:
        """The sources that must be named wherever this result is shown, such as OpenStreetMap."""
        return [str(note) for note in getattr(self, "notes", ()) if has_code([note], "credit")]

    def page(self, *, tiles: str | None = None, tiles_credit: str | None = None) -> Page:
        """The report. It makes no request, unless `tiles` puts a base map under its maps.

        Parameters
        ----------
        tiles : str, optional
            A tile server's address, such as "https://tiles.example.org/{z}/{x}/{y}.png".
        tiles_credit : str, optional
            The credit that its terms ask for, as plain text. Needed with `tiles`.
        """
        server = Tiles.named(tiles, tiles_credit)
        page = self._page()
        page.credit(*self.credits)
        if server:
            page.base_map(server)
        return page

    def metrics(self) -> dict[str, Any]:
        """The report's figures, as in metrics.json."""
        return {"selection": self.selection.account()} | ({"credits": self.credits} if self.credits else {})

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables, by the names of their CSV files without the ending."""
        return {}

    def layers(self) -> dict[str, "GeoDataFrame"]:
        """The map layers, by the names of their GeoJSON files without the ending."""
        return {}

    def _other_files(self) -> dict[str, Writer]:
        """A function that writes each further file, by its name."""
        return {}

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        inputs: Iterable[str | os.PathLike[str]] = (),
        tiles: str | None = None,
        tiles_credit: str | None = None,
    ) -> Saved:
        """Write report.html, metrics.json, the tables and the layers into `folder`, as the command does.

        The files that the incidents came from, and any other `inputs`, are never overwritten.
        `tiles` and `tiles_credit` are as for `page`.
        """
        files: dict[str, Writer] = {"metrics.json": partial(write_json, self.metrics())}
        files |= {f"{name}.csv": partial(write_csv, table) for name, table in self.tables().items()}
        for name, layer in self.layers().items():
            files[f"{name}.geojson"] = partial(write_geojson, layer, credits=self.credits)
        files |= self._other_files()
        draw = partial(self.page, tiles=tiles, tiles_credit=tiles_credit)
        files[REPORT] = lambda path: path.write_text(draw().html(), encoding="utf-8")
        read = [*self.selection.incidents.quality.sources, *map(Path, inputs)]
        return save_files(Path(folder), files, self.command, read)

    def __repr__(self) -> str:
        lines = [f"<{type(self).__name__}>", *printable(self.summary()).splitlines()]
        if len(lines) > _REPR_LINES:
            lines[_REPR_LINES - 1 :] = ["... summary() has the rest."]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()
