"""Builds one input's typed columns, and with each the conditions that make a row bad."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.errors import ConfigError, UserError
from recmetrics_spark.inputs.layout import MALFORMED, SESSION, USER, Layout
from recmetrics_spark.inputs.roles.typed_rows import ANONYMOUS, Fault, IdColumn, TypedRows
from recmetrics_spark.inputs.values.expressions import Typing, parsed_for, strict_least
from recmetrics_spark.inputs.values.fields import Field, Fields
from recmetrics_spark.inputs.values.identity import identity, row_hash
from recmetrics_spark.names import PLACEHOLDERS, name_key
from recmetrics_spark.spark import sail
from recmetrics_spark.spark.failures import explained
from recmetrics_spark.spark.frames import present
from recmetrics_spark.sql import literal

ENTRY = "an entry of `items`"
# A name such as amount_eur says that the amounts were converted.
_MONEY = re.compile("(amount|price|revenue|value|total|cost|gmv|sales|margin|profit|spend)(net|gross|cents|paid)?$")
_CURRENCY = re.compile(".*(currency(code|iso)?|ccy)")


class RowTyper:
    """`columns` holds SQL on the user's frame, by the engine's name for it."""

    def __init__(self, input_name: str, frame: DataFrame, layout: Layout) -> None:
        self.frame, self.layout = frame, layout
        self.fields = Fields(frame, input_name)
        self.columns: dict[str, str] = {}
        self.tallies: dict[str, Column] = {"rows": F.count("*")}
        self._source = frame
        self._ids: list[IdColumn] = []
        self._faults: list[tuple[Fault, str, str]] = []
        self._losses: dict[Fault, str] = {}
        self._problems: list[UserError] = []
        if malformed := self.fields.get(MALFORMED):
            self.reject("malformed_line", malformed, f"{malformed.sql} is not null", "a line")

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Keeps a problem with one column for later, so that the other columns are checked too."""
        try:
            yield
        except UserError as problem:
            self._problems.append(problem)

    def reject(self, check: str, source: Field, condition: str, shown_as: str | None = None, fix: str = "") -> None:
        self._faults.append((Fault(check, shown_as or f"`{source.name}`", fix), condition, source.sql))

    def lose(self, check: str, source: Field, condition: str) -> None:
        """For a value that only some metrics read: it is null, but its row stays, as the others must not change."""
        column = self._losses.setdefault(Fault(check, f"`{source.name}`"), f"lost_{len(self._losses)}")
        self.columns[column] = f"if({condition}, string({source.sql}), null)"
        self.tallies[column] = F.count(column)

    def count(self, name: str, condition: str) -> None:
        """Have the rows counted for which the SQL is true."""
        self.columns[name], self.tallies[name] = condition, F.count_if(name)

    def derive(self, name: str, value: Column) -> Field:
        """Add a column for later steps to read, under a name that no user's column has."""
        self.frame = self.frame.withColumn(f"_recmetrics_{name}", value)
        return Fields(self.frame, self.fields.input).scalar(f"_recmetrics_{name}")

    def ids(
        self,
        wanted: dict[str, str],
        fix: str = "",
        if_blank: str = "",
        unless: str = "false",
        optional: Collection[str] = (),
    ) -> None:
        for name, column in wanted.items():
            self.columns[column] = "string(null)"
            with self.going_on():
                source = self.fields.scalar(name, fix)
                is_anonymous = self.is_anonymous(source) if name == USER else "false"
                if is_anonymous != "false" and len(wanted) == 1:  # such rows have nothing else to go by
                    self.reject(ANONYMOUS, source, is_anonymous)
                may_be_blank = "true" if name in optional else f"({unless} or {is_anonymous})"
                self.id(name, column, source, unless=may_be_blank, if_blank="" if name == USER else if_blank)
                if is_anonymous != "false" and len(wanted) > 1:
                    self.columns[column] = f"coalesce({self.columns[column]}, '')"

    def is_anonymous(self, user: Field) -> str:
        if not self.layout.anonymous:
            return "false"
        return f"coalesce({user.as_id}, '') in ({', '.join(map(literal, self.layout.anonymous))})"

    def id(self, name: str, column: str, source: Field, unless: str = "false", if_blank: str = "") -> None:
        self._ids.append(IdColumn(column, name, source))
        self._add_id(column, source, None, unless, if_blank)

    def _add_id(self, column: str, source: Field, shown_as: str | None, unless: str, if_blank: str = "") -> None:
        self.columns[column] = self._as_id(column, source)
        self._count_minus_ones(column, source)
        if self._needs_checks(column, source):
            self.reject("blank_id", source, f"({self.columns[column]}) is null and not {unless}", shown_as, if_blank)
            self.reject("rounded_id", source, source.lost_digits, shown_as)

    def _needs_checks(self, column: str, source: Field) -> bool:
        """Checking each row costs more than the rest of the job, so the distinct ids say whether there is cause."""
        return not source.is_text or self.layout.has_odd_ids(self.fields.input, column)

    def _count_minus_ones(self, column: str, source: Field) -> None:
        if isinstance(source.type, T.IntegralType):
            minus_one = -1 if column in self.layout.integer_ids else "-1"
            self.tallies[f"minus_one_{column}"] = F.count_if(F.col(column) == minus_one)

    def _as_id(self, column: str, source: Field) -> str:
        if column in self.layout.integer_ids:
            return f"bigint({source.sql})"
        return source.as_id if self._needs_checks(column, source) else source.sql

    def item_array(self) -> str:
        """SQL for the array that `items` holds. Adds its number of `entries`."""
        source = self.fields.require("items")
        if not source.is_flat:
            self.fields.scalar("items")  # which refuses it
        self.frame = self.frame.selectExpr("*", f"{source.array} as _recmetrics_items")
        self._ids.append(IdColumn("item_id", "item_id", source, is_array=True))
        self.columns["entries"] = "coalesce(array_size(_recmetrics_items), 0)"
        self.tallies |= {"most_entries": F.max("entries"), "empty": F.count_if(F.col("entries") == 0)}
        if source.is_text and source.separator == "|":
            is_one = "array_size(_recmetrics_items) = 1 and _recmetrics_items[0] rlike '[ ,;]'"
            self.count("joined", f"if(startswith(ltrim({source.sql}), '['), false, {is_one})")
        return "_recmetrics_items"

    def as_arrays(self, array: str) -> TypedRows:
        """The columns so far, beside the array's ids as `items`."""
        entry = replace(self.fields.require("items").element, name="entry")
        items = f"cast({array} as array<{'bigint' if 'item_id' in self.layout.integer_ids else 'string'}>)"
        if self._needs_checks("item_id", entry) and "item_id" not in self.layout.integer_ids:
            items = f"transform({array}, entry -> if({entry.lost_digits}, null, {self._as_id('item_id', entry)}))"
        rows = self.done({"items": items})
        return replace(rows, tallies=rows.tallies | {"rows": F.sum(F.greatest("entries", F.lit(1)))})

    def entries_of(self, array: str) -> str:
        """Gives each entry a row, with its `item_id`. Returns SQL for its place from 0, which an empty array lacks."""
        self.frame = self.frame.selectExpr("*", f"posexplode_outer({array}) as (_recmetrics_place, _recmetrics_entry)")
        entry = Fields(self.frame, self.fields.input).scalar("_recmetrics_entry")
        self._add_id("item_id", entry, ENTRY, "(_recmetrics_place is null)")
        return "_recmetrics_place"

    def event_items(self) -> None:
        """Add `item_id`, with a row for each entry if there is only an array `items`."""
        if self.fields.get("item_id") or not self.fields.get("items"):
            self.ids({"item_id": "item_id"})
        else:
            self.entries_of(self.item_array())

    def identity(self) -> None:
        """Add `identity` and `version`, if the rows have a time or an id. The entries of one array are told apart."""
        if sql := identity(self.frame, *present(["_recmetrics_place"], self.frame)):
            self.columns |= {"identity": sql, "version": row_hash(self.frame)}

    def watch_currency(self, read: Iterable[Field]) -> None:
        """Add `currency`, if a metric reads amounts that may be in several, and does not read that column."""
        names = [name_key(field.name) for field in read]
        if any(map(_MONEY.search, names)) and not any(map(_CURRENCY.fullmatch, names)):
            for field in (each for each in self.fields if _CURRENCY.fullmatch(name_key(each.name)) and each.is_text):
                self.columns["currency"] = f"upper({field.title})"
                self.tallies |= {"least_currency": F.min("currency"), "greatest_currency": F.max("currency")}

    def attributes(self) -> None:
        for column, name in self.layout.attributes(self.fields.input).items():
            if column in self.columns or not self.fields.get(name):
                continue
            source = self.fields.scalar(name)
            if column == USER:
                self.columns[column] = f"if({self.is_anonymous(source)}, null, {self._as_id(column, source)})"
                self._ids.append(IdColumn(column, name, source))
                self._count_minus_ones(column, source)
            elif column == SESSION:
                no_session = f"({source.title}) in ({', '.join(map(literal, PLACEHOLDERS))})"
                self.columns[column] = f"if({no_session}, null, {source.title})"
            else:
                self.columns[column] = source.title
                self._ids.append(IdColumn(column, name, source, is_segment=True))

    def time(self, required: bool, unless: str = "false") -> None:
        """Add `time`. A row is bad for its time only where the result depends on it."""
        if not required:
            if (source := self.fields.get("timestamp")) and not source.is_nested:
                self.columns["time"] = source.micros
            return
        with self.going_on():
            source = self.fields.scalar("timestamp")
            self.columns["time"] = source.micros
            self.reject("epoch_unit", source, source.too_late_for_seconds)
            self.reject("bad_time", source, f"({source.micros}) is null and not {unless}")

    def expression(self, option: str, sql: str) -> Field:
        """A user's SQL as a column. Rows whose numbers or times it cannot read are bad."""
        what = f"{option} (SQL on the columns of {self.fields.input})"
        expression = parsed_for(self.frame.sparkSession, sql, what)
        edits = strict_least(expression) if option == "relevance" else {}
        typed = Typing(self.frame, self.fields.input).typed(expression, edits)
        for source, value in typed.losses.items():
            self.reject(value.check, source, str(value.lost))
        with explained(what, ConfigError):
            return self.derive(option, F.expr(typed.sql))

    def done(self, more_columns: dict[str, str] | None = None) -> TypedRows:
        numbers = " ".join(f"when {when} then {number}" for number, (_, when, _) in enumerate(self._faults))
        examples = " ".join(f"when {when} then string({value})" for _, when, value in self._faults)
        columns = self.columns | {
            "fault": f"case when false then 0 {numbers} end",
            "example": f"case when false then '' {examples} end",
            **(more_columns or {}),
        }
        frame = sail.without_metadata(self.frame.selectExpr(*(f"{sql} as {name}" for name, sql in columns.items())))
        if "time" in columns and not isinstance(self.fields.scalar("timestamp").type, T.TimestampType | T.NumericType):
            frame = sail.computed_once(frame)
        faults = [fault for fault, _, _ in self._faults]
        return TypedRows(
            self.fields.input,
            self._source,
            list(self._ids),
            frame,
            dict(self.tallies),
            faults,
            dict(self._losses),
            list(self._problems),
        )
