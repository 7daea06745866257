"""From the text of a config, and `--set` overrides, to plain values of a bounded size."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from recmetrics_spark import limits
from recmetrics_spark.errors import ConfigError, quoted

_TOO_DEEP = f"the config is nested deeper than the limit of {limits.CONFIG_DEPTH} levels."


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to type, so that a model `007` or a country `NO` survives."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _unique_keys((str(key.value), None) for key, _ in node.value if key.value != "<<")
        mapping = super().construct_mapping(node, deep)
        if len(node.value) > limits.CONFIG_VALUES:  # merge keys can multiply while they are read
            raise _too_many_values()
        return mapping


_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def parse_config(content: bytes, name: str) -> dict[str, Any]:
    if len(content) > limits.CONFIG_BYTES:
        raise ConfigError(f"{name} is larger than the limit of {limits.CONFIG_BYTES:,} bytes for a config.")
    values = _parse(content, name)
    if not isinstance(values, Mapping):
        raise ConfigError(f"{name} should hold `key: value` pairs, starting with `inputs:`.")
    return bounded(values)


def _parse(content: bytes | str, name: str) -> Any:
    try:
        if name.lower().endswith(".json"):
            return json.loads(content, object_pairs_hook=_unique_keys)
        return yaml.load(content, _TextLoader)
    except RecursionError:
        raise ConfigError(_TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(
            f"{name}{line}: {error.problem}. Indent with spaces, and quote text that holds braces or `: `."
        ) from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise ConfigError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise ConfigError(f"{name}: {error}") from None


def _unique_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ConfigError(f"the key {quoted([key])} stands twice in one section. Keep one.")
        values[key] = value
    return values


def _too_many_values() -> ConfigError:
    return ConfigError(f"the config holds more than the limit of {limits.CONFIG_VALUES:,} values.")


def bounded(values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy without the keys that have no value. Refuses a config that aliases blow up."""
    remaining = limits.CONFIG_VALUES

    def copy(value: Any, depth: int) -> Any:
        nonlocal remaining
        remaining -= 1
        if remaining < 0:
            raise _too_many_values()
        if depth > limits.CONFIG_DEPTH:
            raise ConfigError(_TOO_DEEP)
        if isinstance(value, Mapping):
            return {key: copy(inner, depth + 1) for key, inner in value.items() if inner is not None}
        return [copy(inner, depth + 1) for inner in value] if isinstance(value, list | tuple) else value

    return copy(values, 0)


def override(values: dict[str, Any], assignment: str) -> None:
    """Apply one `dotted.key=value`. A name under a list applies to each of its entries."""
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise ConfigError(f"--set takes dotted.key=value, not {quoted([assignment])}.")
    is_yaml = text.strip() in ("null", "") or re.fullmatch(r"\s*(\[.*\]|\{.*:.*\})\s*", text, re.DOTALL)
    value = bounded({"value": _parse(text, f"--set {key}")}).get("value") if is_yaml else text
    path = re.findall(r"[^.\[\]]+", key.strip())
    if "options" in path[:-1]:  # reader options have dots of their own
        start = path.index("options") + 1
        path[start:] = [".".join(path[start:])]
    if not 0 < len(path) <= limits.CONFIG_DEPTH:
        raise ConfigError(f"--set takes a key of 1 to {limits.CONFIG_DEPTH} levels.")
    _assign(values, path, value)


def _assign(node: Any, path: list[str], value: Any) -> None:
    step: Any = path[0]
    if isinstance(node, list) and not step.isdecimal():
        for number in range(len(node)):
            _assign(node, [str(number), *path], value)
        return
    if isinstance(node, list):
        step = int(step)
        if step >= len(node):
            raise ConfigError(f"--set: there is no entry {step} in a list of {len(node)}; they count from 0.")
    if len(path) == 1:
        node[step] = value
        return
    inner = node[step] if isinstance(node, list) else node.get(step)
    if not isinstance(inner, dict | list):
        inner = node[step] = {"path": inner} if inner and step != "relevance" else {}
    _assign(inner, path[1:], value)
