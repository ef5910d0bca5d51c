"""The options that commands share, each defined once."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastcrime.errors import InputError
from fastcrime.progress import stage

if TYPE_CHECKING:
    from fastcrime import io
    from fastcrime.report import Result as Result  # What a command returns.
    from fastcrime.selection import Selection


def _days_named(text: str) -> tuple[date, date]:
    from fastcrime.io.arguments import days_named

    try:
        return days_named(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


def first_day(text: str) -> date:
    """Parse a date option: a year or a month means its first day."""
    return _days_named(text)[0]


def last_day(text: str) -> date:
    """Parse a date option: a year or a month means its last day."""
    return _days_named(text)[1]


def file_option(help: str, *names: str) -> Any:
    """An option that names an input: it must exist, and no output will overwrite it."""
    return typer.Option(*names, exists=True, metavar="FILE", help=help, show_default=False)


def need(option: str, given: object, other: str, value: object) -> None:
    """Refuse an `option` that is given without the file option that it qualifies."""
    if given and not value:
        raise InputError(f"{option} needs {other} FILE as well.")


def weather_near(selection: "Selection", weather: Path | None, station: str | None) -> "io.Weather | None":
    """Read --weather, if it is given, at --station or else at the incidents' own station."""
    from fastcrime.io import read_weather

    return read_weather(weather, station=station, near=selection.incidents) if weather else None


TestFrom = Annotated[
    date | None,
    typer.Option(parser=first_day, metavar="DATE", help="Start the evaluation on this date."),
]
Types = Annotated[
    list[str] | None,
    typer.Option(
        "--type",
        metavar="TYPE",
        help="Only this crime type, in any letter case; * stands for any text. Repeatable.",
    ),
]
Boundary = Annotated[Path | None, file_option("The study area: polygons in a GIS file.")]
Streets = Annotated[Path | None, file_option("Street lines, to draw and to name crossings.")]
Areas = Annotated[Path | None, file_option("Beats or other areas: polygons in a GIS file.")]
Area = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column of beats or areas, in the incidents or in --areas."),
]
Places = Annotated[Path | None, file_option("A catalogue of places: a table, GIS file or OSM extract.")]
Weather = Annotated[Path | None, file_option("Daily weather from NOAA.")]
Station = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The city or station to take from a --weather file of several."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seed of every random choice.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers.")
]


@dataclass
class Source:
    """The incident files of a command, with the filters and the options that say how to read them."""

    files: Annotated[
        list[str],
        typer.Argument(metavar="FILES", help="Incident files, folders, archives or patterns."),
    ]
    since: Annotated[
        date | None, typer.Option(parser=first_day, metavar="DATE", help="Use incidents from this date on.")
    ] = None
    until: Annotated[
        date | None,
        typer.Option(parser=last_day, metavar="DATE", help="Use incidents up to and including this date."),
    ] = None
    last: Annotated[
        str | None,
        typer.Option(
            metavar="90d", help="The current period, back from the last whole day: 90d, 8w, 6m or 1y."
        ),
    ] = None
    hours: Annotated[
        str | None, typer.Option(metavar="22-06", help="Only from this time of day up to that.")
    ] = None
    weekdays: Annotated[
        str | None,
        typer.Option(metavar="fri,sat", help="Only these days of the week, or a run such as mon-fri."),
    ] = None
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE", help="Only rows with this value; * stands for any text. Repeatable."
        ),
    ] = None
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help='Name a column, as in time="Date Occurred". Repeatable.'),
    ] = None
    crs: Annotated[
        str | None, typer.Option("--crs", metavar="CRS", help="Projection of x and y, such as EPSG:26910.")
    ] = None
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="Whether 03/04/2024 is 3 April or March 4."),
    ] = None
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Local zone for times given in UTC, such as America/New_York."),
    ] = None
    utc: Annotated[
        bool | None,
        typer.Option("--utc/--local-time", help="Whether the times are in UTC, whatever the file says."),
    ] = None
    allow_cut: Annotated[
        bool, typer.Option("--allow-cut", help="Read the whole rows of a file that was cut short.")
    ] = False
    merge_overlaps: Annotated[
        bool, typer.Option("--merge-overlaps", help="Count a row once where downloads overlap.")
    ] = False
    keep_placeholders: Annotated[
        bool,
        typer.Option(
            "--keep-placeholders", help="Take a coordinate as real even if it holds a fifth of all rows."
        ),
    ] = False

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise InputError(f"--since {self.since} is after --until {self.until}. Swap them.")
        from fastcrime.selection.filters import Criteria

        # Checked here, so that a mistake is reported before the files are read.
        Criteria.of(self.last, self.hours, self.weekdays, self.where)

    def select(self, types: list[str] | None = None, boundary: Path | None = None) -> "Selection":
        """Read the files, and decide which of their rows and days count."""
        from fastcrime.io import read_boundary, read_incidents
        from fastcrime.selection import select

        outline = read_boundary(boundary) if boundary else None
        with stage("Reading"):
            incidents = read_incidents(
                self.files,
                columns=self._columns(),
                crs=self.crs,
                day_first=self.day_first,
                time_zone=self.time_zone,
                utc=self.utc,
                allow_cut=self.allow_cut,
                merge_overlaps=self.merge_overlaps,
            )
            return select(
                incidents,
                types=types,
                since=self.since,
                until=self.until,
                last=self.last,
                hours=self.hours,
                weekdays=self.weekdays,
                where=self.where,
                boundary=outline,
                keep_placeholders=self.keep_placeholders,
            )

    def _columns(self) -> dict[str, str] | None:
        columns: dict[str, str] = {}
        for pair in self.column or ():
            ours, equals, theirs = (part.strip() for part in pair.partition("="))
            if not ours or not equals:
                raise InputError(
                    f"--column {pair!r} needs a role and the name of the column, as in "
                    '--column time="Date Occurred".'
                )
            if columns.setdefault(ours.lower(), theirs) != theirs:
                raise InputError(f"--column gives {ours} twice: {columns[ours.lower()]!r} and {theirs!r}.")
        return columns or None
