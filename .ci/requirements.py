"""Print requirements from pyproject.toml, one a line, so that no script repeats them."""

import argparse
import tomllib
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("extras", nargs="*")
parser.add_argument("--only", action="store_true", help="leave out what the build and a plain install need")
parser.add_argument("--lowest", action="store_true", help="pin each to its floor")
arguments = parser.parse_args()

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
project = settings["project"]
lines = [] if arguments.only else settings["build-system"]["requires"] + project["dependencies"]
lines += [line for extra in arguments.extras for line in project["optional-dependencies"][extra]]
print(*(line.replace(">=", "==") if arguments.lowest else line for line in lines), sep="\n")
