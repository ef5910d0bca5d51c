"""What every job returns: a result that sums itself up, draws its page and saves its files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from fastcrime.errors import Note
from fastcrime.io.files.writing import Writer
from fastcrime.messages.notes import has_code
from fastcrime.messages.wording import printable
from fastcrime.report.about import how_read, source_of
from fastcrime.report.exports import formats_named, write_figure, write_geopackage
from fastcrime.report.folder import REPORT, Saved, save_files
from fastcrime.report.page import Page
from fastcrime.report.print_charts import set_title
from fastcrime.report.sheet import new_sheet
from fastcrime.report.tiles import Tiles
from fastcrime.report.workbook import Worksheet, write_workbook
from fastcrime.report.writers import write_csv, write_geojson, write_json
from fastcrime.selection import Selection

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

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
        """Any warnings and the main findings, a line each; then the filters, and how the files were read."""
        lines = [*self._warning_lines, self._findings()]
        if filters := self.selection.filters:
            lines += [f"Filters: {filters}.", *self.selection.filter_notes]
        return "\n".join([*lines, *how_read(self.selection.incidents)])

    @property
    def warnings(self) -> list[Note]:
        """What could mislead a reader. Summaries, pages, pictures and workbooks all start with these."""
        return list(dict.fromkeys([*self.selection.warnings, *self._warnings()]))

    def _warnings(self) -> Iterable[Note]:
        """The job's own warnings."""
        return ()

    @property
    def _warning_lines(self) -> list[str]:
        return [f"Warning: {warning}" for warning in self.warnings]

    @property
    def title(self) -> str:
        """The job and its filters, as pictures and workbooks are headed."""
        return self._with_filters(self.command.capitalize())

    def _with_filters(self, title: str) -> str:
        return ": ".join(filter(None, [title, self.selection.filters]))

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
        page.title, page.remarks = self._with_filters(page.title), self.selection.filter_notes
        page.credit(*self.credits)
        if server:
            page.base_map(server)
        return page

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the main chart or map on Matplotlib axes, by default those of a new pyplot figure, and return them."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=(7.2, 5.4), layout="constrained").add_subplot()
        self._draw(ax)
        own = ax.get_title("left") or ax.get_title()
        ax.set_title("")
        set_title(ax, f"{self.title}\n{own}".strip())
        return ax

    @abstractmethod
    def _draw(self, ax: "Axes") -> None:
        """Draw what `plot` shows, with a title that leaves the job and the filters aside."""

    def _sheet(self) -> "Figure":
        """The one page of a PNG or PDF export: the findings above the plot."""
        headline, *lines = (line for line in self._findings().split("\n") if line[:1].strip())  # No table.
        figure, body = self._new_sheet(headline, lines)
        self._fill(body)
        return figure

    def _fill(self, body: "SubFigure") -> None:
        """Draw below the findings of `_sheet`."""
        self._draw(body.add_subplot())

    def _new_sheet(self, headline: str, lines: Iterable[str] = ()) -> tuple["Figure", "SubFigure"]:
        """A page under this result's title and warnings, and the room below `lines`."""
        said = [*self._warning_lines, *lines, *self.selection.filter_notes]
        return new_sheet(self.title, headline, source_of(self.selection.counted), said, self.credits)

    def metrics(self) -> dict[str, Any]:
        """The report's figures, as in metrics.json."""
        given = {"filters": self.selection.filters, "credits": self.credits}
        always = {"selection": self.selection.account(), "warnings": self.warnings}
        return always | {name: it for name, it in given.items() if it}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables, by the names of their CSV files without the ending."""
        return {}

    def layers(self) -> dict[str, "GeoDataFrame"]:
        """The map layers, by the names of their GeoJSON files without the ending."""
        return {}

    def _other_files(self) -> dict[str, Writer]:
        """A function that writes each further file, by its name."""
        return {}

    def _exported_tables(self) -> dict[str, pd.DataFrame]:
        """The tables of a workbook or GeoPackage."""
        return self.tables()

    def _worksheets(self) -> Mapping[str, Worksheet | pd.DataFrame]:
        """The sheets of the workbook, by name."""
        return self._exported_tables()

    def _workbook(self, path: Path) -> None:
        notes = [source_of(self.selection.counted), *self.selection.filter_notes, *self._warning_lines]
        write_workbook(self._worksheets(), path, title=self.title, notes=[*notes, *self.credits])

    def _exports(self, formats: list[str], layers: dict[str, "GeoDataFrame"]) -> dict[str, Writer]:
        """A function that writes each of these formats, by its file's name."""
        sheet = cache(self._sheet)

        def package(path: Path) -> None:
            tables = {name: table for name, table in self._exported_tables().items() if name not in layers}
            write_geopackage(layers | tables, path, title=self.title, credits=self.credits)

        def picture(format: str, path: Path) -> None:
            write_figure(sheet(), path, format=format, title=self.title)

        writers: dict[str, Writer] = {"xlsx": self._workbook, "gpkg": package}
        stem = self.command.replace(" ", "-")
        return {f"{stem}.{name}": writers.get(name) or partial(picture, name) for name in formats}

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        export: str | Iterable[str] | None = None,
        inputs: Iterable[str | os.PathLike[str]] = (),
        tiles: str | None = None,
        tiles_credit: str | None = None,
    ) -> Saved:
        """Write report.html, metrics.json, the tables and the layers into `folder`, as the command does.

        `export` adds any of "xlsx", "gpkg", "png" and "pdf", each named after the command.
        The files that the incidents came from, and any other `inputs`, are never overwritten.
        `tiles` and `tiles_credit` are as for `page`.
        """
        formats, layers = formats_named(export), self.layers()
        files: dict[str, Writer] = {"metrics.json": partial(write_json, self.metrics())}
        files |= {f"{name}.csv": partial(write_csv, table) for name, table in self.tables().items()}
        for name, layer in layers.items():
            files[f"{name}.geojson"] = partial(write_geojson, layer, credits=self.credits)
        files |= self._other_files() | self._exports(formats, layers)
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
