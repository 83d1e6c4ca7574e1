"""What a search asks for."""

from collections.abc import Sequence
from typing import NamedTuple


class Query(NamedTuple):
    text: str
    tags: Sequence[str] = ()
    category: str | None = None
    folder: str | None = None
    limit: int = 10
