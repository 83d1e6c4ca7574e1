"""Count how often a new skill is said to repeat another, and list the real skills that would be."""

import sys
from statistics import mean

from benchmarks.common.report import paragraph, table
from benchmarks.search import datasets
from benchmarks.search.engine import MODES, Engine, engine_for
from skillsync.registry.revision import Revision
from skillsync.registry.search.corpus import Listed
from skillsync.registry.search.repeats import RepeatFinder, heading


def main() -> int:
    data = datasets.parser(__doc__).parse_args().data
    written = datasets.written_repeats()
    rows = []
    with engine_for(datasets.real_skills(data)) as engine:
        every = engine.searcher.listed()
        real = {
            skill.name: _named(engine, skill, {k: one for k, one in every.items() if k != key})
            for key, skill in every.items()
        }
        repeats = [
            _named(engine, Revision(one["name"], "", None, one["description"]), every)
            for one in written
        ]
    for mode in MODES:
        noticed = {name: found[mode] for name, found in real.items() if found[mode]}
        pairs = zip(written, repeats, strict=True)
        caught = mean(bool(set(one["repeats"]) & set(found[mode])) for one, found in pairs)
        rows.append([mode, f"{len(noticed)} ({len(noticed) / len(real):.1%})", f"{caught:.0%}"])
        paragraph(f"{mode}:")
        paragraph("\n".join(f"- {name}: {', '.join(others)}" for name, others in noticed.items()))
    table(("Mode", f"Notices, of {len(real)} real skills", f"Caught, of {len(written)}"), rows)
    return 0


def _named(engine: Engine, skill: Revision, existing: Listed) -> dict[str, list[str]]:
    """Return, for each mode, the skills that would be named if `skill` were published last."""
    finder = RepeatFinder(existing)
    similarities = engine.vectors.compare(heading(skill), engine.registry, existing)
    return {
        mode: finder.repeated_by(skill, similarities if meaning else None)
        for mode, meaning in MODES.items()
    }


if __name__ == "__main__":
    sys.exit(main())
