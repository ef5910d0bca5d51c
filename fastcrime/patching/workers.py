"""Have new worker processes patch themselves before they import the user's modules. Forked ones inherit."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from typing import Any

from fastcrime.patching import routes

# A module's function that patches, given `verbose` and the record of routes.
Start = Callable[[bool, str], None]


def _patch_joblib(joblib: ModuleType, start: Start, verbose: bool, undo: ExitStack) -> None:
    from fastcrime._engine.backend import get_backend

    class PatchedWorkers(joblib.parallel.LokyBackend):  # type: ignore[name-defined]
        def configure(self, *args: Any, **options: Any) -> int:
            options = self.backend_kwargs | options
            users = options.get("initializer"), options.get("initargs", ())
            ours = start, verbose, routes.record(), get_backend()
            options.update(initializer=_start_joblib_worker, initargs=(*ours, *users))
            return super().configure(*args, **options)

    joblib.register_parallel_backend("loky", PatchedWorkers)
    undo.callback(joblib.register_parallel_backend, "loky", joblib.parallel.LokyBackend)


def _start_joblib_worker(
    start: Start,
    verbose: bool,
    record: str,
    backend: str,
    then: Callable[..., object] | None,
    arguments: tuple[Any, ...],
) -> None:
    from fastcrime._engine.backend import set_backend

    set_backend(backend)
    start(verbose, record)
    if then is not None:
        then(*arguments)


def _patch_spawn(spawn: ModuleType, start: Start, verbose: bool, undo: ExitStack) -> None:
    plain = spawn.get_command_line
    undo.callback(setattr, spawn, "get_command_line", plain)
    vars(spawn)["get_command_line"] = lambda **options: _patching_first(plain(**options), start, verbose)


def _patch_fork_server(util: ModuleType, start: Start, verbose: bool, undo: ExitStack) -> None:
    """Patch the server, not each worker: it may import the script before it forks any."""

    def launch(plain: Callable[..., int], path: str, command: list[Any], descriptors: Any) -> int:
        if any("from multiprocessing.forkserver import" in str(word) for word in command):
            command = _patching_first(command, start, verbose)
        return plain(path, command, descriptors)

    undo.callback(setattr, util, "spawnv_passfds", util.spawnv_passfds)
    vars(util)["spawnv_passfds"] = partial(launch, util.spawnv_passfds)


def _patching_first(command: list[Any], start: Start, verbose: bool) -> list[Any]:
    """Put a call of `start` at the head of the program in a ``python -c`` command."""
    from pathlib import Path

    if "-c" not in command:  # A frozen program.
        return command
    at = command.index("-c") + 1
    call = (
        f"import sys; sys.path.append({_literal(str(Path(__file__).parents[2]))}); "
        f"from {start.__module__} import {start.__name__}; sys.path.pop(); "
        f"{start.__name__}({verbose}, {_literal(routes.record())}); "
    )
    return [*command[:at], call + command[at], *command[at + 1 :]]


def _literal(text: str) -> str:
    """Like `repr`, but never with a double quote, which multiprocessing does not escape on Windows."""
    return "'" + text.encode("unicode_escape").decode().replace("'", r"\x27").replace('"', r"\x22") + "'"


ACTIONS = {
    "joblib": _patch_joblib,
    "multiprocessing.spawn": _patch_spawn,
    "multiprocessing.util": _patch_fork_server,
}
