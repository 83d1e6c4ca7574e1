"""Time search on a large registry grown from real skills, beside the baseline."""

import os
import random
import re
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean, median, quantiles
from unittest import mock

from benchmarks.common.options import positive
from benchmarks.common.report import megabytes, met_or_missed, paragraph, progress, table
from benchmarks.search import datasets
from benchmarks.search.baseline import Baseline
from benchmarks.search.datasets import Labelled, Skill
from benchmarks.search.engine import MODES, Engine
from skillsync.registry import config
from skillsync.registry.search import relevance
from skillsync.registry.search.searcher import Query, Searcher
from skillsync.skill import names

TARGETS = {"A rare keyword": 1, "Five words": 10, "A pasted task": 100}


def main() -> int:
    parser = datasets.parser(__doc__)
    parser.add_argument("--skills", type=positive, default=10_000, help="(default: %(default)s)")
    options = parser.parse_args()
    real = datasets.real_skills(options.data)
    if not real:
        parser.error(f"{options.data} has no skills in skill-repos/*.tar.gz")
    progress("Building the registry")
    needles = datasets.labelled_skills(options.data, "skillsbench")
    tasks = datasets.labelled_queries(options.data, "skillsbench")
    skills = datasets.grown(real, options.skills) + needles
    paragraph(
        f"{options.skills:,} skills grown from {len(real)}, and {len(needles)} labelled ones: "
        f"{megabytes(sum(len(skill.body) for skill in skills))} MB of text; "
        f"SQLite {sqlite3.sqlite_version}. Each query is asked once. Times are milliseconds."
    )
    with datasets.registry_of(skills) as registry, closing(Searcher(registry)) as searcher:
        build = _milliseconds(searcher.update)
        size = megabytes(searcher.path.stat().st_size)
        queries = _queries(real, options.skills)
        _compare(searcher, Baseline(skills), queries, tasks)
        engine = Engine(searcher)
        progress("Encoding the skills")
        encoding = _milliseconds(engine.encode_skills)
        _with_meaning(engine, queries["Five words"], tasks)
        _whole_command(registry.source.location, queries["Five words"][:15])
        datasets.commit(Path(registry.source.location), [skills[0]._replace(body="quokka")])
        registry.refresh()
        update, encoding_one = _milliseconds(searcher.update), _milliseconds(engine.encode_skills)
        by_words, with_meaning = (
            [hit.revision.name for hit in engine.search("quokka", mode)] for mode in MODES.values()
        )
        if not by_words == with_meaning[:1] == [skills[0].name]:
            sys.exit("The changed skill was not found.")
        with closing(Searcher(registry)) as another:
            opening = _milliseconds(another.update)
        vectors = megabytes(engine.vectors.path.stat().st_size)
    paragraph(
        f"First build {build / 1000:.1f} s, {size} MB. One changed skill {update:.0f} ms "
        f"({update / build:.3f} of a build). Opening a built index {opening:.0f} ms."
    )
    paragraph(
        f"First encoding {encoding / 1000:.0f} s, {vectors} MB. "
        f"One changed skill {encoding_one:.0f} ms."
    )
    return 0


def _queries(real: list[Skill], count: int) -> dict[str, list[str]]:
    rng = random.Random(2)
    descriptions = [words for one in real if len(words := re.findall(r"\w+", one.description)) > 5]
    runs = [(words, rng.randrange(len(words) - 4)) for words in rng.choices(descriptions, k=100)]
    return {
        "A rare keyword": [datasets.rare_word(rng.randrange(count)) for _ in range(100)],
        "Five words": [" ".join(words[start : start + 5]) for words, start in runs],
    }


def _compare(
    searcher: Searcher, baseline: Baseline, queries: dict[str, list[str]], tasks: list[Labelled]
) -> None:
    unused = searcher.registry.scores()

    def search(text: str) -> list[str]:
        hits = searcher.search(Query(text), unused)
        return [hit.revision.name for hit in hits] or sys.exit(f"Nothing was found for {text!r}.")

    def first_hits(ask: Callable[[str], list[str]]) -> str:
        right = (names.normalize(ask(task.query)[0]) in task.relevant for task in tasks)
        return f"{mean(right):.2f}"

    rows = []
    for kind, texts in (queries | {"A pasted task": [task.query for task in tasks]}).items():
        progress(kind)
        ours, theirs = [], []
        for text in texts:
            ours.append(_milliseconds(search, text))
            theirs.append(_milliseconds(baseline.search, text))
        figures = median(ours), quantiles(ours, n=20)[-1], median(theirs)
        target = f"under {TARGETS[kind]}: {met_or_missed(median(ours) < TARGETS[kind])}"
        ratio = f"{median(ours) / median(theirs):.2f}"
        rows.append([kind, *(f"{figure:.2f}" for figure in figures), ratio, target])
    table(("Query", "Median", "95th percentile", "Baseline", "Ratio", "Target"), rows)
    with mock.patch.multiple(relevance, _SCORED_AT_LEAST=10**9, _SCORED_AT_MOST=10**9):
        unbounded = first_hits(search)
    paragraph(
        f"Hit@1 of the pasted tasks: {first_hits(search)}; with no budget {unbounded}; "
        f"the baseline {first_hits(baseline.search)}."
    )


def _with_meaning(engine: Engine, texts: list[str], tasks: list[Labelled]) -> None:
    """Time a warm search beside one by words. Each has a searcher that has seen no query."""
    engine.searcher.close()
    with closing(Searcher(engine.registry)) as other:
        by_words, encoder, times = Engine(other), engine.vectors.encoder, []
        for one in (by_words, engine):
            one.search("warm", one is engine)
        for text in texts:
            words = _milliseconds(by_words.search, text, False)
            encoding = _milliseconds(encoder.encode, [(text, 1)])
            times.append((words, encoding, _milliseconds(engine.search, text, True)))
    words, encoding, both = map(median, zip(*times, strict=True))
    most = 3 * words + encoding
    firsts = [engine.search(task.query, True)[0].revision.name for task in tasks]
    right = mean(name in task.relevant for name, task in zip(firsts, tasks, strict=True))
    paragraph(
        f"Five words with meaning: {both:.1f}, of which {encoding:.1f} encode the query. By words "
        f"{words:.1f}, so the target is {most:.1f}: {met_or_missed(both <= most)}. "
        f"Hit@1 of the pasted tasks with meaning: {right:.2f}."
    )


def _whole_command(registry: str, texts: list[str]) -> None:
    """Time `skillsync search` from its start to its exit, with everything cached."""

    def search(text: str, **variables: str) -> None:
        command = [sys.executable, "-m", "skillsync", "search", text, "--from", registry]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
        if b"words alone" in done.stderr:
            sys.exit(done.stderr.decode())

    by_words = partial(search, **{config.MODEL_VARIABLE: "none"})
    times = [(_milliseconds(by_words, text), _milliseconds(search, text)) for text in texts]
    words, both = map(median, zip(*times, strict=True))
    paragraph(
        f"The whole command: {both:.0f} with meaning, {words:.0f} by words ({both / words:.2f}). "
        f"Under 1,000: {met_or_missed(both < 1000)}."
    )


def _milliseconds(action: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    action(*args)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    sys.exit(main())
