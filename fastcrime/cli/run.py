"""`fastcrime run`: an unchanged scikit-learn script on our kernels."""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fastcrime.errors import InputError

SETTINGS = {"allow_interspersed_args": False}  # All that follows SCRIPT is the script's.


def command(
    script: Annotated[str, typer.Argument(metavar="SCRIPT", help="A Python file or, with -m, a module.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS", help="Passed on as they are.")
    ] = None,
    module: Annotated[bool, typer.Option("-m", help="SCRIPT names a module, as for python -m.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Tell which calls ran on the kernels, and why others did not.")
    ] = False,
) -> None:
    """Run an unchanged scikit-learn script with fastcrime's classes in place of scikit-learn's."""
    from fastcrime.patching import patch_sklearn

    patch_sklearn(verbose=verbose)
    sys.argv = [script, *(arguments or [])]
    sys.path[0] = str(Path.cwd() if module else Path(script).resolve().parent)
    if module and not find_spec(script.partition(".")[0]):
        raise InputError(f"There is no module {script!r}. For a file, leave out -m.")
    if not module and not Path(script).exists():
        raise InputError(f"There is no file {script}. For a module, put -m before its name.")
    try:
        if module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")
    except Exception as error:  # The script's own failure: show it as Python would, without our frames.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        raise typer.Exit(1) from None
