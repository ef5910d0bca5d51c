"""Run a script or a module under the patch, as `python` would run it."""

import builtins
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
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
    path = Path(script).absolute()  # Python's own `__file__` is, so that it survives a change of folder.
    if path.suffix.lower() == ".ipynb":
        raise InputError(
            f"{script} is a notebook. Put %load_ext fastcrime in its first cell, and run it as usual.",
            "unknown_format",
        )
    sys.path[0] = str(Path.cwd() if module else path.resolve().parent)
    if module and not find_spec(script.partition(".")[0]):
        raise InputError(f"There is no module {script!r}. For a file, leave out -m.", "not_found")
    if not module and not path.exists():
        raise InputError(f"There is no file {script}. For a module, put -m before its name.", "not_found")

    patch_sklearn(verbose=verbose)
    if not quiet:
        routes.summarise_at_exit()
    sys.argv = [script, *arguments]
    try:
        if module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        elif path.suffix == ".pyc" or pkgutil.get_importer(str(path)):  # Also a folder or a zip file.
            runpy.run_path(str(path), run_name="__main__")
        else:
            _run_source(path)
    except (Exception, KeyboardInterrupt) as error:  # Show it as Python would, without our frames.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1 if isinstance(error, Exception) else _INTERRUPTED)
    sys.exit(0)


def _run_source(path: Path) -> None:
    """Unlike `runpy`, leave ``sys.argv[0]`` as typed, and ``__main__`` in place for threads and exit handlers."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", str(path))
    vars(main).update(__file__=str(path), __cached__=None, __loader__=loader, __builtins__=builtins)
    exec(compile(path.read_bytes(), str(path), "exec"), vars(main))
