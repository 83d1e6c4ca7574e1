"""Score search on labelled queries, beside the baseline. Exits with 1 if it misses a target."""

import sys
from statistics import mean

from benchmarks.common.report import met_or_missed, progress, table
from benchmarks.search import datasets
from benchmarks.search.baseline import Baseline
from benchmarks.search.datasets import Labelled
from benchmarks.search.engine import MODES, engine_for
from skillsync.skill import names

Measures = tuple[float, float]
"""Hit@1 and Recall@5."""


def main() -> int:
    options = datasets.parser(__doc__, halves=True).parse_args()
    rows, passed = [], True
    for name, skills, every in datasets.labelled_sets(options.data):
        progress(name)
        queries, baseline = datasets.half(every, options.half), Baseline(skills)
        theirs = _measures(queries, [baseline.search(one.query) for one in queries])
        with engine_for(skills) as engine:
            words, both = (
                _measures(queries, [_names(engine.search(one.query, mode)) for one in queries])
                for mode in MODES.values()
            )
        target = _target(name, theirs, words)
        met = _reaches(words, theirs) and _reaches(both, target)
        passed &= met
        figures = (f"{hit:.3f} / {recall:.3f}" for hit, recall in (theirs, words, both, target))
        rows.append([name, str(len(queries)), *figures, met_or_missed(met)])
    table(("Set", "Queries", "Baseline", *MODES, "Target", "Result"), rows)
    return 0 if passed else 1


def _target(name: str, baseline: Measures, words: Measures) -> Measures:
    targets = {
        datasets.TOOLE: (0.64, 0.83),
        datasets.SKILLSBENCH: words,
        datasets.QUESTIONS: (baseline[0] + 0.06, baseline[1]),
    }
    return targets[name]


def _reaches(ours: Measures, target: Measures) -> bool:
    return ours[0] >= target[0] and ours[1] >= target[1]


def _names(hits: list) -> list[str]:
    return [hit.revision.name for hit in hits]


def _measures(queries: list[Labelled], answers: list[list[str]]) -> Measures:
    pairs = [
        (set(one.relevant), list(map(names.normalize, found)))
        for one, found in zip(queries, answers, strict=True)
    ]
    return (
        mean(bool(wanted & set(found[:1])) for wanted, found in pairs),
        mean(len(wanted & set(found[:5])) / len(wanted) for wanted, found in pairs),
    )


if __name__ == "__main__":
    sys.exit(main())
