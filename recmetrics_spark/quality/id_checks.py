"""Checks of ids that are not what they seem: placeholders, lost zeros, other letter cases, and whole lists."""

from collections import Counter
from itertools import permutations

from recmetrics_spark.config.options import Options
from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.inputs.layout import USER
from recmetrics_spark.names import MISSING_WORDS
from recmetrics_spark.quality.census import Census, FollowUp
from recmetrics_spark.quality.findings import Caution, Count, Findings


def placeholders(census: Census, options: Options) -> Findings:
    rows: Counter[tuple[str, str, str]] = Counter()
    totals: Counter[tuple[str, str]] = Counter()
    for ids in (each for each in census.ids if not each.is_segment):
        rows.update({(ids.input, ids.name, value): found for value, found in ids.placeholders.items()})
        totals[ids.input, ids.name] += ids.rows
    for input_name, column, name in {(each.input, each.column, each.name) for each in census.ids}:
        rows[input_name, name, "-1"] += census.total(input_name, f"minus_one_{column}")
    for (input_name, column, value), found in sorted((+rows).items()):
        fix = f"set `anonymous: [{value!r}]`" if column == USER else "leave those rows out with `filter`"
        if input_name == "interactions" and column not in (USER, "item_id") and value.lower() in MISSING_WORDS:
            if options.attribution_window:
                continue
            fix = "set `attribution_window`, and those events go by their time"
        if column == USER and value in options.anonymous:
            continue
        total = totals[input_name, column] if totals[input_name, column] >= found else census.rows(input_name)
        count = Count(input_name, None, "placeholder_ids", found, total)
        yield count
        taken_for = "a real item" if column == "item_id" else "one busy user" if column == USER else "one unit"
        yield Caution(
            f"{input_name}: `{column}` is {value!r} in {count} rows, which is taken for {taken_for}. "
            f"If it stands for none, {fix}."
        )


def lost_zeros(follow_up: FollowUp) -> Findings:
    for row in follow_up.lost_zeros:
        yield Caution(
            f"`{row['name']}` has leading zeros in {row['padded_input']} but not in {row['bare_input']}, so "
            f"{quoted([row['padded']])} does not match {quoted([row['bare']])}. "
            "Write both as text, or pad one in `select`, with lpad()."
        )


def other_cases(follow_up: FollowUp) -> Findings:
    for row in follow_up.other_cases:
        if row["spellings"] and not row["case_matters"]:
            name = row["name"]
            in_lists = " For `items`, use lower(items) on text, or transform(items, id -> lower(id))." * (
                name == "item_id"
            )
            yield InputError(
                f"`{name}` is spelt in two letter cases, such as {quoted(row['spellings'][:2])}, which would not "
                f'match. Add `select: ["*", "lower({name}) as {name}"]` to each source that has it.{in_lists} '
                "If they are different ids, use hex() in place of lower()."
            )


def accents_apart(census: Census) -> Findings:
    for ours, theirs in permutations((each for each in census.ids if not each.is_segment), 2):
        only_apart, only_whole = ours.accents_apart and not ours.accented, theirs.accented and not theirs.accents_apart
        if ours.column == theirs.column and only_apart and only_whole:
            yield InputError(
                f"`{ours.name}` has accents apart from their letters (Unicode's NFD) in {ours.input} but not in "
                f"{theirs.input}, so those ids would not match. Save it as NFC, as with `str.normalize` in pandas."
            )
            return


def joined_lists(follow_up: FollowUp) -> Findings:
    """The other inputs tell a list from a title."""
    for name, entries in follow_up.joined_entries.items():
        if any(row["whole"] for row in entries):
            continue
        examples = sorted(row["entry"] for row in entries)[:3]
        are_numbers = all(not example.strip("0123456789 ,;") for example in examples)
        problem = f"{name}: `items` holds {quoted(examples)}"
        fix = 'Name what joins them on the source, as in `list_separator: " "`.'
        if are_numbers or any(row["piece"] for row in entries):
            yield InputError(f"{problem}, each of which would count as one unknown item. {fix}")
        else:
            yield Caution(f"{problem}, each of which counts as one item. If they are lists: {fix}")
