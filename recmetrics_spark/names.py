"""Names of columns and events match whatever their case, spaces, hyphens and underscores."""

import re
from collections.abc import Iterable


def name_key(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff]", "", name).lower()


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that stand for `wanted`. An exact spelling hides the others."""
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    return [name for name in alike if name == wanted] or alike
