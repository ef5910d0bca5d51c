"""Turns a command's plain function into what Typer runs.

A parameter annotated `Source` stands for FILES and all the reading options, and one annotated
`Output` for --out. Around the function go the progress display, the all-or-nothing output, the
connection to any `scheduler`, and the translation of a user's mistake into a message.
"""

import inspect
import io
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from fastcrime.cli.flags import with_flags
from fastcrime.cli.options import Source
from fastcrime.cli.output import Output
from fastcrime.errors import InputError, MissingDependencyError
from fastcrime.messages.wording import printable
from fastcrime.progress import show_progress

_MISTAKE = 2


def runnable(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command`, and give the wrapper the signature from which Typer builds its options."""
    declared = inspect.signature(command, eval_str=True).parameters.values()
    source = next((p.name for p in declared if p.annotation is Source), None)
    out = next((p.name for p in declared if p.annotation is Output), None)
    reading = list(inspect.signature(Source).parameters.values()) if source else []

    def run(context: typer.Context, **given: Any) -> None:
        flags = {flag for option in context.command.params for flag in (*option.opts, *option.secondary_opts)}
        if out is None:
            with _explained(flags, InputError, MissingDependencyError):
                return command(**given)
        with _explained(flags, InputError, MissingDependencyError, OSError, MemoryError), _stoppable():
            folder = given.pop(out)
            output = Output(folder, name)
            output.protect(*_paths(given.values()))
            if source:
                given[source] = Source(**{p.name: given.pop(p.name) for p in reading})
                given[source].on_read(output.protect)
            with output, show_progress(), _cluster(given.get("scheduler")):
                command(**given, **{out: output})
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A street name must not fail a finished run.
        return print(with_flags(output.summary(), flags))

    option = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the report and tables.")]
    parameters = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    for parameter in declared:
        if parameter.name == source:
            parameters.append(reading[0])  # FILES keeps its place among the arguments.
        elif parameter.name == out:
            parameters.append(parameter.replace(annotation=option, default=Path("out", name)))
        else:
            parameters.append(parameter)
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters + reading[1:]]
    vars(run).update(__signature__=inspect.Signature(parameters))
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__doc__ = command.__doc__
    return run


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    """Send the block's joblib calls to a Dask cluster. Without an address, Dask is not even imported."""
    if address is None:
        return nullcontext()
    from fastcrime.distributed import connect

    return connect(address)


def _paths(values: Iterable[Any]) -> Iterator[Path]:
    """Every argument that could name a file."""
    for value in values:
        if isinstance(value, list | tuple):
            yield from _paths(value)
        elif isinstance(value, str | Path):
            yield Path(value)


@contextmanager
def _explained(flags: set[str], *mistakes: type[Exception]) -> Iterator[None]:
    try:
        yield
    except mistakes as error:
        print(f"Error: {printable(with_flags(_explain(error), flags))}", file=sys.stderr)
        raise typer.Exit(_MISTAKE) from None
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        raise typer.Exit(128 + signal.SIGINT) from None


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Give fewer files, or limit the dates with --since and --until."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)


@contextmanager
def _stoppable() -> Iterator[None]:
    """Let `kill` unwind the stack as Ctrl-C does, so that half-written files are cleared away."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
