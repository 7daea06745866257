"""Settings for libraries that read them only from the process's environment."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def environment_defaults(settings: Mapping[str, str]) -> Iterator[None]:
    """The user's own variables win, and a notebook gets its environment back as it was."""
    added = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
