"""Replaces several files of a folder in one step, and leaves its other files alone.

The folder itself cannot be swapped: it may be the working directory, or hold anything. So for an
instant each name becomes a link through one hidden link, `shown`, and a single rename turns that
from the earlier files to the new. Then the files take the place of their links::

    report.html -> .fastcrime-switching/shown/report.html
    .fastcrime-switching/
        earlier/  new/
        shown -> earlier
        next -> new             renamed over `shown`: the step that decides

Where there are no links, all the earlier files leave before that step and the new ones arrive after
it. Either way `next` tells which run counts, so one function finishes a switch, undoes one that
failed, and clears up after a process that died.
"""

import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastcrime.errors import InputError

_SWITCHING = ".fastcrime-switching"
_LONGEST_WAIT_S = 30.0


def switch(folder: Path, staging: Path, stale: Iterable[str]) -> None:
    """Make the files in `staging/new` those of `folder`, less the `stale` ones. `settle` must follow."""
    names = sorted({*stale, *(path.name for path in (staging / "new").iterdir())})
    (staging / "earlier").mkdir()
    if linked := _link(staging / "shown", Path("earlier")):
        (staging / "next").symlink_to("new")
    else:
        (staging / "next").touch()
    hidden = staging.rename(folder / _SWITCHING)
    for name in names:
        path, earlier = folder / name, hidden / "earlier" / name
        if path.exists() and not (linked and _link(earlier, path, hard=True)):
            path.replace(earlier)
        if linked:
            (hidden / "link").symlink_to(Path(_SWITCHING, "shown", name))
            (hidden / "link").replace(path)
    (hidden / "next").replace(hidden / "shown")


def settle(folder: Path, trash: Path) -> None:
    """End any switch in `folder` with plain files of the run that counts. The rest becomes `trash`."""
    hidden = folder / _SWITCHING
    if not hidden.exists():
        return
    for file in (hidden / ("earlier" if os.path.lexists(hidden / "next") else "new")).iterdir():
        path = folder / file.name
        if _stands_in(path) or not os.path.lexists(path):  # Else it never left, or the user has put it there.
            file.replace(path)
    for path in filter(_stands_in, folder.iterdir()):
        path.unlink()
    hidden.rename(trash)  # Half deleted under its own name, it could pass for the other run.


def _stands_in(path: Path) -> bool:
    return path.is_symlink() and path.readlink() == Path(_SWITCHING, "shown", path.name)


def _link(path: Path, target: Path, *, hard: bool = False) -> bool:
    """Make a link if the disk has that kind. Windows cannot rename one folder link over another."""
    with suppress(OSError):
        if sys.platform != "win32":
            (path.hardlink_to if hard else path.symlink_to)(target)
            return True
    return False


@contextmanager
def undisturbed(folder: Path) -> Iterator[None]:
    """Wait for another command's switch in `folder`, then ignore requests to stop: only renames remain."""
    with ExitStack() as undo:
        with suppress(OSError):  # Not every disk has locks.
            undo.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            _lock(handle, folder)
        with suppress(ValueError):  # Outside the main thread, which no signal interrupts.
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                if number := getattr(signal, name, None):
                    undo.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield


def _lock(handle: int, folder: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        # The holder may be waiting for this very command, as in `flock out fastcrime ...`.
        deadline = time.monotonic() + _LONGEST_WAIT_S
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.01)
        raise InputError(f"Another program keeps --out {folder} locked. Choose another, or release the lock.")
