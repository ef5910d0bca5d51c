from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def count_categories(
    X: _Array,
    labels: _Array,
    weights: _Array,
    offsets: _Array,
    sizes: _Array,
    start: int,
    stop: int,
    counts: _Array,
) -> bool: ...
def sum_features(X: _Array, labels: _Array, weights: _Array, start: int, stop: int, sums: _Array) -> bool: ...
def score_categories(
    X: _Array,
    table: _Array,
    prior: _Array,
    offsets: _Array,
    sizes: _Array,
    start: int,
    stop: int,
    scores: _Array,
) -> bool: ...
def score_amounts(
    X: _Array,
    table: _Array,
    prior: _Array,
    start: int,
    stop: int,
    amounts: _Array,
    present: _Array,
    scores: _Array,
) -> bool: ...
def best_class(scores: _Array, n_classes: int, best: _Array) -> None: ...
def normalise(scores: _Array, as_log: bool, shares: _Array) -> None: ...
