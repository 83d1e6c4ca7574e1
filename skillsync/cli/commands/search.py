import re
from collections import Counter
from typing import Any

import click

from skillsync.cli import figures, options, output
from skillsync.registry.search import ranking
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query
from skillsync.workspace.browse import searching
from skillsync.workspace.browse.browse import Scope

_OPTION = re.compile(r"-h|--|--[a-z][a-z-]*(=.*)?", re.DOTALL)


class _Search(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Put a space before text that starts with a dash, so that it is not read as an option."""
        valued = {
            name
            for one in self.params
            if isinstance(one, click.Option) and not one.is_flag
            for name in one.opts
        }
        marked = [
            f" {word}"
            if word[:1] == "-" and not (_OPTION.fullmatch(word) or last in valued)
            else word
            for last, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, marked)


@click.command("search", cls=_Search)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only skills with this tag.")
@click.option("--category", metavar="CATEGORY", help="Only skills in this category.")
@click.option("--folder", metavar="FOLDER", help="Only skills under this folder of the registry.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=10,
    metavar="N",
    help="Show at most this many. [default: 10]",
)
@options.scope
@options.as_json
def command(words: tuple[str, ...], scope: Scope, as_json: bool, **filters: Any) -> None:
    """Find skills by a word, a question or a whole pasted task.

    With the semantic extra, it also finds skills that say the same in other words.
    """
    query = Query(" ".join(words), **filters)
    hits = searching.search(scope, query)
    if ranking.all_weak(hits):
        output.aside("No skill fits well. These are only weak matches, and may be unrelated.")
    if as_json:
        output.as_json([hit.as_json() for hit in hits])
    if not hits:
        more = "; `skillsync registry add --suggested` adds well-known public registries"
        output.aside(f"No skill matches{more if searching.could_suggest() else ''}")
    elif not as_json:
        _table(hits)


def _table(hits: list[Hit]) -> None:
    names = Counter((hit.registry, hit.revision.name) for hit in hits)
    header = ("SKILL", "MATCH", "REGISTRY", "REVISION", "AUTHOR", "PARAMS", *figures.HEADER)
    output.table(
        (*header, "DESCRIPTION"),
        [_row(hit, has_namesake=names[hit.registry, hit.revision.name] > 1) for hit in hits],
    )


def _row(hit: Hit, *, has_namesake: bool) -> tuple[object, ...]:
    skill = hit.revision
    return (
        skill.location if has_namesake else skill.name,
        hit.match,
        hit.registry.name,
        skill.label if skill.commit else None,
        output.person(skill.author),
        ",".join(skill.traits.params),
        hit.score.own.uses,
        *figures.cells(hit.score)[1:],
        figures.description(hit.registry, skill),
    )
