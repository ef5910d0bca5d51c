"""A command's output folder, which changes all at once or not at all.

Files are written to a hidden folder on the same disk and renamed into place when the command has
succeeded. A new output folder appears in one rename. One that exists may hold anything of the
user's, so only our files are switched: a hidden list there records the checksums of what we
wrote, and only a file that still matches is ever replaced or removed.
"""

import errno
import hashlib
import json
import os
import shutil
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from fastcrime.cli.switch import settle, switch, undisturbed
from fastcrime.errors import InputError
from fastcrime.messages.wording import printable

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

    from fastcrime.report import Page

_STAGING = ".fastcrime-writing-"
_ABANDONED_AFTER_S = 24 * 3600
_Record = dict[str, dict[str, str]]


class Output:
    """What a command writes and prints. Nothing shows until the `with` block ends without an error."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder = folder.expanduser()
        self._target = Path(os.path.realpath(self.folder))
        self._command = command
        self._inputs: list[Path] = []
        self._names: list[str] = []
        self._lines: list[str] = []
        self._kept: dict[str, str] = {}

    def __enter__(self) -> Self:
        home = next(path for path in (self._target, *self._target.parents) if os.path.lexists(path))
        if not home.is_dir():
            raise InputError(f"--out {self.folder} must be a folder, but {home} is a file. Choose another.")
        try:
            with suppress(FileNotFoundError):
                self._target.stat()  # Fails now on a name that the disk cannot hold.
            tempfile.TemporaryFile(dir=home).close()
        except OSError as error:
            raise InputError(
                f"Cannot write to --out {self.folder}: {error.strerror}. Choose another folder."
            ) from error
        self._staging = _hidden_in(home)
        self._new = self._staging / "new"
        if home == self._target:
            with undisturbed(home):
                self._settle()  # After a command that was killed.
        for name in ("report.html", "metrics.json"):
            self._check(name)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None and self._names:
                self._publish()
        except OSError as failure:
            raise self._not_written(failure) from failure
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise self._not_written(error) from error

    def protect(self, *inputs: Path) -> None:
        """Name files that the command reads, so that it cannot replace or remove them."""
        self._inputs += [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 (never raises)

    def say(self, *lines: str) -> None:
        """Add lines to the summary that is printed at the end."""
        self._lines += lines

    def path(self, name: str) -> Path:
        """Where to write the file `name`, for a format without a method of its own."""
        self._check(name)
        self._new.mkdir(parents=True, exist_ok=True)
        if name not in self._names:
            self._names.append(name)
        return self._new / name

    def report(self, page: "Page") -> None:
        """Write report.html."""
        page.save(self.path("report.html"))

    def metrics(self, figures: Any) -> None:
        """Write metrics.json from a mapping or dataclass. NaN and infinity become null."""
        from fastcrime.cli.formats import write_json

        write_json(figures, self.path("metrics.json"))

    def csv(self, name: str, table: "pd.DataFrame") -> None:
        """Write a table, without its index, so that a spreadsheet takes no text for a formula."""
        from fastcrime.cli.formats import write_csv

        write_csv(table, self.path(name))

    def geojson(self, name: str, layer: "gpd.GeoDataFrame") -> None:
        """Write a layer in longitude and latitude."""
        from fastcrime.cli.formats import write_geojson

        write_geojson(layer, self.path(name))

    def summary(self) -> str:
        """What to print: the command's own lines, then where its files are."""
        kept = [f"Your own {name} was in the way, and is now {new}." for name, new in self._kept.items()]
        others = ", ".join(name for name in self._names if name != "report.html")
        wrote = f"Wrote {self.folder / 'report.html'}, and beside it {others}."
        return printable("\n".join([*self._lines, *kept, wrote]))

    def _check(self, name: str) -> None:
        if self._is_input(name):
            raise InputError(
                f"{self.folder / name} is an input, and would be overwritten. Choose another --out."
            )
        if (self._target / name).is_dir():
            raise InputError(f"{self.folder / name} is a folder, where a file must go. Choose another --out.")

    def _is_input(self, name: str) -> bool:
        path = self._target / name
        return path.exists() and any(path.samefile(other) for other in self._inputs if other.exists())

    def _not_written(self, error: OSError) -> InputError:
        return InputError(
            f"Could not write to --out {self.folder}: {error.strerror or error}. Any earlier output is "
            "unchanged. Free some space, close programs that have its files open, or choose another folder."
        )

    def _publish(self) -> None:
        for name in self._names:
            _flush(self._new / name)
        written = {
            name: {"command": self._command, "sha256": _checksum(self._new / name)} for name in self._names
        }
        if self._target.exists() or not self._create(written):
            with undisturbed(self._target):
                self._replace(written)
        for folder in self._staging.parent.glob(f"{_STAGING}*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
                    shutil.rmtree(folder)

    def _create(self, written: _Record) -> bool:
        """Make the folder in one rename, unless another command has just made it."""
        _write_record(written, self._new)
        self._target.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._new.rename(self._target)
        except OSError:
            if not self._target.is_dir():
                raise
            return False
        return True

    def _replace(self, written: _Record) -> None:
        self._settle()
        for name in written:
            self._check(name)
        ours = _our_files(self._target)
        stale = [
            name
            for name, entry in ours.items()
            if entry["command"] == self._command and name not in written and not self._is_input(name)
        ]
        _write_record({name: ours[name] for name in ours if name not in stale} | written, self._new)
        with ExitStack() as undo:
            for name in written:
                if name not in ours and os.path.lexists(path := self._target / name):
                    kept = path.rename(_free_name(path))  # Never into a hidden folder, which may be deleted.
                    undo.callback(_put_back, kept, path)
                    self._kept[name] = kept.name
            undo.callback(self._settle)
            switch(self._target, self._staging, stale)
            undo.pop_all()
        self._settle()

    def _settle(self) -> None:
        trash = _hidden_in(self._target)
        try:
            settle(self._target, trash)
        except OSError as error:
            raise InputError(
                f"Could not put the files of --out {self.folder} in their places: {error.strerror or error}. "
                "Nothing is lost. Free some space or close programs that have them open, and run again."
            ) from error
        shutil.rmtree(trash, ignore_errors=True)


def _hidden_in(folder: Path) -> Path:
    return folder / f"{_STAGING}{uuid.uuid4().hex[:12]}"


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # Some disks only now report that they are full.


def _write_record(record: _Record, folder: Path) -> None:
    from fastcrime.io.files.sources import OUTPUT_RECORD

    (folder / OUTPUT_RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
    _flush(folder / OUTPUT_RECORD)


def _our_files(folder: Path) -> _Record:
    """The files in `folder` that a command wrote and nobody has changed since."""
    from fastcrime.io.files.sources import OUTPUT_RECORD

    try:
        record = json.loads((folder / OUTPUT_RECORD).read_text(encoding="utf-8"))
        return {
            path.name: {"command": entry["command"], "sha256": entry["sha256"]}
            for path in folder.iterdir()
            if path.name in record and path.is_file() and not path.is_symlink()
            if (entry := record[path.name])["sha256"] == _checksum(path)
        }
    except (OSError, ValueError, KeyError, TypeError):
        return {}  # Without a sound record, every file is the user's.


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _put_back(kept: Path, path: Path) -> None:
    if not os.path.lexists(path):
        kept.rename(path)
