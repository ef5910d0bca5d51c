"""Turns a command's plain function into what Typer runs.

A parameter annotated `Source` stands for FILES and all the reading options. A command that returns a result
gets --out and --export: the result is saved there, and its summary printed. One whose page has a map gets
--tiles. Around the function go the progress display, the connection to any `scheduler`, and the translation of
a user's mistake into a message.
"""

import inspect
import io
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from fastcrime.cli.flags import with_flags
from fastcrime.cli.options import Source
from fastcrime.errors import InputError, MissingDependencyError
from fastcrime.messages.wording import printable
from fastcrime.progress import show_progress, stage

_MISTAKE = 2
_Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the report and tables.")]
_Export = Annotated[
    list[str] | None,
    typer.Option(
        metavar="xlsx,gpkg,png,pdf", help="Also write these, with commas between.", show_default=False
    ),
]
_WITH_MAPS = {"inspect", "hotspots", "alerts", "forecast", "streets", "study"}
_TILE_OPTIONS = {
    "tiles": typer.Option(metavar="URL", help="Add a base map, from https://HOST/{z}/{x}/{y}.png."),
    "tiles_credit": typer.Option(metavar="TEXT", help="The credit that the --tiles server asks for."),
}


def runnable(name: str, command: Callable[..., Any]) -> Callable[..., None]:
    """Wrap `command`, and give the wrapper the signature from which Typer builds its options."""
    signature = inspect.signature(command)
    source = next((p.name for p in signature.parameters.values() if p.annotation is Source), None)
    reading = list(inspect.signature(Source).parameters.values()) if source else []

    def run(context: typer.Context, out: Path | None = None, **given: Any) -> None:
        flags = {flag for option in context.command.params for flag in (*option.opts, *option.secondary_opts)}
        if out is None:
            with _explained(flags, InputError, MissingDependencyError):
                return command(**given)
        with _explained(flags, InputError, MissingDependencyError, OSError, MemoryError), _stoppable():
            from fastcrime.report.exports import formats_named
            from fastcrime.report.folder import check_folder
            from fastcrime.report.tiles import Tiles

            base_map = {option: given.pop(option, None) for option in _TILE_OPTIONS}
            Tiles.named(*base_map.values())  # Reports a mistake before the job starts.
            export = formats_named(given.pop("export"))
            inputs = [Path(value) for value in given.values() if isinstance(value, Path)]
            if source:
                given[source] = Source(**{p.name: given.pop(p.name) for p in reading})
            check_folder(out)
            address = given.get("scheduler")  # Without one, Dask is not even imported.
            cluster = (
                nullcontext() if address is None else import_module("fastcrime.distributed").connect(address)
            )
            with show_progress(), cluster:
                result = command(**given)
                with stage("Writing"):
                    saved = result.save(out, export=export, inputs=inputs, **base_map)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A street name must not fail a finished run.
        return print(printable(f"{with_flags(result.summary(), flags)}\n{saved}"))

    keyword = inspect.Parameter.KEYWORD_ONLY
    # FILES keeps its place among the arguments.
    parameters = [reading[0] if p.name == source else p for p in signature.parameters.values()]
    if signature.return_annotation is not None:
        parameters.insert(0, inspect.Parameter("out", keyword, annotation=_Out, default=Path("out", name)))
        parameters.insert(1, inspect.Parameter("export", keyword, annotation=_Export, default=None))
    for option, form in _TILE_OPTIONS.items() if name in _WITH_MAPS else ():
        parameters.append(
            inspect.Parameter(option, keyword, annotation=Annotated[str | None, form], default=None)
        )
    parameters += [*reading[1:], inspect.Parameter("context", keyword, annotation=typer.Context)]
    vars(run).update(__signature__=inspect.Signature([p.replace(kind=keyword) for p in parameters]))
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__doc__ = command.__doc__
    return run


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
