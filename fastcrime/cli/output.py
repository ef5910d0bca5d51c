"""A command's output folder, which changes all at once or not at all.

Files are written to a hidden folder on the same disk and renamed into place when the command has
succeeded. A new output folder appears in one rename. One that exists may hold anything of the
user's, so it is never swapped or emptied: a hidden list there records the checksums of what we
wrote, and only a file that still matches is ever replaced or removed.
"""

import errno
import hashlib
import json
import os
import shutil
import signal
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from fastcrime.errors import InputError
from fastcrime.wording import printable

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

    from fastcrime.report import Page

_STAGING = ".fastcrime-writing-"
_ABANDONED_AFTER_S = 24 * 3600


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
        self._staging = home / f"{_STAGING}{uuid.uuid4().hex[:12]}"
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
        self._staging.mkdir(exist_ok=True)
        if name not in self._names:
            self._names.append(name)
        return self._staging / name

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
        from fastcrime.io.sources import OUTPUT_RECORD

        ours = _our_files(self._target / OUTPUT_RECORD)
        stale = [
            name
            for name, entry in ours.items()
            if entry["command"] == self._command and name not in self._names and not self._is_input(name)
        ]
        record = {name: entry for name, entry in ours.items() if name not in stale}
        for name in self._names:
            self._check(name)
            record[name] = {"command": self._command, "sha256": _checksum(self._staging / name)}
        (self._staging / OUTPUT_RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
        for name in (*self._names, OUTPUT_RECORD):
            with (self._staging / name).open("rb+") as file:
                os.fsync(file.fileno())  # Some disks only now report that they are full.

        if not self._target.exists():
            self._target.parent.mkdir(parents=True, exist_ok=True)
            self._staging.rename(self._target)
            return
        theirs = [name for name in self._names if name not in ours and os.path.lexists(self._target / name)]
        self._kept = {name: _free_name(self._target / name).name for name in theirs}
        self._replace([*self._names, OUTPUT_RECORD], stale)
        for folder in self._target.glob(f"{_STAGING}*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
                    shutil.rmtree(folder)

    def _replace(self, new: list[str], stale: list[str]) -> None:
        """Rename the new files over the old, and put the old back if any step fails."""
        earlier = self._staging / ".earlier"
        earlier.mkdir()
        for name in new + stale:
            if name not in self._kept and (self._target / name).exists():
                try:
                    os.link(self._target / name, earlier / name)
                except OSError:  # Not every file system has hard links.
                    shutil.copy2(self._target / name, earlier / name)
        moves = [(self._target / name, self._target / kept) for name, kept in self._kept.items()]
        moves += [(self._staging / name, self._target / name) for name in new]
        moves += [(self._target / name, self._staging / name) for name in stale]
        done: list[tuple[Path, Path]] = []
        with _uninterrupted():
            try:
                for source, destination in moves:
                    source.replace(destination)
                    done.append((source, destination))
            except BaseException:
                for source, destination in reversed(done):
                    if source.parent == self._staging and (earlier / source.name).exists():
                        (earlier / source.name).replace(destination)
                    else:
                        destination.replace(source)
                raise


def _our_files(listing: Path) -> dict[str, Mapping[str, str]]:
    """The files beside `listing` that a command wrote and nobody has changed since."""
    try:
        record = json.loads(listing.read_text(encoding="utf-8"))
        return {
            path.name: {"command": entry["command"], "sha256": entry["sha256"]}
            for path in listing.parent.iterdir()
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


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore requests to stop: the work is done, and only a few renames remain."""
    before = {}
    with suppress(ValueError):  # Outside the main thread, which no signal interrupts.
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                before[number] = signal.signal(number, signal.SIG_IGN)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
