"""The evaluation of an operation in plain sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastcrime.errors import Note
from fastcrime.messages.wording import counted
from fastcrime.report.about import noun_of
from fastcrime.report.blocks import show
from fastcrime.stats.change import DOWN, UNCLEAR, UP

if TYPE_CHECKING:
    from fastcrime.evaluate import Evaluation

# The notes that are warnings. The others stand under "What was assumed".
_LOUD = "no_buffer", "part_period", "missing_day", "area_redrawn"
_AMPLE_HISTORY_DAYS = 2 * 364


def _number(found: Evaluation, number: float, between: str = "") -> str:
    figure, noun = counted(round(abs(number)), noun_of(found.selection.incidents)).split()
    return " ".join(filter(None, [figure, between, noun]))


def headline(found: Evaluation) -> str:
    """Whether there was less crime than there would have been."""
    local = found.effects.loc["treated"]
    where = f"in and around {found.treated}" if found.buffer_m else f"in {found.treated}"
    if found.verdict == DOWN:
        likely = f"{-found.high:,.0f} to {-found.low:,.0f}"
        return f"About {_number(found, found.effect)} prevented {where} (likely range {likely})."
    if found.verdict == UP:
        likely = f"{found.low:,.0f} to {found.high:,.0f}"
        return f"About {_number(found, found.effect, 'more')} than expected {where} (likely range {likely})."
    if local["verdict"] != UNCLEAR:
        moved = "fell" if local["verdict"] == DOWN else "rose"
        return f"Crime {moved} in {found.treated}, but with the streets around it there is no clear effect."
    return f"No clear effect {where}: anything from {-found.low:,.0f} fewer to {found.high:,.0f} more is possible."


def interval(row: Any) -> str:
    """As in "-120 to +14"."""
    return f"{show(row['low'], '+,.0f')} to {show(row['high'], '+,.0f')}"


def _against_expected(found: Evaluation, row: Any) -> str:
    change = f"{show(row['change'], '+.0%')}; " if row["expected"] else ""
    return (
        f"had {_number(found, row['observed'])}, against {row['expected']:,.0f} expected without the operation "
        f"({change}likely difference {interval(row)})"
    )


def findings(found: Evaluation) -> list[str]:
    """The effect on the area, on its buffer, and how small an effect would have shown."""
    effects = found.effects
    said = [f"From {found.during}, {found.treated} {_against_expected(found, effects.loc['treated'])}."]
    if found.buffer_m:
        signs = {
            UP: "Crime rose next door",
            DOWN: "Crime fell next door too",
            UNCLEAR: "No clear displacement",
        }
        if effects.loc["treated", "verdict"] != DOWN:
            signs[DOWN] = "Crime fell next door"
        buffer = effects.loc["buffer"]
        ring = f"the {found.buffer_m:,.0f} m around it"
        said.append(f"{signs[buffer['verdict']]}: {ring} {_against_expected(found, buffer)}.")
    if found.verdict == UNCLEAR:
        net = effects.loc["net"]
        least = net["observed"] - net["high"]
        needed = (
            f"a fall of about {1 - least / net['expected']:.0%}"
            if least > 0
            else "more offences or more time"
        )
        said.append(f"This does not show that the operation failed: it would have taken {needed} to tell.")
    return [
        *said,
        f"Compared with {found.control}, over {len(found.history.days) // 7:,} weeks of history.",
    ]


def warnings(found: Evaluation) -> list[Note]:
    """What would mislead someone who took the verdict at face value."""
    said = [note for note in found.notes if note.code in _LOUD]
    if found.verdict == DOWN and len(found.history.days) < _AMPLE_HISTORY_DAYS:
        text = (
            "The history is under two years. If the area was picked because all that time was unusually bad, "
            "some of this fall would have come by itself. Earlier incidents would tell."
        )
        said.append(Note(text, "short_history"))
    return said


def summary(found: Evaluation) -> str:
    """What the command prints."""
    return "\n".join([headline(found), *findings(found)])
