"""The summary of one eval, which holds figures and no prompt, answer or transcript."""

import json
from typing import Any, Literal, NamedTuple, cast, get_args

from skillsync.skill import names, pin
from skillsync.support import clock, folders, formats, ref_names
from skillsync.support.formats import Table
from skillsync.support.person import Person

FILE = "eval.json"
MAX_BYTES = 8 << 10
_LONGEST_TEXT = 300
_MOST = 10**9

Verdict = Literal["better", "no difference", "worse", "unknown"]


class PassRate(NamedTuple):
    """The share of checks that one side passed, with its 95% interval."""

    rate: float
    low: float
    high: float


class EvalResult(NamedTuple):
    name: str
    tree: str
    """The candidate's tree id."""
    baseline_tree: str | None
    """None if the baseline was no skill."""
    agent: str
    model: str | None
    judge: str | None
    run_by: str
    """`Name <email>`, or "" until it is known who shares it."""
    date: str
    verdict: Verdict
    too_few_cases: bool
    candidate: PassRate | None
    """None if no check was decided."""
    baseline: PassRate | None
    cases: int
    runs: int
    """How many times each case was run on each side."""
    errors: int
    """How many runs ended in an error."""
    unchecked: int
    """How many checks could not be decided, for want of a judge."""
    unreadable: int
    """How many cases could not be read."""
    precision: float | None
    """Of the candidate's loads, if the eval tested them."""
    recall: float | None

    @property
    def setup(self) -> str:
        """A key for the baseline, agent, model and judge. A repeat has the same one."""
        return folders.key(self.baseline_tree, self.agent, self.model, self.judge)

    @property
    def ref(self) -> str:
        runner = ref_names.from_email(Person.email_of(self.run_by))
        return f"{ref_names.EVAL_REFS}{self.name}/{self.tree}/{runner}/{self.setup}"

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "candidate": _side_as_json(self.candidate),
            "baseline": _side_as_json(self.baseline),
        }

    def render(self) -> str:
        stored = {"format": formats.FORMAT, **self.as_json()}
        return json.dumps(stored, indent=2, ensure_ascii=False) + "\n"

    def checked(self) -> "EvalResult":
        """Return this result as it would be read back, or raise if it could not be."""
        return from_table(Table(self.as_json(), f"the eval of {self.name}", ""))


def from_table(table: Table) -> EvalResult:
    """Read a result that anyone may have written. Its texts come out short and printable."""
    name, verdict = table.need("name", str), table.need("verdict", str)
    seconds = clock.parse_time(table.need("date", str))
    if not names.is_valid(name):
        raise table.wrong("name", "is not a skill's name")
    if verdict not in get_args(Verdict):
        raise table.wrong("verdict", "is not a verdict")
    if seconds is None:
        raise table.wrong("date", "is not a time")
    return EvalResult(
        name=name,
        tree=_tree(table, "tree") or table.need("tree", str),
        baseline_tree=_tree(table, "baseline_tree"),
        agent=_plain(table.need("agent", str)),
        model=_plain(table.get("model", str) or "") or None,
        judge=_plain(table.get("judge", str) or "") or None,
        run_by=_plain(table.need("run_by", str)),
        date=clock.format_time(seconds),
        verdict=cast(Verdict, verdict),
        too_few_cases=table.need("too_few_cases", bool),
        candidate=_side(table.table("candidate")),
        baseline=_side(table.table("baseline")),
        cases=_count(table, "cases"),
        runs=_count(table, "runs"),
        errors=_count(table, "errors"),
        unchecked=_count(table, "unchecked"),
        unreadable=_count(table, "unreadable"),
        precision=None if table.data.get("precision") is None else _share(table, "precision"),
        recall=None if table.data.get("recall") is None else _share(table, "recall"),
    )


def _side_as_json(side: PassRate | None) -> dict[str, float] | None:
    return side and {"pass_rate": side.rate, "low": side.low, "high": side.high}


def _side(table: Table) -> PassRate | None:
    if not table.data:
        return None
    return PassRate(_share(table, "pass_rate"), _share(table, "low"), _share(table, "high"))


def _share(table: Table, key: str) -> float:
    value: Any = table.data.get(key)
    # Rounding forgives the last digit of an interval's arithmetic. NaN fails the comparison.
    if type(value) not in (int, float) or not 0 <= round(value, 9) <= 1:
        raise table.wrong(key, "must be a number from 0 to 1")
    return min(max(0.0, float(value)), 1.0)


def _count(table: Table, key: str) -> int:
    if not 0 <= (value := table.need(key, int)) <= _MOST:
        raise table.wrong(key, f"must be from 0 to {_MOST:,}")
    return value


def _tree(table: Table, key: str) -> str | None:
    value = table.get(key, str)
    if value is not None and not pin.is_tree_id(value):
        raise table.wrong(key, "must be the id of a tree")
    return value


def _plain(text: str) -> str:
    return "".join(one if one.isprintable() else "\ufffd" for one in text[:_LONGEST_TEXT])
