"""From paths, folders, archives and patterns to the files inside them, and to their bytes."""

import bz2
import glob
import gzip
import json
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from isal import igzip, isal_zlib

from fastcrime.errors import InputError, Note
from fastcrime.io.files import limits
from fastcrime.io.files.error_replies import refuse_error_reply
from fastcrime.io.quality import PassedOver

PathLike = str | os.PathLike[str]

# Every command leaves this list of the files that it wrote.
OUTPUT_RECORD = ".fastcrime-output.json"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LAYERS = (".geojson", ".gpkg", ".shp", ".fgb", ".kml", ".gdbtable")
JSON = (".json", ".jsonl", ".ndjson")
_READABLE = (".csv", ".tsv", ".tab", ".psv", ".txt", ".parquet", *WORKBOOKS, *LAYERS, *JSON)
_BLOCK_BYTES = 2**18  # a convention: small enough for a processor's cache
HEAD_BYTES = 2**20  # a convention: some thousands of rows
_READ_ERRORS: Any = (OSError, RuntimeError, zlib.error, isal_zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_SIDECARS = (".dbf", ".shx", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd")
# A File Geodatabase is a folder of such files. Its catalogue of tables stands for it.
_GEODATABASE_PART = re.compile(
    r"a[0-9a-f]{8}\..*(gdb\w+|atx|spx|freelist|horizon)|gdb|timestamps|.*\.sr\.lock"
)
_GEODATABASE = "a00000001.gdbtable"
_ARCHIVES = (".zip", ".kmz")
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


@dataclass(frozen=True)
class File:
    """A file on disk, or a member of the zip archive at `path`."""

    name: str
    path: Path
    member: str | None = None
    named: bool = True  # by the user, rather than found in a folder or archive

    @property
    def basename(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    @property
    def suffix(self) -> str:
        """The ending that tells the format: .csv for a.CSV.gz."""
        name = PurePosixPath(self.basename.lower())
        return (name.with_suffix("") if name.suffix in (".gz", ".bz2", ".xz") else name).suffix

    def parts(self) -> list["File"]:
        """The files beside this one that make up its shapefile or File Geodatabase, itself among them."""
        if self.member:
            with zipfile.ZipFile(self.path) as archive:
                folder, names = PurePosixPath(self.member).parent, archive.namelist()
            beside = [replace(self, member=name) for name in names if PurePosixPath(name).parent == folder]
        else:
            beside = [replace(self, path=path) for path in self.path.parent.iterdir() if path.is_file()]
        if self.suffix == ".gdbtable":
            return [f for f in beside if _GEODATABASE_PART.fullmatch(f.basename) and f.suffix != ".lock"]
        stem = self.basename.lower().rpartition(self.suffix)[0]
        kinds = (".shp", ".shx", ".dbf", ".prj", ".cpg")
        return [f for f in beside if f.suffix in kinds and f.basename.lower().rpartition(f.suffix)[0] == stem]

    def blocks(self, *, fast: bool = True) -> Generator[bytes, None, None]:
        """The unpacked bytes, a block at a time. Raises EOFError if compressed data stops early."""
        try:
            with ExitStack() as stack:
                packed: Any = stack.enter_context(self.path.open("rb"))
                size = self.path.stat().st_size
                check_size(self.name, size, size)
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(packed))
                    packed = stack.enter_context(archive.open(self.member))
                magic = packed.peek(8)
                unpack = next((u for start, u in _UNPACKERS.items() if magic.startswith(start)), None)
                if fast and unpack is gzip.open:  # much faster, but drops its last block at a break
                    unpack = igzip.open
                stream, total = unpack(packed) if unpack else packed, 0
                # read1 hands over all that came before a break, where read would drop it.
                while block := stream.read1(_BLOCK_BYTES):
                    total += len(block)
                    check_size(self.name, total, packed.tell())
                    yield block
        except _READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self.name} cannot be read: {cause}.", "unreadable") from None

    def head(self) -> bytes:
        """The first unpacked bytes, which tell the format and the columns."""
        head = b""
        with suppress(EOFError), closing(self.blocks()) as blocks:
            while len(head) < HEAD_BYTES and (block := next(blocks, b"")):
                head += block
        return head[:HEAD_BYTES]

    def read(self) -> bytes:
        """The unpacked bytes of a file that is of no use unless it is whole."""
        try:
            return b"".join(self.blocks())
        except EOFError:
            raise InputError(
                f"{self.name} is cut short: its compressed data stops early. Download it again.", "cut_short"
            ) from None

    def read_lines(self, allow_cut: bool) -> tuple[bytes, list[Note]]:
        """The unpacked bytes or, if they stop early and that is allowed, their whole lines and a note."""
        blocks: list[bytes] = []
        try:
            blocks.extend(self.blocks(fast=False))
        except EOFError:
            data = b"".join(blocks)
            lines = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
            cause = f"its compressed data stops in line {len(lines.splitlines()) + 1:,}"
            return lines, [cut_short(self.name, cause, allow_cut and bool(lines))]
        return b"".join(blocks), []


def cut_short(source: str, cause: str, allow_cut: bool | None) -> Note:
    """Refuse a file that stops early or, if that is allowed, give the note that says so. None offers no choice."""
    if not allow_cut:
        anyway = "" if allow_cut is None else ", or read its whole rows with `allow_cut=True`"
        raise InputError(f"{source} is cut short: {cause}. Download it again{anyway}.", "cut_short")
    return Note(f"{source} is cut short: {cause}. Its whole rows were read.", "cut_short")


@contextmanager
def parsing(name: str, kind: str, *errors: type[Exception], cite: bool = True) -> Iterator[None]:
    """Turn the `errors` of a library that reads this `kind` of file into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = f" ({error})" if cite else ""
        text = f"{name} is cut short or is not {kind}{cause}. Download or save it again."
        raise InputError(text, "unreadable") from None


def not_a_table(name: str, cause: str) -> InputError:
    return InputError(f"{name} is not a table: {cause}.", "unknown_format")


def missing_part(name: str, ending: str, holds: str) -> InputError:
    text = f"{name} is part of a shapefile whose {ending} file, which holds {holds}, is not beside it."
    return InputError(f"{text} Keep all its files together, or give their zip archive.", "not_found")


def check_size(name: str, unpacked: int, packed: int) -> None:
    if unpacked > limits.UNPACKED_BYTES:
        raise InputError(
            f"{name} is larger than the limit of {limits.UNPACKED_BYTES >> 30} GB. Split it by year.",
            "over_limit",
        )
    if unpacked > max(limits.PACKING_FROM_BYTES, limits.PACKING_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than the limit of {limits.PACKING_RATIO} times its size. "
            "If it is a real export, unpack it first.",
            "over_limit",
        )


def find_files(sources: Iterable[PathLike]) -> tuple[list[File], list[PassedOver]]:
    """The files to read, in order, and those that are of no kind that can be read."""
    files: dict[tuple[Path, str | None], File] = {}
    passed: list[PassedOver] = []
    for source in sources:
        before = len(files) + len(passed)
        for found in _matches(source):
            if isinstance(found, PassedOver):
                passed.append(found)
            elif files.setdefault((found.path.resolve(), found.member), found) is not found:
                passed.append(PassedOver(found.name, "given twice, read once"))
        if len(files) + len(passed) == before:
            raise InputError(f"{source} holds no files.", "empty")
    if not files:
        names = ", ".join(f"{file.name} ({file.reason})" for file in passed[:5]) or "no source was given"
        raise InputError(
            f"There is no CSV, workbook, Parquet, JSON or GIS file to read: {names}.", "unknown_format"
        )
    if len({file.name for file in files.values()}) == len(files):
        return list(files.values()), passed
    return _named_apart(list(files.values())), passed


def _named_apart(files: list[File]) -> list[File]:
    """Put as few folders before each name as tell it from the rest. Names go into reports, which are passed on."""
    folders = [list(file.path.resolve().parent.parts[1:]) for file in files]
    names = ["/".join(filter(None, [file.path.name, file.member])) for file in files]
    while True:
        uses = Counter(names)
        if not (alike := [at for at, name in enumerate(names) if uses[name] > 1 and folders[at]]):
            return [replace(file, name=name) for file, name in zip(files, names, strict=True)]
        for at in alike:
            names[at] = f"{folders[at].pop()}/{names[at]}"


def _matches(source: PathLike) -> list[File | PassedOver]:
    path = Path(source).expanduser()
    given = os.fspath(source)
    if given and os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on an overlong name
        return list(_file(File(path.name, path)))
    pattern = glob.escape(str(path)) if os.path.isdir(path) else str(path)  # noqa: PTH112
    paths = sorted(map(Path, glob.glob(pattern, recursive=True))) if given else []  # noqa: PTH207
    if not paths:
        remedy = "Download it first." if "://" in given else "Check the path."
        raise InputError(f"There is no file or folder {given[:200]!r}. {remedy}", "not_found")
    found = [entry for match in paths for entry in _walk(match, match if match.is_dir() else match.parent)]
    # An output folder may lie among the inputs: reading our own tables again would double the rows.
    ours = {e.path for e in found if isinstance(e, File) and e.path.name in _written_in(e.path.parent)}
    if all(entry.path in ours for entry in found if isinstance(entry, File)):
        ours = {path for path in ours if path.suffix != ".parquet"}
    return [
        PassedOver(e.name, "the output of an earlier run") if isinstance(e, File) and e.path in ours else e
        for e in found
    ]


def _written_in(folder: Path) -> Container[str]:
    try:
        return json.loads((folder / OUTPUT_RECORD).read_bytes())
    except (OSError, ValueError):
        return ()


def _walk(path: Path, top: Path) -> Iterator[File | PassedOver]:
    if path.is_file():
        if not _hidden(path.name):
            yield from _file(File(path.relative_to(top).as_posix(), path, named=False))
    elif path == top or not (path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())):
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.", "unreadable") from None
        for child in children:
            if child.is_file() or not _hidden(child.name):
                yield from _walk(child, top)


def _file(file: File) -> Iterator[File | PassedOver]:
    if file.suffix in _ARCHIVES and not file.member:
        yield from _archive(file)
    elif _GEODATABASE_PART.fullmatch(file.basename):
        if file.basename == _GEODATABASE:
            yield replace(file, name=file.name.rpartition("/")[0] or file.path.absolute().parent.name)
    elif file.suffix in _SIDECARS:
        if file.named or file.suffix == ".dbf":
            shapes = [part for part in file.parts() if part.suffix == ".shp"]
            if file.named and not shapes:
                raise missing_part(file.name, ".shp", "the places")
            if file.named:
                yield File(shapes[0].basename, shapes[0].path)
            elif not shapes:
                yield PassedOver(file.name, "part of a shapefile whose .shp file is missing")
    elif file.named or file.suffix in _READABLE:
        yield file
    else:
        reason = "an archive inside an archive: unpack it" if file.suffix in _ARCHIVES else "not a table"
        yield PassedOver(file.name, reason)


def _archive(file: File) -> Iterator[File | PassedOver]:
    refuse_error_reply(file.name, file.head())
    with (
        parsing(file.name, "a zip archive", OSError, zipfile.BadZipFile),
        zipfile.ZipFile(file.path) as archive,
    ):
        members = archive.infolist()
    check_size(file.name, sum(member.file_size for member in members), file.path.stat().st_size)
    for name in sorted(member.filename for member in members if not member.is_dir()):
        if not any(map(_hidden, PurePosixPath(name).parts)):
            yield from _file(File(f"{file.name}/{name}", file.path, name, named=False))


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))
