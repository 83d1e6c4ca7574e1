"""Score search on two labelled sets, beside the baseline. Exits with 1 if it is behind."""

import sys
from contextlib import closing
from statistics import mean

from benchmarks.common.report import met_or_missed, table
from benchmarks.search import datasets
from benchmarks.search.baseline import Baseline
from benchmarks.search.datasets import Labelled
from skillsync.registry.search.searcher import Query, Searcher
from skillsync.skill import names


def main() -> int:
    data = datasets.parser(__doc__).parse_args().data
    rows, passed = [], True
    for name in datasets.SETS:
        skills = datasets.labelled_skills(data, name)
        queries = datasets.labelled_queries(data, name)
        baseline = Baseline(skills)
        theirs = _measures(queries, [baseline.search(one.query) for one in queries])
        with datasets.registry_of(skills) as registry, closing(Searcher(registry)) as searcher:
            unused = registry.scores()
            found = [searcher.search(Query(one.query), unused) for one in queries]
        ours = _measures(queries, [[hit.revision.name for hit in hits] for hits in found])
        for measure, value in ours.items():
            met = value >= theirs[measure]
            passed &= met
            rows.append(
                [name, measure, f"{value:.3f}", f"{theirs[measure]:.3f}", met_or_missed(met)]
            )
    table(("Set", "Measure", "skillsync", "Baseline", "Result"), rows)
    return 0 if passed else 1


def _measures(queries: list[Labelled], answers: list[list[str]]) -> dict[str, float]:
    pairs = [
        (set(map(names.normalize, one.relevant)), list(map(names.normalize, found)))
        for one, found in zip(queries, answers, strict=True)
    ]
    return {
        "Hit@1": mean(bool(wanted & set(found[:1])) for wanted, found in pairs),
        "Recall@5": mean(len(wanted & set(found[:5])) / len(wanted) for wanted, found in pairs),
    }


if __name__ == "__main__":
    sys.exit(main())
