"""Count how often search says that nothing fits, with each query's right skills and without.

Exits with 1 if it doubts more than a tenth of the queries whose skill is there.
"""

import random
import sys
from statistics import mean

from benchmarks.common.report import met_or_missed, progress, table
from benchmarks.search import datasets
from benchmarks.search.datasets import Labelled
from benchmarks.search.engine import MODES, Engine, engine_for
from skillsync.registry.search.ranking import Hit

MOST_DOUBTED = 0.1
SMALL = 20


def main() -> int:
    options = datasets.parser(__doc__, halves=True).parse_args()
    results: dict[str, list[tuple[float | None, float]]] = {}
    for name, skills, every in datasets.labelled_sets(options.data):
        progress(name)
        queries = datasets.half(every, options.half)
        with engine_for(skills) as engine:
            results[name] = _rates(engine, queries, None)
            if name == datasets.QUESTIONS:
                results[f"{name}, among {SMALL} other skills"] = _rates(engine, queries, SMALL)
                requests = datasets.half(datasets.unrelated_requests(), options.half)
                results["Requests that no real skill serves"] = [
                    (None, mean(_says_none_fits(engine.search(text, mode)) for text in requests))
                    for mode in MODES.values()
                ]
    met = {
        name: all((doubted or 0) <= MOST_DOUBTED for doubted, _ in rates)
        for name, rates in results.items()
    }
    table(
        (
            "Set",
            *(f"{mode}: {what}" for mode in MODES for what in ("doubted", "noticed")),
            "Result",
        ),
        [
            [name, *(_percent(rate) for pair in rates for rate in pair), met_or_missed(met[name])]
            for name, rates in results.items()
        ],
    )
    return 0 if all(met.values()) else 1


def _rates(
    engine: Engine, queries: list[Labelled], others: int | None
) -> list[tuple[float | None, float]]:
    """Return, for each mode, the share of present skills doubted and of removed ones noticed.

    With `others`, the registry holds only that many skills beside the right ones.
    """
    rng, every = random.Random(1), {name for name, _ in engine.searcher.listed()}
    said: dict[bool, list[list[bool]]] = {mode: [] for mode in MODES.values()}
    for text, relevant in queries:
        rest = sorted(every.difference(relevant))
        left_out = set(rng.sample(rest, len(rest) - others)) if others else set()
        views = [engine.without(left_out), engine.without(left_out.union(relevant))]
        for mode, answers in said.items():
            answers.append([_says_none_fits(engine.search(text, mode, view)) for view in views])
    return [(mean(a for a, _ in pairs), mean(b for _, b in pairs)) for pairs in said.values()]


def _says_none_fits(hits: list[Hit]) -> bool:
    return all(hit.match == "weak" for hit in hits)


def _percent(rate: float | None) -> str:
    return "" if rate is None else f"{rate:.1%}"


if __name__ == "__main__":
    sys.exit(main())
