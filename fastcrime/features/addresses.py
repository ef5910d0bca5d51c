"""Street addresses in one form, however police and catalogues abbreviate or blur them."""

import re
import unicodedata
from dataclasses import dataclass

MAX_CHARACTERS, MAX_NUMBER_RANGE = 200, 1000  # Conventions, beyond any ordinary address.


def _short_forms(text: str) -> dict[str, str]:
    return {word: group.split()[0] for group in text.split(",") for word in group.split()}


_DIRECTIONS = _short_forms(
    "n north, s south, e east, w west, ne northeast, nw northwest, se southeast, sw southwest"
)
_KINDS = _short_forms(
    "st street str, ave avenue av, rd road, blvd boulevard bl blv, dr drive, ln lane, pl place, ct court crt,"
    "pkwy parkway pky, hwy highway, expy expressway, fwy freeway, ter terrace terr, cir circle, sq square,"
    "cres crescent cr, plz plaza, trl trail, aly alley, way wy"
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_WORDS = (
    _DIRECTIONS
    | _KINDS
    | _short_forms("st saint, dr doctor, mt mount, ft fort, jr junior, ave avenida, rua r")
    | {word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)}
)

_UNIT = re.compile(r"(?:#|\b(?:apt|apartment|suite|ste|unit|flat|floor|fl)\b)\.? ?#?(?:\w*\d\w*|[a-z])\b,?")
_CORNER = re.compile(r"[/&@]| (?:at|and) ")
_HOUSE = r"(?P<low>\d{1,6})(?: ?- ?(?P<high>\d{1,6}))?[a-z]?"
_LEADING = re.compile(
    rf"(?:(?P<stem>\d{{0,5}})(?P<hidden>x{{1,3}})|{_HOUSE}(?: 1/2)?)"
    r"(?P<block> (?:block|blk)\.?(?: of)?)?,? (?P<street>[^,]+)"
)
_TRAILING = re.compile(rf"(?P<street>[^,\d]+?),? {_HOUSE}(?= ?(?:,|$))")


@dataclass(frozen=True)
class Address:
    """The house numbers from `low` to `high` on a street. `direction` and `kind` may be empty."""

    low: int
    high: int
    direction: str
    name: str
    kind: str


def parse_address(text: str) -> Address | None:
    """Normalise an address. A corner, or a street without a number, gives None.

    Examples
    --------
    >>> parse_address("012XX W 63RD ST")
    Address(low=1200, high=1299, direction='w', name='63', kind='st')
    >>> parse_address("1234 West 63rd Street, Suite 5, Chicago")
    Address(low=1234, high=1234, direction='w', name='63', kind='st')
    """
    text = unicodedata.normalize("NFKD", text[:MAX_CHARACTERS]).casefold().replace("\N{EN DASH}", "-")
    text = "".join(c for c in text if not unicodedata.combining(c)).replace("\N{FRACTION SLASH}", "/")
    text = " ".join(_UNIT.sub(" ", " ".join(text.split())).split())
    match = _LEADING.match(text) or _TRAILING.match(text)
    if not match or _CORNER.search(match["street"]):
        return None
    words = re.findall(r"[^\W_]+", re.sub(r"['\u2019]|(?<=\b[ns])\.(?=[ew]\b)", "", match["street"]))
    words = [re.sub(r"^0*(\d+)(?:st|nd|rd|th)?$", r"\1", _WORDS.get(word, word)) for word in words]
    if not words or words in (["block"], ["blk"]):
        return None
    direction = kind = ""
    # In "North Avenue" and "Avenue N", the point of the compass is the name.
    if len(words) > 1 and words[0] in _DIRECTIONS and not (len(words) == 2 and words[1] in _KINDS):
        direction = words.pop(0)
    elif len(words) > 2 and words[-1] in _DIRECTIONS:
        direction = words.pop()
    if len(words) > 1 and words[-1] in _KINDS:
        kind = words.pop()
    return Address(*_numbers(match.groupdict()), direction, "".join(words), kind)


def _numbers(parts: dict[str, str | None]) -> tuple[int, int]:
    if hidden := parts.get("hidden"):
        low = int(parts["stem"] or 0) * 10 ** len(hidden)
        # Chicago writes the first hundred numbers as 0000X.
        return low, max(low + 10 ** len(hidden) - 1, 0 if low else 99)
    low, high = int(parts["low"] or 0), int(parts["high"] or 0)
    if low < high < low + MAX_NUMBER_RANGE:
        return low, high
    if parts.get("block"):
        return low // 100 * 100, low // 100 * 100 + 99
    return low, low
