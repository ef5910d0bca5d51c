"""Which rows and days count. Every job starts from `select`, so that no two can disagree."""

from fastcrime.selection.calendar import RecordingCalendar
from fastcrime.selection.events import EventCounts
from fastcrime.selection.rows import Data, Selection, incidents_of, select

__all__ = ["Data", "EventCounts", "RecordingCalendar", "Selection", "incidents_of", "select"]
