"""A result's files in a folder, which may also hold the user's own.

Every file is written beside its place, and only then are they renamed, the report last. A hidden record has
the checksums of what each command wrote, and a file is replaced or removed only while it matches.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from fastcrime._engine.background import background
from fastcrime.errors import InputError
from fastcrime.io.files.sources import OUTPUT_RECORD
from fastcrime.io.files.writing import Writer, drafted, hidden_in
from fastcrime.report.writers import write_json

REPORT = "report.html"
_Record = dict[str, dict[str, str]]


@dataclass(frozen=True, repr=False)
class Saved:
    """Where a result was saved: its `folder`, the `names` of its files, and those `set_aside`, old name to new."""

    folder: Path
    names: tuple[str, ...]
    set_aside: Mapping[str, str]

    def __repr__(self) -> str:
        kept = [f"Another {name} was in the way, and is now {new}." for name, new in self.set_aside.items()]
        others = ", ".join(name for name in self.names if name != REPORT)
        return "\n".join([*kept, f"Wrote {self.folder / REPORT}, and beside it {others}."])


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written, and leave no trace."""
    folder = folder.expanduser().absolute()
    home = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not home.is_dir():
        raise _refused(f"{folder} must be a folder, but {home} is a file.")
    try:
        with suppress(FileNotFoundError):
            folder.stat()  # Fails now on a name that the disk cannot hold.
        (probe := hidden_in(home)).mkdir()  # Not `tempfile`, which retries without end on Windows.
        probe.rmdir()
    except OSError as error:
        raise _refused(f"Cannot write to {folder}: {error.strerror}.") from error


def save_files(folder: Path, files: Mapping[str, Writer], command: str, inputs: Iterable[Path] = ()) -> Saved:
    """Write `files`, by name, in place of the last that `command` wrote. The last of them is renamed last."""
    check_folder(folder := folder.expanduser())
    inputs = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 (Path.exists can raise)
    read = {path.name for path in folder.glob("*") if path.exists() and any(map(path.samefile, inputs))}
    for name in files:
        if name in read:
            raise _refused(f"{folder / name} is an input, and would be overwritten.", "overwrites_input")
        if (folder / name).is_dir():
            raise _refused(f"{folder / name} is a folder, where a file must go.")
    try:
        with ExitStack() as undo:
            for path in reversed([folder, *folder.parents]):
                if not path.is_dir():
                    path.mkdir(exist_ok=True)
                    undo.callback(_remove_if_empty, path)
            drafts = _draft(folder, files, undo)
            record, set_aside, stale = _plan(folder, drafts, command, read)
            listing = undo.enter_context(drafted(folder / OUTPUT_RECORD, partial(write_json, record)))
            for name, new in set_aside.items():
                (folder / name).rename(folder / new)
            for name in stale:
                (folder / name).unlink()
            for name, draft in {OUTPUT_RECORD: listing, **drafts}.items():
                draft.replace(folder / name)
    except OSError as error:
        fault = f"Could not write to {folder}: {error.strerror or error}."
        raise _refused(f"{fault} Free some space, or close programs that have its files open.") from error
    return Saved(folder, tuple(files), set_aside)


def _draft(folder: Path, files: Mapping[str, Writer], undo: ExitStack) -> dict[str, Path]:
    def draft(name: str) -> Path:
        return undo.enter_context(drafted(folder / name, files[name]))

    *others, last = files
    with background() as beside:  # Arrow and shapely write without the GIL while the page is drawn.
        drafts = beside.map(draft, others)
        page = draft(last)
    return dict(zip(files, [*drafts, page], strict=True))


def _plan(
    folder: Path, drafts: dict[str, Path], command: str, read: set[str]
) -> tuple[_Record, dict[str, str], list[str]]:
    """The new record, a free name for each file that is in the way, and the command's files that are outdated."""
    record = _unchanged_output(folder)
    own = [name for name, entry in record.items() if entry["command"] == command and name not in read]
    in_the_way = [name for name in drafts if name not in own and os.path.lexists(folder / name)]
    set_aside = {name: _free_name(folder / name) for name in in_the_way}
    # What is set aside now belongs to no command, but is still not to be read as incidents.
    record |= {new: record[name] | {"command": ""} for name, new in set_aside.items() if name in record}
    record = {name: entry for name, entry in record.items() if name not in own}
    record |= {name: {"command": command, "sha256": _checksum(draft)} for name, draft in drafts.items()}
    return record, set_aside, [name for name in own if name not in drafts]


def _unchanged_output(folder: Path) -> _Record:
    try:
        record = json.loads((folder / OUTPUT_RECORD).read_text(encoding="utf-8"))
        return {
            path.name: {"command": entry["command"], "sha256": entry["sha256"]}
            for path in sorted(folder.iterdir())
            if path.name in record and path.is_file() and not path.is_symlink()
            if (entry := record[path.name])["sha256"] == _checksum(path)
        }
    except (OSError, ValueError, KeyError, TypeError):
        return {}  # Without a sound record, every file is the user's.


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _free_name(path: Path) -> str:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name)).name


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _refused(fault: str, code: str = "not_writable") -> InputError:
    return InputError(f"{fault} Choose another `folder`.", code)
