"""The two errors a user can mend, and the helpers that word them."""

import difflib
import errno
from collections.abc import Iterable

TRY_INIT = "`recmetrics-spark init` drafts a config from your files."
DISK_FULL = "Free some space and run again. No stored result is lost."


class UserError(ValueError):
    """A problem whose message names its fix. The command line prints it without a stack trace."""


class ConfigError(UserError):
    """An option is wrong."""


class InputError(UserError):
    """The data, or the place where it is kept, cannot give a right answer."""


class MissingLogs(InputError):
    """A source has nothing for its date."""


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or all of them when none is near."""
    words = sorted(known)
    nearest = difflib.get_close_matches(word.lower(), words, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(words)}." if words else "There is none to choose from."


def quoted(values: Iterable[object], most: int = 12) -> str:
    """Users' values, shortened and with control characters escaped, for use in a message."""
    shown = [repr(value if len(value) <= 60 else value[:60] + "...") for value in map(str, values)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))
