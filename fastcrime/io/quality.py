"""What a reading found, set aside and assumed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fastcrime.messages.notes import Note, has_code


@dataclass(frozen=True)
class FileRead:
    """A file, or a member of an archive, and how many rows it gave."""

    name: str
    rows: int


@dataclass(frozen=True)
class PassedOver:
    """A file in a folder or archive that was not read, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class Placeholder:
    """Coordinates that stand for "no place", and how many rows had them. Unless both are equal, they are rough."""

    point: str
    rows: int


@dataclass(frozen=True)
class Overlap:
    """How many rows of the file `later` are also in the file `earlier`."""

    earlier: str
    later: str
    rows: int


@dataclass(frozen=True)
class Quality:
    """What was read, set aside and assumed. It describes the whole source, also on a subset of it.

    Attributes
    ----------
    sources : tuple of Path
        The input files on disk.
    files : tuple of FileRead
        What was read, in the order of the rows.
    passed_over : tuple of PassedOver
    publisher : str or None
        The name of a recognised publisher.
    columns : mapping
        For each of our columns, the file's columns that it was made from.
    crs : str or None
        The projection that coordinates were converted from.
    time_zone : str or None
        The zone that UTC times were converted to.
    notes : tuple of Note
        A sentence with a code for each assumption, and for each kind of value that could not be used.
    placeholders : tuple of Placeholder
    overlaps : tuple of Overlap
    merged_rows : int
        Rows left out because `merge_overlaps` was set.
    incident_column : str or None
        A column whose equal values mark the rows of one incident.
    incident_count : int or None
        The number of incidents by that column.
    superseded_rows : int
        Rows that are earlier copies of a record. They are kept, and marked.
    monthly_numbers : bool
        Whether those numbers hold only within a month, as in Northern Ireland.
    agency_column : str or None
        A column that names the force or agency which recorded each row.
    hidden_hour_types : tuple of str
        Types whose time of day the publisher replaces with midnight.
    area_columns : tuple of str
        Columns that name a beat, district, ward or the like.
    restating_columns : tuple of str
        Columns that give the type again, as a code or in other words.

    Examples
    --------
    >>> Quality(files=(FileRead("may.csv", 40), FileRead("june.csv", 2))).rows
    42
    """

    sources: tuple[Path, ...] = ()
    files: tuple[FileRead, ...] = ()
    passed_over: tuple[PassedOver, ...] = ()
    publisher: str | None = None
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    crs: str | None = None
    time_zone: str | None = None
    notes: tuple[Note, ...] = ()
    placeholders: tuple[Placeholder, ...] = ()
    overlaps: tuple[Overlap, ...] = ()
    merged_rows: int = 0
    incident_column: str | None = None
    incident_count: int | None = None
    hidden_hour_types: tuple[str, ...] = ()
    area_columns: tuple[str, ...] = ()
    restating_columns: tuple[str, ...] = ()
    superseded_rows: int = 0
    monthly_numbers: bool = False
    agency_column: str | None = None

    @property
    def rows(self) -> int:
        """The number of rows read."""
        return sum(file.rows for file in self.files)

    def has(self, code: str) -> bool:
        """Whether any of the `notes` has this code, such as "cut_short"."""
        return has_code(self.notes, code)
