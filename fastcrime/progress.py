"""Progress of long work, shown on standard error when that is a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the progress of the fastcrime calls inside the block. Every command does this."""
    if _display.get() is not None or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def track(items: Iterable[T], description: str) -> Iterator[T]:
    """Yield `items`, advancing a bar if progress is being shown."""
    display = _display.get()
    if display is None:
        yield from items
        return
    task = display.add_task(description, total=len(items) if isinstance(items, Sized) else None)
    try:
        for item in items:
            yield item
            display.advance(task)
    finally:
        display.remove_task(task)


@contextmanager
def stage(description: str) -> Iterator[None]:
    """Name a step of unknown length while it runs."""
    for _ in track(iter([None]), description):
        yield
