"""Time search in process on a large registry grown from real skills, beside the baseline."""

import random
import re
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import mean, median, quantiles
from unittest import mock

from benchmarks import search_data
from benchmarks.options import positive
from benchmarks.report import megabytes, paragraph, progress, table, verdict
from benchmarks.search_baseline import Baseline
from benchmarks.search_data import Skill
from skillsync.registry.outcomes import scores
from skillsync.registry.search import relevance
from skillsync.registry.search.query import Query
from skillsync.registry.search.searcher import Searcher

TARGETS = {"A rare keyword": 1, "Five words": 10, "A pasted task": 100}


def main() -> int:
    parser = search_data.parser(__doc__)
    parser.add_argument("--skills", type=positive, default=10_000, help="(default: %(default)s)")
    options = parser.parse_args()
    real = search_data.real_skills(options.data)
    if not real:
        parser.error(f"{options.data} has no skills in skill-repos/*.tar.gz")
    progress("Building the registry")
    skills = search_data.grown(real, options.skills)
    paragraph(
        f"{len(skills):,} skills grown from {len(real)}, with "
        f"{megabytes(sum(len(skill.body) for skill in skills))} MB of text; "
        f"SQLite {sqlite3.sqlite_version}. Each query is asked once. Times are milliseconds."
    )
    with search_data.registry_of(skills) as registry, closing(Searcher(registry)) as searcher:
        build = _milliseconds(searcher.update)
        size = megabytes(searcher.path.stat().st_size)
        _compare(searcher, Baseline(skills), _queries(options.data, real, len(skills)))
        search_data.commit(Path(registry.source.location), [skills[0]._replace(body="quokka")])
        registry.refresh()
        update = _milliseconds(searcher.update)
        hits = searcher.search(Query("quokka"), scores.of(registry, ask=False))
        if [hit.revision.name for hit in hits] != [skills[0].name]:
            sys.exit("The changed skill was not found.")
        with closing(Searcher(registry)) as another:
            opening = _milliseconds(another.update)
    paragraph(
        f"First build {build / 1000:.1f} s, {size} MB. One changed skill {update:.0f} ms "
        f"({update / build:.3f} of a build). Opening a built index {opening:.0f} ms."
    )
    return 0


def _queries(data: Path, real: list[Skill], count: int) -> dict[str, list[str]]:
    chance = random.Random(2)
    descriptions = [words for one in real if len(words := re.findall(r"\w+", one.description)) > 5]
    runs = [
        (words, chance.randrange(len(words) - 4)) for words in chance.choices(descriptions, k=100)
    ]
    return {
        "A rare keyword": [search_data.rare_word(chance.randrange(count)) for _ in range(100)],
        "Five words": [" ".join(words[start : start + 5]) for words, start in runs],
        "A pasted task": [one.query for one in search_data.labelled_queries(data, "skillsbench")],
    }


def _compare(searcher: Searcher, baseline: Baseline, queries: dict[str, list[str]]) -> None:
    unused = scores.of(searcher.registry, ask=False)

    def search(text: str) -> list[str]:
        hits = searcher.search(Query(text), unused)
        return [hit.revision.name for hit in hits] or sys.exit(f"Nothing was found for {text!r}.")

    rows = []
    for kind, texts in queries.items():
        progress(kind)
        ours, theirs = [], []
        for text in texts:
            ours.append(_milliseconds(search, text))
            theirs.append(_milliseconds(baseline.search, text))
        first = [search(text)[0] for text in texts]
        with mock.patch.multiple(relevance, _SCORED_AT_LEAST=10**9, _SCORED_AT_MOST=10**9):
            same = mean(name == search(text)[0] for name, text in zip(first, texts, strict=True))
        slow = quantiles(ours, n=20)[-1]
        rows.append(
            [
                *(kind, f"{median(ours):.2f}", f"{slow:.2f}", f"{median(theirs):.2f}"),
                *(f"{median(ours) / median(theirs):.2f}", f"{same:.0%}"),
                f"under {TARGETS[kind]}: {verdict(median(ours) < TARGETS[kind])}",
            ]
        )
    header = ("Query", "Median", "95th percentile", "Baseline", "Ratio")
    table((*header, "Same first hit as with no budget", "Target"), rows)


def _milliseconds(action: Callable[..., object], *args: str) -> float:
    start = time.perf_counter()
    action(*args)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    sys.exit(main())
