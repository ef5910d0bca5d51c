from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def narrow(values: _Array, bases: _Array, start: int, stop: int, low_bytes: _Array, bits: _Array) -> None: ...
def count_four(
    a: _Array,
    b: _Array,
    c: _Array,
    d: _Array,
    step_a: int,
    step_b: int,
    step_c: int,
    start: int,
    stop: int,
    joint: _Array,
) -> None: ...
def add_margins(
    joint: _Array, ab: _Array, ac: _Array, ad: _Array, bc: _Array, bd: _Array, cd: _Array
) -> None: ...
def count_pair(x: _Array, y: _Array, start: int, stop: int, table: _Array) -> None: ...
def departure(table: _Array, totals: _Array) -> tuple[float, int, int, int]: ...
