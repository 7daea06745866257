"""The option `relevance`: how an interaction gets its grade."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator, model_validator

from recmetrics_spark import limits
from recmetrics_spark.config.base import Name, Section
from recmetrics_spark.names import event_key, name_key


class Relevance(Section):
    """A SQL expression, which a config gives as plain text, or a column of events and their grades."""

    main_key = "expression"
    expression: Name | None = None
    column: Name = "event_type"
    grades: dict[str, float] | None = Field(None, min_length=1, max_length=limits.GRADES)

    @field_validator("grades", mode="before")
    @classmethod
    def _events_as_text(cls, grades: Any) -> Any:
        return {str(event): grade for event, grade in grades.items()} if isinstance(grades, Mapping) else grades

    @model_validator(mode="after")
    def _one_form(self) -> "Relevance":
        if (self.expression is None) == (self.grades is None):
            raise ValueError("give a SQL expression, or `column` and `grades`.")
        for event, grade in (self.grades or {}).items():
            if self.grades_by_event[event_key(event)] != grade:
                raise ValueError(f"the event {event!r} has two grades: case and spaces do not tell events apart.")
        return self

    @property
    def grades_by_event(self) -> dict[str, float]:
        return {event_key(event): grade for event, grade in (self.grades or {}).items()}

    @property
    def grades_by_key(self) -> dict[str, float]:
        """As the `definition` digest spells them: with no hyphens, unless those tell two grades apart."""
        keys = {name_key(event): grade for event, grade in (self.grades or {}).items()}
        is_faithful = all(keys[name_key(event)] == grade for event, grade in (self.grades or {}).items())
        return keys if is_faithful else self.grades_by_event
