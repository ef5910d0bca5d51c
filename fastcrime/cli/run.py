"""`fastcrime run`: an unchanged scikit-learn script on our kernels."""

from typing import Annotated

import typer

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
    quiet: Annotated[bool, typer.Option("--quiet", help="Omit the closing line on standard error.")] = False,
) -> None:
    """Run an unchanged scikit-learn script with fastcrime's classes in place of scikit-learn's."""
    from fastcrime.patching.script import run_script

    run_script(script, arguments or [], module=module, verbose=verbose, quiet=quiet)
