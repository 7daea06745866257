"""Why a row can be bad, and how to mend it."""

import re

from recmetrics_spark.inputs.times import UNCLEAR_ZONE, compact_format

# For each check in `diagnostics`: the cause in words, and its fix.
CAUSES = {
    "malformed_line": ("cannot be parsed", "Check `options` such as `sep` and `quote`, and unquoted commas."),
    "blank_id": ("is null or blank", "Leave such rows out with `filter`, or pick another column with `columns`."),
    "rounded_id": ("is a float too large to hold an id exactly", "Export ids as text or integers."),
    "bad_number": ("is missing or not a number", "Leave such rows out with `filter`."),
    "bad_position": ("is not a whole number from `first_position` on", "If it only orders items, call it `rank`."),
    "early_position": ("starts one below `first_position`", "Set `first_position` to the number of the top slot."),
    "infinite_grade": ("is infinite", "Cap it in `relevance`, such as least(grade, 4)."),
    "bad_time": (
        "is not a timestamp, ISO time or epoch seconds",
        "For other spellings, such as day-first dates, set `time_format: dd/MM/yyyy HH:mm` on the source.",
    ),
    "epoch_unit": ("is too large for epoch seconds", "For milliseconds, set `epoch_unit: ms` on the source."),
    "bad_embedding": ("is not an array of finite numbers", "Mend it, or set it to null."),
    "bad_propensity": (
        "is not a chance above 0 and up to 1",
        "Give one for each shown item; beside `items`, an array as long, or one number for all.",
    ),
    "bad_target_propensity": ("is not a chance from 0 to 1", "Give one for each item of the shadow."),
    "no_propensity": ("is no column of a served model's rows", "Add it, or use reward(estimator=position)."),
    "served_twice": (
        "has lists of several models of `served_by`",
        "Set `unit` to the columns that identify a list, or take the shadow out of `served_by`.",
    ),
    "merged_lists": (
        "does not tell lists apart: one unit has several lists of one model",
        "Set `unit` to the columns that identify a list, such as [user_id, request_id].",
    ),
}

_MISSING = r"|null|none|nan|nat|na|n/a"
_LEAVE_OUT = "Leave such rows out with `filter: THE_COLUMN is not null`."
_COMMAS = 'For decimal commas, set `decimal: ","` on the source.'
_THOUSANDS = "For commas between thousands, remove them in `select`: replace(THE_COLUMN, ',', '')."
# A check's examples choose among these fixes: the first whose pattern one of them fits.
_FIXES = {
    "bad_number": {
        r"[-+]?[1-9]\d{0,2},\d{3}": f"{_COMMAS} {_THOUSANDS}",
        r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?": _THOUSANDS,
        r"[-+]?([\d. ]*,\d+(e[-+]?\d+)?|[1-9]\d{0,2}([. ]\d{3})+)": _COMMAS,
        r"[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[%$€£¥]": "Remove the sign in `select`, with replace().",
        _MISSING: _LEAVE_OUT,
    },
    "bad_time": {
        r"\d{12,16}(\.0)?": "Set `epoch_unit` on the source: ms for 13 digits, us for 16.",
        r"[\d.]+": "As an epoch time it falls in 1970. Check `epoch_unit`, or set `time_format` on the source.",
        _MISSING: f"A time that does not fit the source's `time_format` is null too. {_LEAVE_OUT}",
    },
    "epoch_unit": {r"\d{15,}(\.0)?|[\d.]+e1[4-6]": "For microseconds, set `epoch_unit: us` on the source."},
    "bad_embedding": {
        r".*\.\.\..*": "NumPy cut it short. Write it with .tolist().",
        r"[-+.\de]+[,; ][-+.\de,; ]+": "Name what joins its numbers with `list_separator` on the source.",
    },
}


def advice(check: str, examples: list[str]) -> str:
    """The fix for a check that fits the values at fault."""
    texts = [str(example).strip() for example in examples]
    for text in texts if check in ("bad_time", "epoch_unit") else []:
        if pattern := compact_format(text):
            return f"For a date in digits, set `time_format: {pattern}` on the source."
        if zone := re.search(UNCLEAR_ZONE, text):
            return (
                f"The name {zone[0]} does not say which zone is meant. Put its offset in its place with `select`, "
                f"as in replace(THE_COLUMN, '{zone[0]}', '+01:00')."
            )
    for fits, fix in _FIXES.get(check, {}).items():
        if any(re.fullmatch(fits, text, re.IGNORECASE | re.DOTALL) for text in texts):
            return fix
    return CAUSES[check][1]
