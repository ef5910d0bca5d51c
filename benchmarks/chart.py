"""The performance page's chart: a bar for each case, against its fastest rival."""

import math
from html import escape

from benchmarks.record import Measured

_ROW, _TOP, _LEFT, _PLOT, _RIGHT = 20, 50, 380, 340, 190
_HEADING = "Times faster than the fastest rival; a tick is the goal"
_FASTER, _SLOWER = "#2b6cb0", "#c53030"


def chart(results: list[Measured]) -> str:
    """Draw the ratios on a logarithmic axis, as SVG."""
    bars = [(result, min(result.goals, key=result.ratio)) for result in results if result.goals]
    values = [value for result, rival in bars for value in (result.ratio(rival), result.goals[rival] or 1)]
    first, last = math.floor(math.log10(min([1, *values]))), math.ceil(math.log10(max([10, *values])))
    width, height = _LEFT + _PLOT + _RIGHT, _TOP + _ROW * len(bars) + 10

    def x(ratio: float) -> int:
        return round(_LEFT + _PLOT * (math.log10(ratio) - first) / (last - first))

    shapes = [
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{_LEFT}" y="18" font-weight="bold">{_HEADING}</text>',
    ]
    for ratio in (10.0**power for power in range(first, last + 1)):
        shapes.append(f'<path d="M{x(ratio)} {_TOP - 6}V{height - 8}" stroke="#ccc"/>')
        shapes.append(f'<text x="{x(ratio)}" y="{_TOP - 10}" text-anchor="middle">{ratio:g}</text>')
    for row, (result, rival) in enumerate(bars):
        y, ratio = _TOP + _ROW * row, result.ratio(rival)
        colour = _FASTER if ratio >= 1 else _SLOWER
        shapes += [
            f'<text x="{_LEFT - 8}" y="{y + 12}" text-anchor="end">{escape(result.title)}</text>',
            f'<path d="M{x(1)} {y + 8}H{x(ratio)}" stroke="{colour}" stroke-width="12"/>',
            f'<text x="{_LEFT + _PLOT + 8}" y="{y + 12}" fill="#555">{escape(rival)}</text>',
        ]
        if goal := result.goals[rival]:
            shapes.append(f'<path d="M{x(goal)} {y}v16" stroke="#111" stroke-width="2"/>')
    frame = f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
