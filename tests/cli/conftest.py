from collections import namedtuple

import pytest

from fastcrime.cli.main import main

Done = namedtuple("Done", "status out err")


@pytest.fixture
def cli(capsys):
    """Run `fastcrime ARGUMENTS` in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Done(stop.value.code, *capsys.readouterr())

    return run
