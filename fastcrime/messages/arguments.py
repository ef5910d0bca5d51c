"""The check of an argument that lists models."""

from collections.abc import Collection, Iterable

from fastcrime.errors import InputError


def models_named(models: str | Iterable[str], known: Collection[str]) -> list[str]:
    """The distinct names in a list, or in text with commas between them, in any letter case."""
    text = models if isinstance(models, str) else ",".join(models)
    names = list(dict.fromkeys(text.lower().replace("_", "-").replace(",", " ").split()))
    if unknown := [name for name in names or [text] if name not in known]:
        raise InputError(f"`models` has no model {unknown[0]!r}. Choose from {', '.join(known)}.")
    return names
