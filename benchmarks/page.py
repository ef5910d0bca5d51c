"""Write the figures into the performance page."""

from pathlib import Path

from benchmarks.chart import chart
from benchmarks.record import ONE_THREAD, Measured

START, END = "<!-- generated: start -->", "<!-- generated: end -->"
NUMBA_WITHIN, THREADS_GAIN = 1.3, 1.7


def rewrite(page: Path, results: list[Measured]) -> None:
    """Replace the generated part of `page`, and the chart beside it."""
    text = page.read_text(encoding="utf-8")
    picture = page.with_suffix(".svg")
    machines = sorted({result.machine for result in results})
    parts = [
        f"Measured by `make bench` on: {'; '.join(machines)}.",
        f"![How many times faster fastcrime is than the fastest rival in each case]({picture.name})",
        "## Against rivals",
        _table(
            ["Case", "fastcrime, s", "Rival", "Rival, s", "Times faster", "Goal"],
            [row for result in results for row in _rival_rows(result, len(machines) > 1)],
        ),
        "## Backends, threads and limits",
        f"The goals: Numba takes at most {NUMBA_WITHIN} times as long as Cython, and two threads are "
        f"{THREADS_GAIN} times as fast as one unless memory is the limit. Bold marks a miss. Compile time is "
        "paid once, and stands with the first case that needs the kernel.",
        _table(
            ["Case", "Numba ÷ Cython", "Compiling, s", "Gain from threads", "Time ÷ limit", "The limit"],
            [row for row in map(_engine_row, results) if any(row[1:])],
        ),
    ]
    if any(result.synthetic for result in results):
        parts.insert(1, "Cases marked (synthetic) ran on the synthetic city, as the real files were absent.")
    generated = "\n\n".join([START, *parts, END])
    page.write_text(text[: text.index(START)] + generated + text[text.index(END) + len(END) :], "utf-8")
    picture.write_text(chart(results), encoding="utf-8")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _seconds(seconds: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{seconds:.{max(0, 2 - int(f'{seconds:.2e}'.partition('e')[2]))}f}"


def _rival_rows(result: Measured, name_machine: bool) -> list[list[str]]:
    lead = [result.title + f" ({result.machine})" * name_machine, _seconds(result.seconds["cython"])]
    rows = []
    for rival, goal in result.goals.items():
        ratio = result.ratio(rival)
        times = f"**{ratio:.2f}, slower**" if ratio < 1 else f"{ratio:,.{0 if ratio >= 100 else 1}f}"
        verdict = "" if goal is None else f"{goal:g}, met" if ratio >= goal else f"**{goal:g}, missed**"
        rows.append([*(["", ""] if rows else lead), rival, _seconds(result.seconds[rival]), times, verdict])
    return rows or [[*lead, "", "", "", ""]]


def _engine_row(result: Measured) -> list[str]:
    ours = result.seconds["cython"]
    numba, alone = (round(result.seconds.get(name, 0) / ours, 2) for name in ("numba", ONE_THREAD))
    return [
        result.title,
        _marked(numba, numba > NUMBA_WITHIN),
        f"{result.compile_seconds:.1f}" if result.compile_seconds else "",
        _marked(alone, alone < THREADS_GAIN),
        f"{ours / result.limit_seconds:,.1f}" if result.limit_seconds else "",
        result.limit_reason or "",
    ]


def _marked(ratio: float, missed: bool) -> str:
    return "" if not ratio else f"**{ratio:.2f}**" if missed else f"{ratio:.2f}"
