"""What a check can find: a count for `diagnostics`, a warning, or a reason to stop."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

from recmetrics_spark.errors import UserError
from recmetrics_spark.tables import Row


@dataclass(frozen=True)
class Count:
    input: str
    model: str | None
    check: str
    count: int
    total: int

    @property
    def share(self) -> float:
        return self.count / self.total if self.total else 0.0

    def __str__(self) -> str:
        return share_of(self.count, self.total)


@dataclass(frozen=True)
class Caution:
    text: str


Finding = Count | Caution | UserError
Findings = Iterator[Finding]


def share_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({100 * count / max(total, 1):.3g}%)"


def refusals(findings: Iterable[Finding]) -> list[UserError]:
    return list({str(each): each for each in findings if isinstance(each, UserError)}.values())


def stop_if_refused(findings: Iterable[Finding]) -> None:
    """One error names all the reasons."""
    problems = refusals(findings)
    if problems[1:]:
        raise type(problems[0])("\n  ".join([f"{len(problems)} problems:", *map(str, problems)]))
    if problems:
        raise problems[0]


def warnings(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(each.text for each in findings if isinstance(each, Caution)))


def diagnostics(findings: Iterable[Finding]) -> list[Row]:
    """The counts of one check add up, under the first one's total."""
    rows: dict[tuple[str, str, str], Row] = {}
    for each in findings:
        if isinstance(each, Count):
            row = rows.setdefault((each.input, each.model or "", each.check), asdict(each) | {"count": 0})
            row["count"] += each.count
    return [rows[key] for key in sorted(rows)]
