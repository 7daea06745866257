"""Keeps credentials out of stored configs and messages."""

import re
from typing import Any

HIDDEN = "(hidden)"
# Connectors name their secrets in endless ways, so only options known to be harmless are kept.
_HARMLESS_OPTIONS = {
    "sep", "delimiter", "encoding", "charset", "header", "quote", "escape", "comment", "multiline", "mode",
    "nullvalue", "mergeschema", "pathglobfilter", "recursivefilelookup", "versionasof", "timestampasof",
}  # fmt: skip


def without_credentials(text: str) -> str:
    text = re.sub(r"(?<=://)[^/\s:@]*:[^\s@]*@", f"{HIDDEN}@", text)
    return re.sub(r"(://[^\s?]*\?)[\w-]+=\S*", rf"\1{HIDDEN}", text)


def redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict) and key == "options":
        return {name: inner if name.lower() in _HARMLESS_OPTIONS else HIDDEN for name, inner in value.items()}
    if isinstance(value, dict):
        return {name: redacted(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [redacted(inner) for inner in value]
    return without_credentials(value) if isinstance(value, str) else value
