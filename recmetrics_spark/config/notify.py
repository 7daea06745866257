"""The key `notify`. A service's URL holds its token, so a config only names the places that hold the URLs."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

# An environment variable, or a secret of Databricks.
_PLACE = re.compile(r"(?:\$\{?)?([A-Za-z_]\w*|secrets/[\w.@-]+/[\w.@-]+)\}?", re.ASCII)


def url_places(value: Any) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    names = [_PLACE.fullmatch(str(entry).strip()) for entry in entries]
    if not all(names):  # what was given may be a URL, and is not repeated
        raise ValueError(
            "put the URL in an environment variable, and give only its name, as in `notify: ALERT_URL`. "
            "On Databricks, name a secret: `notify: secrets/SCOPE/KEY`."
        )
    return list(dict.fromkeys(name[1] for name in names if name))


UrlPlaces = Annotated[list[str], BeforeValidator(url_places)]
