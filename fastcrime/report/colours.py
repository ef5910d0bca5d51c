"""Colours that readers with any common colour blindness can tell apart, and that print in grey."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcrime.io.values import TEXT
from fastcrime.report.blocks import Format, show

# Okabe and Ito's palette, strongest first.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#1c2733", "#8794a1", "#d5dbe1"
SERIES = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK, GREY, "#882255", "#999933")

# Each ramp changes steadily in lightness, so that order survives without hue.
HEAT = ("#fbe9b7", "#f6b65b", "#e56b3c", "#a82a4f", "#47104f")
BLUES = ("#f4f8fb", "#b5d3e7", "#4f9bc9", "#0b62a0", "#08305a")
DIVERGING = ("#08508c", "#74b0d6", "#ebebe8", "#f0a868", "#a83800")


def shade(ramp: Sequence[str], position: float) -> str:
    """The colour at `position`, from 0 to 1, along `ramp`."""
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]).T
    stops = np.linspace(0, 1, len(ramp))
    return "#" + bytes(round(np.interp(position, stops, channel)) for channel in channels).hex()


def is_dark(colour: str) -> bool:
    """Whether white text reads better than black on `colour`."""
    return bool(np.dot(list(bytes.fromhex(colour[1:])), [0.299, 0.587, 0.114]) < 140)


@dataclass(frozen=True)
class Scale:
    """Classes of values, each with a label and a colour.

    With `edges`, one fewer than the labels, a value on an edge belongs to the class above. Without
    them, the values are the labels themselves.

    Examples
    --------
    >>> scale = Scale.steps([0.3, 0.7], labels=["low", "uncertain", "high"])
    >>> scale.classes([0.1, 0.7, float("nan")]).tolist()
    [0, 2, -1]
    """

    labels: tuple[str, ...]
    colours: tuple[str, ...]
    edges: tuple[float, ...] | None = None

    @classmethod
    def steps(
        cls,
        edges: Sequence[float],
        *,
        labels: Sequence[str] | None = None,
        ramp: Sequence[str] = HEAT,
        format: Format = None,
    ) -> Self:
        """Classes divided at `edges`, coloured evenly along `ramp`."""
        if labels is None:
            text = [show(edge, format or _short) for edge in edges]
            inner = [f"{low} to {high}" for low, high in pairwise(text)]
            labels = [f"under {text[0]}", *inner, f"{text[-1]} or more"] if text else ["any"]
        positions = np.linspace(0, 1, len(labels)) if len(labels) > 1 else [0.5]
        return cls(tuple(labels), tuple(shade(ramp, at) for at in positions), tuple(map(float, edges)))

    @classmethod
    def sequential(cls, values: ArrayLike, *, ramp: Sequence[str] = HEAT, format: Format = None) -> Self:
        """Round classes that grow narrower towards the top, since crime is concentrated."""
        edges = _round_quantiles(_finite(values), [0.3, 0.55, 0.75, 0.9, 0.97, 0.995])
        return cls.steps(edges, ramp=ramp, format=format)

    @classmethod
    def diverging(cls, values: ArrayLike, *, format: Format = None) -> Self:
        """Round classes mirrored about zero: blue for a fall, orange for a rise."""
        edges = _round_quantiles(np.abs(_finite(values)), [0.6, 0.9, 0.98])
        return cls.steps([-edge for edge in reversed(edges)] + edges, ramp=DIVERGING, format=format)

    @classmethod
    def categories(cls, labels: Sequence[Any], colours: Sequence[str] = SERIES) -> Self:
        """A colour for each label."""
        return cls(tuple(map(str, labels)), tuple(c for c, _ in zip(cycle(colours), labels, strict=False)))

    def classes(self, values: ArrayLike) -> np.ndarray:
        """The class of each value, or -1 for none."""
        if self.edges is None:
            return pd.Index(self.labels).get_indexer(pd.Series(np.ravel(values)).astype(TEXT))
        numbers = np.asarray(values, dtype=np.float64).ravel()
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers, side="right"))


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else np.format_float_positional(value, trim="-")


def _finite(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, dtype=np.float64).ravel()
    return numbers[np.isfinite(numbers)]


def _round_quantiles(values: np.ndarray, shares: list[float]) -> list[float]:
    if not values.any():
        return []
    edges = {float(f"{edge:.2g}") for edge in np.quantile(values[values != 0], shares, method="higher")}
    return sorted(edge for edge in edges if edge > values.min())
