"""The type of a column at a mention where the SQL itself would fit any. `init` asks this too."""

import re
from collections.abc import Mapping
from typing import Literal

from recmetrics_spark.names import name_key
from recmetrics_spark.sql import Reference, Use

Kind = Literal["number", "time", "text", "boolean"]

OPEN_USES = ("any", "order", "presence")
_KIND_OF_USE: dict[Use, Kind] = {
    "number": "number",
    "exact": "number",
    "whole": "number",
    "truth": "boolean",
    "date": "time",
    "day": "time",
    "time": "time",
}
_NUMBERS = ("position", "rank", "score", "relevance", "propensity", "targetpropensity")
_ID = re.compile(r"(?i:(?:^|[_ .-])id|^(?:user|item|session|request)id)$|[a-z]I[dD]$")


def role_of(name: str) -> Kind | None:
    """The type that goes with one of our names, or with that of an id."""
    key = name_key(name)
    if key in _NUMBERS:
        return "number"
    if key in ("model", "eventtype", "items") or _ID.search(name):
        return "text"
    return "time" if key == "timestamp" else None


def kind_of(mention: Reference, known: Mapping[Reference, Kind | None]) -> Kind | None:
    """`known` has all mentions, each with the type that `types` or the schema gives its column."""
    columns = [mention.parts, *mention.peers]
    alike = [each for parts in columns for each in known if _key(each.parts) == _key(parts)]
    stated = [known[each] for each in alike]
    used = [_KIND_OF_USE.get(each.use) for each in alike]
    roles = [role_of(parts[-1]) for parts in columns]
    if mention.use == "order":  # ids may be meant to sort as text, or as numbers
        roles = [role for role in roles if role != "text"]
    if "text" in roles:  # beside `user_id % 2` too, 007 keeps its zeros
        used = []
    return next(filter(None, [*stated, *used, *roles]), None)


def _key(parts: tuple[str, ...]) -> list[str]:
    return [name_key(part) for part in parts]
