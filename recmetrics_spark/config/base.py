"""What all sections of a config share: strict keys, and errors that name each key and its fix."""

import os
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError, model_validator

from recmetrics_spark.errors import ConfigError, quoted, suggestion

T = TypeVar("T")
S = TypeVar("S", bound="Section")


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | Mapping | os.PathLike) else value


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = Annotated[list[T], BeforeValidator(as_list)]
AnyCase = Annotated[T, BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)
    # The key that a single value stands for, where it is given in place of the section.
    main_key: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _from_one_value(cls, value: Any) -> Any:
        is_one_value = isinstance(value, str | int | float | os.PathLike)
        return {cls.main_key: str(value)} if cls.main_key and is_one_value else value


def validated(section: type[S], values: Any) -> S:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise config_error(problems_of(error, section)) from None


def config_error(problems: list[str]) -> ConfigError:
    if len(problems) == 1:
        return ConfigError(problems[0])
    return ConfigError("\n  ".join([f"{len(problems)} problems in the options:", *problems[:50]]))


def problems_of(error: ValidationError, section: type[Section]) -> list[str]:
    problems = []
    for detail in error.errors():
        path, context = detail["loc"], detail.get("ctx", {})
        if detail["type"] == "extra_forbidden":
            text = f"unknown key. {_advice_on_key(section, path)}"
        elif detail["type"] == "missing":
            text = "is required."
        elif detail["type"] == "value_error":
            text = str(context["error"])
        elif detail["type"] == "too_long":
            text = f"has {context['actual_length'] or 'too many'} entries; the limit is {context['max_length']}."
        elif detail["type"] in ("model_type", "dict_type"):
            text = f"should hold `key: value` pairs, not {quoted([detail['input']])}."
        else:
            text = f"{detail['msg'].removeprefix('Input ')}, not {quoted([detail['input']])}."
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        problems.append(f"{key}: {text}" if key else text)
    return problems


def _advice_on_key(root: type[Section], path: tuple[int | str, ...]) -> str:
    key, parents = str(path[-1]), [part for part in path[:-1] if isinstance(part, str)]
    places = dict(_keys_by_place(root))
    homes = [".".join([*place, key]) for place, keys in places.items() if key in keys]
    return suggestion(key, places[tuple(parents)]) + (f" Or move it to {' or '.join(homes[:2])}." if homes else "")


def _keys_by_place(section: type[Section], place: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    yield place, list(section.model_fields)
    for name, field in section.model_fields.items():
        for inner in _sections_in(field.annotation)[:1]:
            yield from _keys_by_place(inner, (*place, name))


def _sections_in(annotation: Any) -> list[type[Section]]:
    inner = [section for argument in get_args(annotation) for section in _sections_in(argument)]
    is_class = isinstance(annotation, type) and not get_args(annotation)
    return [annotation] if is_class and issubclass(annotation, Section) else inner
