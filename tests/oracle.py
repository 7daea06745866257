"""Every metric as plain loops, straight from its definition. It shares no code with the package."""

import math
import re
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations
from statistics import fmean

ACCURACY = ("precision", "recall", "weighted_recall", "hit_rate", "mrr", "map", "cg", "dcg", "ndcg")
ACCURACY += ("f1", "r_precision", "rbp", "auc", "judged")
BASELINE = "a"
MODEL_LEVEL = ("coverage", "gini", "personalization")


def parse(label):
    name, parameters, k = re.fullmatch(r"(\w+)(?:\((.*)\))?(?:@(\d+))?", label).groups()
    return name, dict(pair.split("=") for pair in (parameters or "").split(",") if pair), int(k) if k else None


def slotted(rows, order):
    """[(slot, item)] from one list's rows."""
    distinct = {(row[order], str(row["item_id"])) for row in rows}
    if order == "position":
        return sorted(distinct)
    by_item = sorted(distinct, key=lambda entry: entry[1], reverse=True)
    ordered = sorted(by_item, key=lambda entry: -entry[0] if order == "score" else entry[0])
    return [(slot, item) for slot, (_, item) in enumerate(ordered, 1)]


def top(shown, k):
    """{item: its first slot}"""
    return {item: slot for slot, item in reversed(shown) if k is None or slot <= k}


def accuracy(label, shown, grades):
    name, options, k = parse(label)
    relevant = {item: grade for item, grade in grades.items() if grade > 0}
    hits = sorted((slot, relevant[item]) for item, slot in top(shown, k).items() if item in relevant)
    if name == "judged":
        return fmean(item in grades for item in top(shown, k)) if top(shown, k) else None
    if name == "auc":
        others = [slot for item, slot in top(shown, k).items() if item not in relevant]
        return fmean(slot < other for slot, _ in hits for other in others) if hits and others else None
    if not hits:
        return 0.0

    def gain(grade):
        return 2**grade - 1 if options.get("gain") == "exp" else grade

    def dcg(entries):
        log = math.log if options.get("base") == "e" else math.log2
        return sum(gain(grade) / log(1 + math.ceil(slot / int(options.get("grid", 1)))) for slot, grade in entries)

    candidates = [g for item, g in relevant.items() if options.get("ideal") != "listed" or item in top(shown, None)]
    reachable = len(relevant) if options.get("norm") == "relevant" else min(k or math.inf, len(relevant))
    return {
        "precision": len(hits) / (k or shown[-1][0]),
        "recall": len(hits) / (reachable if options.get("norm") == "min" else len(relevant)),
        "f1": 2 * len(hits) / ((k or shown[-1][0]) + len(relevant)),
        "r_precision": sum(slot <= len(relevant) for slot, _ in hits) / len(relevant),
        "rbp": (1 - (p := float(options.get("p", 0.8)))) * sum(p ** (slot - 1) for slot, _ in hits),
        "weighted_recall": sum(grade for _, grade in hits) / sum(relevant.values()),
        "hit_rate": 1.0,
        "mrr": 1 / hits[0][0],
        "map": sum(so_far / slot for so_far, (slot, _) in enumerate(hits, 1)) / reachable,
        "cg": sum(gain(grade) for _, grade in hits),
        "dcg": dcg(hits),
        "ndcg": dcg(hits) / dcg(enumerate(sorted(candidates, reverse=True)[:k], 1)),
    }[name]


def cosine(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


class Oracle:
    """Takes rows as dicts. The catalog has sets of `categories`, and history rows may be not `counted`."""

    def __init__(self, recommendations, interactions, history, catalog, unit, order, population):
        self.population = population
        self.user_of = {row[unit]: row["user_id"] for row in [*recommendations, *interactions]}
        rows = defaultdict(list)
        for row in recommendations:
            rows[row["model"], row[unit]].append(row)
        self.lists = defaultdict(dict)
        for (model, key), own in rows.items():
            self.lists[model][key] = slotted(own, order)
        self.grades = defaultdict(dict)
        for row in interactions:
            known, item = self.grades[row[unit]], str(row["item_id"])
            known[item] = max(known.get(item, 0), row["relevance"] or 0)
        self.seen, self.fans = defaultdict(set), defaultdict(set)
        for row in history:
            self.seen[row["user_id"]].add(str(row["item_id"]))
            if row.get("counted", True):
                self.fans[str(row["item_id"])].add(row["user_id"])
        self.users = len(set().union(*self.fans.values()))
        self.categories = {str(row["item_id"]): set(row["categories"]) for row in catalog}
        self.embeddings = {str(row["item_id"]): row["embedding"] for row in catalog if "embedding" in row}

    def per_unit(self, model, label):
        return {unit: y / x for unit, (y, x) in self._ratios(model, label).items() if x}

    def _ratios(self, model, label):
        name, options, k = parse(label)
        served = set(self.lists[model])
        truth = {unit for unit, grades in self.grades.items() if any(grades.values())}
        population = {"truth": truth, "served": served, "matched": truth & served}[self.population]
        found = {}
        for unit in population if name in (*ACCURACY, "serendipity", "served") else served:
            shown = self.lists[model].get(unit, [])
            relevant = {item for item, grade in self.grades.get(unit, {}).items() if grade > 0}
            hits = len(relevant & set(top(shown, k)))
            if name == "ctr":
                found[unit] = hits, len(top(shown, k))
            elif options.get("average") == "pooled":
                found[unit] = hits, min(len(relevant), k) if k and options.get("norm") == "min" else len(relevant)
            elif (value := self._value(label, shown, unit)) is not None:
                found[unit] = value, 1
        return found

    def overall(self, model, label, within=lambda unit: True):
        name, _, k = parse(label)
        if name not in MODEL_LEVEL:
            found = [ratio for unit, ratio in self._ratios(model, label).items() if within(unit)]
            return sum(y for y, _ in found) / sum(x for _, x in found) if any(x for _, x in found) else None
        sets = [set(top(shown, k)) for unit, shown in self.lists[model].items() if within(unit) and top(shown, k)]
        if name == "personalization":
            cosines = [len(a & b) / math.sqrt(len(a) * len(b)) for a, b in combinations(sets, 2)]
            return 1 - fmean(cosines) if cosines else None
        x = sorted(sum(item in each for each in sets) for item in self.categories)
        if name == "coverage":
            return sum(map(bool, x)) / len(x)
        return sum((2 * i - len(x) - 1) * each for i, each in enumerate(x, 1)) / (len(x) * sum(x)) if sum(x) else None

    def _value(self, label, shown, unit):
        name, options, k = parse(label)
        items, seen = list(top(shown, k)), self.seen[self.user_of[unit]]
        if name in ACCURACY:
            return accuracy(label, shown, self.grades.get(unit, {}))
        if name == "serendipity":
            return self._serendipity(items, seen, self.grades.get(unit, {}))
        if name == "served":
            return float(bool(shown))
        if name == "overlap":
            theirs = self.lists[BASELINE].get(unit)
            terms = [item in top(theirs, k) for item in items] if theirs else []
        elif name == "tail_share":
            counts = sorted((len(fans) for fans in self.fans.values() if fans), reverse=True)
            least = counts[math.ceil(Fraction(options.get("head", "0.2")) * len(counts)) - 1]
            terms = [len(self.fans[item]) < least for item in items]
        elif name == "diversity":
            terms = self._distances(items, options.get("distance", "manhattan"))
        elif name == "novelty":
            terms = [-math.log2(max(len(self.fans[item]), 1) / self.users) for item in items]
        elif name == "popularity":
            terms = [len(self.fans[item]) / self.users for item in items]
        else:
            terms = [item not in seen for item in items]
        return fmean(terms) if terms else None

    def _distances(self, items, distance):
        sets = [self.categories[item] for item in items if item in self.categories]
        if distance == "manhattan":
            return [len(a ^ b) for a, b in combinations(sets, 2)]
        if distance == "jaccard":
            return [1 - len(a & b) / len(a | b) if a | b else 0 for a, b in combinations(sets, 2)]
        names = sorted(set().union(*sets))
        vectors = [[name in each for name in names] for each in sets]
        if self.embeddings:
            vectors = [self.embeddings[item] for item in items if item in self.embeddings]
        return [1 - cosine(a, b) for a, b in combinations([each for each in vectors if each and any(each)], 2)]

    def _serendipity(self, items, seen, grades):
        if not seen & set(self.categories):
            return None
        counts = Counter(name for item in seen for name in self.categories.get(item, ()))
        mean = sum(counts.values()) / len(set().union(*self.categories.values()))
        liked = {name for name, count in counts.items() if count > mean}
        surprises = [item for item in items if grades.get(item) and not liked & self.categories.get(item, set())]
        return len(surprises) / len(items) if items else 0.0
