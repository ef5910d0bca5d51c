"""Run a script or a module under the patch, as `python` would run it."""

# Importing pathlib would delay every script.
# ruff: noqa: PTH109, PTH110, PTH118, PTH120

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import NoReturn

from fastcrime.errors import InputError
from fastcrime.patching import routes
from fastcrime.patching.patch import patch_sklearn

_INTERRUPTED = 130  # The shell's status for Ctrl-C.


def run_script(script: str, arguments: list[str], *, module: bool, verbose: bool, quiet: bool) -> NoReturn:
    """Run `script` as ``__main__``, and exit with its status.

    Raises
    ------
    InputError
        Before anything runs, if there is no such script or it is a notebook.
    """
    if script.lower().endswith(".ipynb"):
        raise InputError(
            f"{script} is a notebook. Put %load_ext fastcrime in its first cell, and run it as usual.",
            "unknown_format",
        )
    if not sys.flags.safe_path:  # Else the first entry is not Python's own, but one of PYTHONPATH.
        sys.path[0] = os.getcwd() if module else os.path.dirname(os.path.realpath(script))
    if module:
        from importlib.util import find_spec

        if not find_spec(script.partition(".")[0]):
            raise InputError(f"There is no module {script!r}. For a file, leave out -m.", "not_found")
    elif not os.path.exists(script):
        raise InputError(f"There is no file {script}. For a module, put -m before its name.", "not_found")

    patch_sklearn(verbose=verbose)
    if not quiet:
        routes.summarise_at_exit()
    sys.argv = [script, *arguments]
    try:
        _run(script, module)
    except (Exception, KeyboardInterrupt) as error:  # Show it as Python would, without our frames.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1 if isinstance(error, Exception) else _INTERRUPTED)
    sys.exit(0)


def _run(script: str, module: bool) -> None:
    path = os.path.join(os.getcwd(), script)  # Python's own `__file__` is absolute.
    if module or not path.endswith(".py"):
        import pkgutil
        import runpy

        if module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
            return
        if path.endswith(".pyc") or pkgutil.get_importer(path):  # Also a folder or a zip file.
            runpy.run_path(path, run_name="__main__")
            return
    # Unlike `runpy`, leave `sys.argv[0]` as typed, and `__main__` in place for threads and exit handlers.
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    exec(compile(loader.get_data(path), path, "exec"), vars(main))
