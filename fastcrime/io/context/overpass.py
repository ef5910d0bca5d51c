"""Checks on the replies that OSMnx gets. Unchecked, it retries for ever, and takes a part for the whole."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastcrime.errors import InputError

# OSMnx waits 55 s after a refusal, and 5 s between looks at a busy server's status: about two minutes each.
_MOST_REFUSALS, _MOST_LOOKS = 3, 24
_REMEDY = "Try again later or with a smaller area, or give `streets` an OpenStreetMap extract."


@contextmanager
def checked_replies(settings: Any) -> Iterator[None]:
    """Have each reply checked before OSMnx, whose `settings` these are, uses or caches it."""
    in_a_row: Counter[str] = Counter()

    def check(reply: Any, **_: Any) -> None:
        if reply.url.endswith("/status"):
            in_a_row["looks"] += 1
            if in_a_row["looks"] >= _MOST_LOOKS:
                raise _unavailable("stays busy with an earlier request")
            return
        in_a_row["looks"] = 0
        in_a_row["refusals"] = in_a_row["refusals"] + 1 if reply.status_code in (429, 504) else 0
        if in_a_row["refusals"] >= _MOST_REFUSALS:
            raise _unavailable(f"answered {reply.status_code} {reply.reason} {_MOST_REFUSALS} times in a row")
        if not reply.ok and not in_a_row["refusals"]:
            raise _unavailable(f"answered {reply.status_code} {reply.reason}")
        # Overpass has sent its status 200 by the time that a query runs out of time or memory.
        if reply.content.startswith(b"{") and b'"remark"' in reply.content:
            remark = json.loads(reply.content).get("remark")  # A street may have a tag of that name.
            if remark:
                raise _unavailable(f"stopped before the end, with {str(remark)[:300]!r}")

    before = settings.requests_kwargs
    hooks = before.get("hooks", {}).get("response", [])
    settings.requests_kwargs = before | {
        "hooks": {"response": [*([hooks] if callable(hooks) else hooks), check]}
    }
    try:
        yield
    finally:
        settings.requests_kwargs = before


def _unavailable(cause: str) -> InputError:
    return InputError(f"OpenStreetMap's server {cause}. {_REMEDY}", "unavailable")
