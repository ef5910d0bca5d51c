"""Tell the user which calls ran on the kernels and why the others did not: at once, or in one line at exit."""

import atexit
import os
import sys
from contextlib import ExitStack, suppress

from fastcrime._engine.fallback import listeners

_MAX_REASONS = 4  # In the closing line; a convention.
_MAX_REASON_LENGTH = 120  # A reason may quote a whole matrix of `metric_params`; a convention.

_record: str | None = ""  # See `record`. None until the first worker starts.
_noted: dict[tuple[str, str], None] = {}  # Each call, and where else it ran and why, or ""; in order.


def print_each(undo: ExitStack) -> None:
    """Print each route the first time that it is taken, until `undo` is closed."""
    printed = set()

    def tell(call: str, reason: str | None, library: str) -> None:
        if (call, reason) not in printed:
            printed.add((call, reason))
            place = "fastcrime's kernels" if reason is None else f"{library}: {reason}"
            print(f"fastcrime: {call} ran on {place}", file=sys.stderr)

    listeners.append(tell)
    undo.callback(listeners.remove, tell)


def summarise_at_exit() -> None:
    """Have this process end with one line about its own routes and its workers'."""
    add_to(None)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=record)
    atexit.register(_print_summary, os.getpid())


def record() -> str:
    """Name the file in which the workers of this run note their routes; empty if there is none."""
    global _record
    if _record is None:
        import tempfile

        _record = ""
        with suppress(OSError):  # Where nothing is writable the script still runs, and workers go unreported.
            descriptor, _record = tempfile.mkstemp(prefix="fastcrime-routes-")
            os.close(descriptor)
    return _record


def add_to(path: str | None) -> None:
    """Note this process's routes from now on, also in the file `path` for as long as that exists."""
    global _record
    _record = path
    if _note not in listeners:
        listeners.append(_note)


def _note(call: str, reason: str | None, library: str) -> None:
    reason = " ".join(reason.split()) if reason else ""
    if len(reason) > _MAX_REASON_LENGTH:
        reason = f"{reason[:_MAX_REASON_LENGTH]}..."
    route = f"{library} ({reason})" if reason else ""
    if (call, route) not in _noted:
        _noted[call, route] = None
        with suppress(OSError), os.fdopen(os.open(_record or "", os.O_WRONLY | os.O_APPEND), "ab") as file:
            file.write(f"{call}\t{route}\n".encode(errors="replace"))


def _print_summary(owner: int) -> None:
    if os.getpid() != owner:  # A forked child.
        return
    if _record:
        from pathlib import Path

        with suppress(OSError):
            for line in Path(_record).read_text(encoding="utf-8", errors="replace").splitlines():
                call, _, route = line.partition("\t")
                _noted[call, route] = None
            Path(_record).unlink()
    with suppress(AttributeError, OSError, ValueError):  # The script may have closed or removed a stream.
        sys.stdout.flush()
    with suppress(OSError, ValueError):
        if sys.__stderr__:
            print(f"fastcrime: {_summary()}.", file=sys.__stderr__)


def _summary() -> str:
    calls: dict[str, list[str]] = {}
    for call, route in _noted:
        calls.setdefault(route, []).append(call)
    if not calls:
        return "no drop-in was used"
    parts = [f"{', '.join(calls.pop('', ['nothing']))} ran on the kernels"]
    parts += [f"{', '.join(names)} ran on {route}" for route, names in calls.items()]
    if len(calls) > _MAX_REASONS:
        parts[1 + _MAX_REASONS :] = [f"--verbose gives all {len(calls)} reasons"]
    return "; ".join(parts)
