"""What a server sent in place of the data, saved under the data's name."""

import html
import json
import re
from typing import Any

from fastcrime.errors import InputError

_QUOTED_CHARACTERS = 300  # a convention
_MARKUP = re.compile(
    r"(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|h1|title|error|(\w+:)?\w*exceptionreport)\b", re.I
)
_COMPLAINT = re.compile(
    r"\b(error|forbidden|denied|not found|too many|unauthori[sz]ed|timed? ?out|unavailable|gateway)\b", re.I
)
# A reply that has no other keys is about the request, such as ArcGIS Hub's "check back again later".
_STATUS_KEYS = {"message", "status", "statuscode", "code", "detail", "title", "type", "reason", "created"}
_TEXT_KEYS = ("message", "detail", "details", "description", "title", "error", "errors")


def refuse_error_reply(name: str, head: bytes) -> None:
    """If the file that starts with `head` is a server's message or a web page, say what it says."""
    text = head.decode("utf-8-sig", "replace").strip()
    if text.startswith("{"):
        said = _of_json(text)
    elif _MARKUP.match(text):
        said = _of_markup(text)
    else:
        one_sentence = len(text) <= _QUOTED_CHARACTERS and not re.search(r"[\n\r<]|[,;\t|].*[,;\t|]", text)
        said = text if one_sentence and _COMPLAINT.search(text) else ""
    if said := " ".join(said.split())[:_QUOTED_CHARACTERS]:
        kind = "a web page" if text.startswith("<") else "a server's message"
        raise InputError(
            f"{name} is not the data but {kind}, which says: {said!r}. Download it again from the portal's "
            "link to the file itself.",
            "error_reply",
        )


def _of_json(text: str) -> str:
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError):
        return ""
    failed = (
        reply.get("error") or reply.get("errors") or reply.get("errorCode") or reply.get("success") is False
    )
    keys = set(map(str.lower, reply))
    if failed or (keys <= _STATUS_KEYS and keys & set(_TEXT_KEYS)):
        return " ".join(dict.fromkeys(_sentences(reply))) or text
    return ""


def _sentences(part: Any) -> list[str]:
    if isinstance(part, dict):
        part = [part[key] for key in _TEXT_KEYS if key in part] or list(part.values())
    if isinstance(part, list):
        return [sentence for inner in part for sentence in _sentences(inner)]
    return [part] if isinstance(part, str) and "://" not in part[:8] else []


def _of_markup(text: str) -> str:
    found = re.findall(
        r"<(?:\w+:)?(?:title|h1|message|exceptiontext|serviceexception)\b[^<>]*>([^<]+)", text, re.I
    )
    # A page with a table may hold incidents, which are not to be quoted.
    if not found and not re.search("<(table|script|style)", text, re.I):
        found = re.findall(r">([^<>]+)", text)
    return html.unescape(" ".join(dict.fromkeys(map(str.strip, found))))
