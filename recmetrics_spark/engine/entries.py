"""A list's entries as rows, with the columns that metrics read. Spark drops those that no chosen metric does."""

from pyspark.sql import DataFrame

from recmetrics_spark.engine.columns import entry_arrays
from recmetrics_spark.engine.items import Items
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.metrics.registry import Top

_HIT = "coalesce(array_contains(relevant_slots, slot), false)"


def top_size(top: Top) -> str:
    """The number of distinct items in the top K of a judged list. Few lists have gaps, and need a count."""
    counted = f"array_size(filter(slots, slot -> {top.holds}))"
    has_no_gap = "size(slots) = array_max(slots)"
    return f"if({has_no_gap}, least(size(slots), {top.depth}), {counted}) as {top.size}"


def relevant_entries(lists: DataFrame, per_list: list[str], plan: Plan) -> DataFrame:
    """Windows give each relevant item its ideal slot and the hits so far."""
    tops = [Top(k) for k in plan.ks]
    carried = [*per_list, *(top.size for top in tops)]
    rows = lists.selectExpr("*", *map(top_size, tops)).selectExpr(
        *carried, "inline_outer(arrays_zip(grades, relevant_slots)) as (grade, slot)"
    )
    one_list = f"partition by {', '.join([*plan.layout.keys, 'model'])}"
    by_grade = f"{one_list} order by grade desc rows between unbounded preceding and current row"
    by_slot = f"{one_list} order by slot rows between unbounded preceding and current row"

    def listed_slot(top: Top) -> str:
        # A drawn list has no end of its own, so it is as long as the label asks.
        is_listed = f"if({plan.is_drawn}, {top.holds}, slot is not null)"
        return f"if({is_listed}, count_if({is_listed}) over ({by_grade}), null) as {top.listed_slot}"

    return rows.selectExpr(
        "*",
        f"count(1) over ({by_grade}) as ideal_slot",
        f"count(slot) over ({by_slot}) as hits_so_far",
        *(map(listed_slot, tops) if plan.needs("whole_list") else ()),
    )


def shown_entries(lists: DataFrame, per_list: list[str], items: Items | None, plan: Plan) -> DataFrame:
    """Beside item_id, slot, grade and hit, each need brings columns.

    Custom metrics bring the columns of the inputs that they name.

    user        seen: the item is in this user's history
    baseline    baseline_slot (null if the baseline lacks the item), baseline_length (null if it has no list)
    served_list is_shadow; of the list that the unit saw: served_slot (null if it lacks the item), slot_was_served.
                A served list may then lack its misses, which earn nothing
    attention   attention, of the slot; with the need served_list, also served_attention
    propensity  served_propensity, of that list's row for the item; target_propensity, of this list's
    popularity  share, self_information; with the need popularity_rank, that (ties share the best) and history_items
    categories  categories and embedding (of unit length), both null outside the catalog
    taste       has_taste: the user has a catalog item in history; familiar: this hit has a liked category
    """
    if plan.needs("baseline"):
        is_baseline = plan.is_among([name for name in plan.models if name == plan.options.baseline])
        lists = _beside(lists, "baseline", is_baseline, plan)
    if plan.needs("served_list"):
        lists = _beside(lists, "saw", plan.is_among(plan.served_models), plan)
    rows = lists.selectExpr("*", "posexplode_outer(slots) as (place, slot)")
    rows = rows.where(f"{_is_read(plan)} or coalesce(place, 0) = 0")  # one entry stays, so that the list does
    rows = rows.selectExpr("*", "items[place] as item_id")  # after the filter, as text is slow to fetch
    facts = [f"{_HIT} as hit", f"if({_HIT}, grades[int(array_position(relevant_slots, slot)) - 1], 0d) as grade"]
    if plan.needs("baseline"):
        facts += [f"{_same_item('baseline', 'slots')} as baseline_slot", "baseline_length"]
    details = "get(details, place)"
    if plan.needs("served_list"):
        is_served = plan.is_among(plan.served_models)
        facts += [
            f"not {is_served} as is_shadow",
            f"if({is_served}, slot, {_same_item('saw', 'slots')}) as served_slot",
        ]
        facts += ["array_contains(saw_slots, slot) as slot_was_served"]
    if plan.needs("propensity"):
        facts += [f"{_same_item('saw', 'details')}.propensity as served_propensity"]
        facts += [f"nanvl({details}.target_propensity, null) as target_propensity"]
    facts += [f"{details}.{name} as {name}" for name in plan.named("recommendations")]
    for name in plan.named("interactions"):
        added = f"if(event.item_id = item_id and event.{name} is not null, coalesce(total, 0d) + event.{name}, total)"
        facts.append(f"aggregate(own_events, double(null), (total, event) -> {added}) as {name}")
    if plan.knows_users:
        facts.append("coalesce(array_contains(seen, item_id), false) as seen")
    if plan.needs("taste"):
        facts += ["liked is not null as has_taste", f"if({_HIT}, liked, null) as liked"]
    rows = rows.selectExpr(*per_list, "item_id", "slot", *facts)
    if plan.needs("attention"):  # as columns, since a power is slow and several sums read it
        whose = ["", "served_"] if plan.needs("served_list") else [""]
        attention = plan.options.attention_by_slot
        rows = rows.selectExpr("*", *(f"{attention.at(f'{each}slot')} as {each}attention" for each in whose))
    if not items:
        return rows
    looked_up, derived = list(items.features), []
    if plan.needs("popularity"):
        looked_up.append("users")
        derived += items.popularity
    if plan.needs("taste"):
        derived.append("coalesce(arrays_overlap(categories, liked), false) as familiar")
    rows = items.look_up(rows, *looked_up).selectExpr("*", *derived) if looked_up else rows
    return items.with_popularity_rank(rows) if plan.needs("popularity_rank") else rows


def _is_read(plan: Plan) -> str:
    """SQL that is false for the entries that no label over shown items reads."""
    labels, tests = plan.labels_over("shown"), ["true"]
    if all(label.k for label in labels):  # labels of other kinds may have kept more of each list
        tests.append(f"slot <= {max(label.k or 0 for label in labels)}")
    if all("served_list" in label.needs for label in labels):
        tests.append(f"(not {plan.is_among(plan.served_models)} or {_HIT})")
    return " and ".join(tests)


def _beside(lists: DataFrame, name: str, condition: str, plan: Plan) -> DataFrame:
    """Adds, with `name` before each column, the one list of the same unit that meets the condition.

    As one struct, its nested fields would trip the optimiser of Spark 3.5.0.
    """
    unit = f"over (partition by {', '.join(plan.layout.keys)})"
    columns = (*entry_arrays(plan), "slots", "length")
    return lists.selectExpr(
        "*", *(f"first(if(served and {condition}, {c}, null), true) {unit} as {name}_{c}" for c in columns)
    )


def _same_item(other: str, array: str) -> str:
    return f"get({other}_{array}, int(array_position({other}_items, item_id)) - 1)"
