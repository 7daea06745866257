"""What a parsed expression takes each of its parts for: text, a number, a truth value or a time."""

import re

from sqlglot import exp

from recmetrics_spark.errors import ConfigError, quoted
from recmetrics_spark.sql import Use

Node = exp.Expr

_ORDERS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_LOOKUPS = (exp.ArrayContains, exp.Bracket)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg)
_BITS = (exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseLeftShift, exp.BitwiseRightShift)
_EXTREMES = (exp.Least, exp.Greatest, exp.Min, exp.Max)
# These give one of their arguments back.
_CHOICES = (exp.Coalesce, exp.Nullif, exp.If, exp.Case, exp.Paren, exp.Alias, exp.Array, *_EXTREMES)
_TEXT_TO_TEXT = (
    "lower upper lcase ucase initcap trim ltrim rtrim btrim substr substring substring_index left right split_part "
    "concat concat_ws replace translate overlay lpad rpad reverse repeat soundex regexp_extract regexp_replace "
    "regexp_substr md5 sha sha1 sha2 hex conv base64 get_json_object parse_url"
)
_TIME_TO_TIME = "date_add date_sub add_months date_trunc to_date to_timestamp"
# What functions take.
_FUNCTIONS: dict[Use, str] = {
    "raw": "isnan nanvl typeof",
    "text": f"{_TEXT_TO_TEXT} length len char_length character_length split contains startswith endswith instr locate "
    "position str_position find_in_set levenshtein ascii like ilike rlike regexp regexp_like regexp_extract_all "
    "regexp_count hash xxhash64 crc32 unhex encode to_number try_to_number from_json from_csv json_tuple str_to_map "
    "struct named_struct map stack approx_count_distinct",
    "presence": "count",
    "exact": "mod pmod",
    "whole": "timestamp_millis timestamp_micros date_from_unix_date make_date",
    "truth": "count_if bool_and bool_or every",
    "number": "sum avg mean abs round floor ceil sqrt exp ln log log2 log10 log1p pow power sign try_divide "
    "ceiling bround cbrt tanh median stddev variance from_unixtime timestamp_seconds percentile "
    "percentile_approx approx_percentile stddev_pop stddev_samp var_pop var_samp corr signum",
    "day": "year quarter month day dayofmonth dayofweek dayofyear weekday weekofyear hour minute second extract "
    "date_part date_trunc date_format datediff date_diff months_between from_utc_timestamp to_utc_timestamp",
    "time": "unix_seconds unix_millis unix_micros",
}
_USE_IN = {name: use for use, names in _FUNCTIONS.items() for name in names.split()}
_RESULTS: dict[Use, str] = {
    "text": f"{_TEXT_TO_TEXT} date_format",
    "day": _TIME_TO_TIME,
    "number": "length size datediff date_diff year month day hour unix_timestamp sum avg count abs round floor ceil",
}
_RESULT_OF = {name: use for use, names in _RESULTS.items() for name in names.split()}
# Given a pattern, these read text.
_TIME_PARSERS = ("to_date", "to_timestamp", "try_to_timestamp", "unix_timestamp", "to_unix_timestamp")
_DATE_SHIFTS = ("date_add", "date_sub", "add_months")
_LARGEST_EXACT_DOUBLE = 2**53


class Uses:
    def __init__(self, query: str, root: Node, result: Use, what: str) -> None:
        self._query, self._root, self._result, self._what = query, root, result, what

    def of(self, node: Node) -> Use:
        parent = node.parent
        if node is self._root or parent is None:
            return self._result
        if _is_compared(node):
            return self._compared(node)
        if isinstance(parent, exp.And | exp.Or | exp.Not | exp.Where) or _is_condition(node):
            return "truth"
        if isinstance(parent, exp.Is):
            return "presence" if isinstance(parent.expression, exp.Null) else "truth"
        if isinstance(parent, _CHOICES):
            return self._chosen(node, parent)
        if isinstance(parent, _ARITHMETIC):
            return self._calculated(node, parent)
        if isinstance(parent, _BITS):
            return "whole"
        if isinstance(parent, exp.Cast):
            is_exact = parent.to.is_type("bigint", "decimal")
            return "exact" if is_exact else _use_of_type(parent.to)
        if isinstance(parent, exp.Like | exp.ILike | exp.RegexpLike | exp.DPipe | exp.Window | exp.Distinct):
            return "text"
        if isinstance(parent, exp.JSONExtract) and node.arg_key == "this":  # payload:user.id
            return "text"
        if isinstance(parent, exp.PropertyEQ):
            return self.of(parent)
        if isinstance(parent, exp.Ordered):
            return "order"
        return self._passed(node, parent) if isinstance(parent, exp.Func) else "any"

    def is_lenient(self, node: Node) -> bool:
        parent = node.parent
        if isinstance(parent, exp.Cast):
            return isinstance(parent, exp.TryCast)
        if isinstance(parent, _EQUALS):
            return self.of(node) == "date"
        return parent is not None and self._name(parent) == "try_to_timestamp"

    def peers(self, node: Node) -> list[Node]:
        return _others(node) if _is_compared(node) or isinstance(node.parent, _CHOICES) else []

    def _compared(self, node: Node) -> Use:
        is_ordered = isinstance(node.parent, _ORDERS)
        others = _others(node)
        if texts := [each.name for each in others if each.is_string]:
            return self._compared_with_text(texts, is_ordered)
        if any(each.is_int and abs(each.to_py()) >= _LARGEST_EXACT_DOUBLE for each in others):
            return "exact"
        if use := next(filter(None, map(self._kind, others)), None):
            return use
        if isinstance(node.parent, _LOOKUPS):
            return "text"
        return "order" if is_ordered else "any"

    def _compared_with_text(self, texts: list[str], is_ordered: bool) -> Use:
        def are(pattern: str) -> bool:
            return all(re.fullmatch(pattern, text, re.IGNORECASE) for text in texts)

        if is_ordered and are(r"\d\d?[-/.]\d\d?[-/.](19|20)\d\d([ T].*)?"):
            raise ConfigError(
                f"{self._what}: {quoted(texts[:1])} would be ordered as text, not as a time. "
                "Write the year first, as in '2026-03-01 12:00'."
            )
        if are(r"\d{4}-\d\d-\d\d"):
            return "date"
        if are(r"\d{4}-\d\d?-\d\d?([ T]\d.*)?"):
            return "time"
        if are("true|false"):
            return "truth"
        # Longer digits, such as 20260301, have one width, and so the same order as text.
        return "order" if is_ordered and are(r"-?\d{1,5}(\.\d+)?") else "text"

    def _calculated(self, node: Node, parent: Node) -> Use:
        if any(isinstance(each, exp.Interval) for each in _others(node)):
            return "time"
        outer = self.of(parent)
        if isinstance(parent, exp.Mod | exp.IntDiv):
            return "whole" if outer == "whole" else "exact"
        return outer if outer in ("exact", "whole") and not isinstance(parent, exp.Div) else "number"

    def _chosen(self, node: Node, parent: Node) -> Use:
        is_branch = isinstance(parent, exp.If) and parent.arg_key == "ifs"
        outer = self.of(parent.parent if is_branch and parent.parent else parent)
        use = next(filter(None, map(self._kind, _others(node))), None)
        if use == "number" and outer in ("text", "raw", "any"):
            return "any"  # such as coalesce(sku, 0), in which 007 may have to stay 007
        if use:
            return outer if use == "number" and outer in ("exact", "whole") else use
        if isinstance(parent, _EXTREMES) and outer in ("text", "raw", "any", "presence"):
            return "order"
        return "text" if outer == "raw" and not isinstance(parent, exp.Alias | exp.Paren) else outer

    def _passed(self, node: Node, function: Node) -> Use:
        name, is_first = self._name(function), node.arg_key == "this"
        if name in _TIME_PARSERS:
            # Asked of the SQL, as sqlglot fills in a pattern where there is none.
            end = node.this.meta.get("end") if isinstance(node, exp.Column) else None
            is_only_argument = end and self._query[end + 1 :].lstrip().startswith(")")
            time: Use = "day" if name == "to_date" else "time"
            return time if is_only_argument else "text"
        if isinstance(function, exp.TsOrDsToDate | exp.TimeStrToTime) and "start" not in function.meta:
            return "day"  # sqlglot's own wrapper around an argument that must be a time
        if name in _DATE_SHIFTS and is_first:
            return "day"
        if isinstance(function, exp.ArgMin | exp.ArgMax):
            return self.of(function) if is_first else "order"
        return _USE_IN.get(name, "any")

    def _name(self, function: Node) -> str:
        if "start" in function.meta:
            return self._query[function.meta["start"] : function.meta["end"] + 1].lower()
        return function.sql_name().lower() if isinstance(function, exp.Func) else ""

    def _kind(self, node: Node) -> Use | None:
        """What a part of the expression plainly gives."""
        if isinstance(node, exp.Literal):
            return "text" if node.is_string else "number"
        if isinstance(node, exp.Cast):
            return _use_of_type(node.to)
        if isinstance(node, exp.Boolean | exp.Predicate | exp.Connector | exp.Not):
            return "truth"
        if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp | exp.Interval):
            return "day"
        if isinstance(node, exp.VarMap):
            return self._kind(node.args["keys"])
        if isinstance(node, (exp.Paren, exp.Array, *_ARITHMETIC)):
            kinds = set(map(self._kind, node.iter_expressions()))
            return next((kind for kind in ("day", "number", "text", "truth") if kind in kinds), None)
        return "text" if isinstance(node, exp.DPipe) else _RESULT_OF.get(self._name(node))


def _use_of_type(kind: exp.DataType) -> Use:
    if kind.is_type(*exp.DataType.NUMERIC_TYPES):
        return "number"
    if kind.is_type(*exp.DataType.TEMPORAL_TYPES):
        return "day"
    return "truth" if kind.is_type("boolean") else "text"


def _case_of(node: Node) -> exp.Case | None:
    parent = node.parent
    owner = parent.parent if isinstance(parent, exp.If) and parent.arg_key == "ifs" else parent
    return owner if isinstance(owner, exp.Case) else None


def _is_condition(node: Node) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"


def _is_compared(node: Node) -> bool:
    case = _case_of(node)
    return isinstance(node.parent, (*_ORDERS, *_EQUALS, *_LOOKUPS)) or bool(case and case.this and _is_condition(node))


def _others(node: Node) -> list[Node]:
    """The parts that stand beside this one in the same role."""
    if case := _case_of(node):
        parts = [part for holder in (case, *case.args["ifs"]) for part in holder.iter_expressions()]
    else:
        parts = list(node.parent.iter_expressions()) if node.parent else []
    alike = [part for part in parts if part.arg_key != "ifs" and _is_condition(part) == _is_condition(node)]
    return [part for part in alike if part is not node]
