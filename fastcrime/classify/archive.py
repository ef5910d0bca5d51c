"""The container of a saved model: a zip of one JSON document and the plain arrays that it names.

A file may come from anyone. Nothing in it is run, sizes are checked before anything is unpacked, and a
value is reached only through `Fields`, which checks its kind, shape and range.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastcrime.errors import InputError
from fastcrime.io.files.writing import replace_whole

FORMAT, VERSION = "fastcrime-model", 2
DOCUMENT = "model.json"
MOST_BYTES, MOST_DOCUMENT_BYTES = 2 * 2**30, 64 * 2**20  # Conventions that bound memory.
LARGEST, LARGEST_WEIGHT = 1e12, 1e6  # No sum or product of a model's numbers overflows.

_REMEDY = "Give the model.fastcrime that classify wrote"
_DTYPES = {"|i1", "<i2", "<i4", "<i8", "<f4", "<f8"}
# What zipfile, zlib and json raise on bytes that are not what they claim to be.
_BROKEN = ValueError, KeyError, EOFError, RuntimeError, OverflowError, zipfile.BadZipFile, zlib.error, OSError


def write_archive(content: Mapping[str, Any], path: Path, version: int = VERSION) -> None:
    """Write `content`, whose arrays become members of their own. Equal content gives equal bytes."""
    members: dict[str, bytes] = {}

    def set_apart(array: NDArray[Any]) -> dict[str, Any]:
        if array.dtype.kind == "i":
            reach = max(-int(array.min(initial=0)), int(array.max(initial=0)))
            array = array.astype(np.min_scalar_type(-reach - 1))
        array = array.astype(array.dtype.newbyteorder("<"))
        name = f"arrays/{len(members)}.bin"
        members[name] = array.tobytes()
        return {"array": name, "dtype": array.dtype.str, "shape": array.shape}

    document = {"format": FORMAT, "version": version, **content}
    text = json.dumps(document, default=set_apart, allow_nan=False).encode()
    if len(text) > MOST_DOCUMENT_BYTES or len(text) + sum(map(len, members.values())) > MOST_BYTES:
        raise InputError(
            "The model is too large to save. Fit it on fewer incidents, with `since`.", "over_limit"
        )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {DOCUMENT: text, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    replace_whole(path, lambda draft: draft.write_bytes(packed.getbuffer()))


@contextmanager
def read_archive(path: Path) -> Iterator["Fields"]:
    """Open a model file. Any fault found inside the block becomes an InputError that names the file."""
    if not path.is_file():
        fault = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {fault}. {_REMEDY}.", "not_found", "path")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                fields = Fields(_document(archive), archive)
                if fields.text("format") != FORMAT:
                    raise ValueError("it is in another format")
                if (version := fields.integer("version", 1)) <= VERSION:
                    yield fields
                    return
        except _BROKEN as fault:
            cause = str(fault.args[0] if isinstance(fault, KeyError) else fault)[:200].rstrip(".")
            raise InputError(
                f"{path} is damaged, or is not a fastcrime model ({cause or 'it ends too soon'}). "
                f"{_REMEDY}, or make it again.",
                "damaged_model",
                "path",
            ) from fault
    raise InputError(
        f"{path} was saved by a newer fastcrime: its format is version {version}, and this release reads "
        f"up to version {VERSION}. Upgrade fastcrime.",
        "newer_model",
        "path",
    )


def _document(archive: zipfile.ZipFile) -> Any:
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("it is compressed in an unknown way")
    if sum(member.file_size for member in members) > MOST_BYTES:
        raise ValueError(f"it would unpack to over the limit of {MOST_BYTES // 2**30} GiB")
    if archive.getinfo(DOCUMENT).file_size > MOST_DOCUMENT_BYTES:
        raise ValueError(f"{DOCUMENT} is over the limit of {MOST_DOCUMENT_BYTES // 2**20} MiB")
    return json.loads(_unpack(archive, DOCUMENT))


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read a member, at most once and no further than its stated size, so that the limit holds."""
    member = archive.getinfo(name)
    with archive.open(member) as file:
        data = file.read(member.file_size)
    member.file_size = 0
    return data


@dataclass(frozen=True)
class Fields:
    """An object of the JSON document. Each method raises ValueError unless the field is as stated."""

    values: Any
    archive: zipfile.ZipFile

    def has(self, name: str) -> bool:
        """Whether the field is there and not null."""
        return isinstance(self.values, dict) and self.values.get(name) is not None

    def text(self, name: str) -> str:
        return self._get(name, str)

    def texts(self, name: str, most: float = math.inf) -> list[str]:
        """A list of distinct strings."""
        texts = self._get(name, list)
        if len(texts) > most or any(type(text) is not str for text in texts) or len(set(texts)) < len(texts):
            raise ValueError(f"{name} is too long, or is not a list of distinct names")
        "".join(texts).encode()  # JSON can spell half a character, which no output could hold.
        return texts

    def number(self, name: str, low: float = -LARGEST, high: float = LARGEST) -> float:
        if not low <= (value := self._get(name, int, float)) <= high:
            raise ValueError(f"{name} is not between {low:g} and {high:g}")
        return float(value)

    def integer(self, name: str, low: float = 0, high: float = LARGEST) -> int:
        self.number(name, low, high)
        return self._get(name, int)

    def part(self, name: str) -> "Fields":
        return Fields(self._get(name, dict), self.archive)

    def parts(self, name: str, most: int) -> list["Fields"]:
        if len(parts := self._get(name, list)) > most:
            raise ValueError(f"{name} has more than {most} parts")
        return [Fields(part, self.archive) for part in parts]

    def array(
        self,
        name: str,
        dtype: DTypeLike,
        shape: tuple[int | None, ...],
        low: float = -LARGEST,
        high: float = LARGEST,
    ) -> NDArray[Any]:
        """An array whose values lie from `low` to `high`. None in `shape` stands for any length."""
        entry = self.part(name)
        stored, found = entry.text("dtype"), entry._get("shape", list)
        if stored not in _DTYPES or np.dtype(stored).kind != np.dtype(dtype).kind:
            raise ValueError(f"{name} holds the wrong kind of number")
        if len(found) != len(shape) or any(
            type(length) is not int or length < 0 or wanted not in (None, length)
            for length, wanted in zip(found, shape, strict=True)
        ):
            raise ValueError(f"{name} has the wrong shape")
        array = np.frombuffer(_unpack(self.archive, entry.text("array")), stored).reshape(found)
        if array.size and not low <= array.min().item() <= array.max().item() <= high:
            raise ValueError(f"{name} has values outside {low:g} to {high:g}")
        return array.astype(dtype)

    def _get(self, name: str, *kinds: type) -> Any:
        if not self.has(name) or type(self.values[name]) not in kinds:
            raise ValueError(f"{name} is missing, or is of the wrong kind")
        return self.values[name]
