"""What is particular to a publisher, from the table in publishers.toml."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from fastcrime.io.values import name_key


@dataclass(frozen=True)
class Publisher:
    """An entry of the table, which describes the fields. The default stands for an unknown source."""

    name: str | None = None
    signs: list[list[str]] = field(default_factory=list)
    holds: str | None = None
    day_first: bool | None = None
    crs: str | None = None
    false_points: list[list[float]] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    restating: list[str] = field(default_factory=list)


@cache
def publishers() -> list[Publisher]:
    text = files(__package__).joinpath("publishers.toml").read_text("utf-8")
    return [Publisher(**entry) for entry in tomllib.loads(text)["publisher"]]


def publisher_of(names: Iterable[str]) -> Publisher:
    keys = set(map(name_key, names))
    matching = (p for p in publishers() if any(keys.issuperset(map(name_key, sign)) for sign in p.signs))
    return next(matching, Publisher())
