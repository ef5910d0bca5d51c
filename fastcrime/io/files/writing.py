"""The one way in which a file is written: beside its place, and then renamed, so that it is never cut short."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Writer = Callable[[Path], object]


def hidden_in(folder: Path) -> Path:
    """An unused name in `folder`. It starts with a dot, so that the reader passes over it."""
    return folder / f".fastcrime-writing-{uuid.uuid4().hex[:12]}"


@contextmanager
def drafted(path: Path, write: Writer) -> Iterator[Path]:
    """Have `write` make a hidden file beside `path`, which is deleted unless the block renames it."""
    draft = hidden_in(path.parent)
    try:
        draft.touch()
        with suppress(OSError):  # There is no earlier file, or the disk has no permissions.
            draft.chmod(path.stat().st_mode | 0o600)
        write(draft)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # Some disks only now report that they are full.
        yield draft
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def replace_whole(path: str | os.PathLike[str], write: Writer) -> None:
    """Write the file at `path`, or else leave what was there."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    with drafted(target, write) as draft:
        draft.replace(target)
