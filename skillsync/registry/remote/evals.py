"""The results of evals through a team server, which names each one's runner by their token."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from skillsync.git.source import Source
from skillsync.registry.evals import result as results
from skillsync.registry.evals.records import Records
from skillsync.registry.evals.result import EvalResult
from skillsync.registry.remote.client import Client, NoSuchRoute


def read(source: Source, names: Collection[str], proposal: str | None) -> Records:
    with _asking(source) as client:
        told = client.ask("evals/records", names=list(names), proposal=proposal).table("records")
    return {ref: told.need(ref, str) for ref in told.data}


def share(source: Source, result: EvalResult) -> EvalResult:
    with _asking(source) as client:
        answer = client.write("evals/share", result=result.as_json())
    return results.from_table(answer.table("result"))


@contextmanager
def _asking(source: Source) -> Iterator[Client]:
    try:
        yield Client(source)
    except NoSuchRoute:
        raise NoSuchRoute(
            f"{source.server} runs a release of skillsync that keeps no results of evals",
            "Ask whoever runs the server to upgrade it.",
        ) from None
