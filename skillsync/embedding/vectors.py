"""Vectors as bytes, a table of them, and comparing one with the rest."""

import json
import math
import zlib
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Vector = bytes
"""One signed byte a dimension. Sums of their products are exact, so that a similarity does not
depend on the order of the additions, and through that on what else is in the table."""
Key = tuple[str, str | None]

_RELATED = 0.5


class Scale(NamedTuple):
    """A model's usual cosines, for texts that are unrelated and for a request and its answer."""

    unrelated: float
    related: float


def pack(values: Floats) -> Vector:
    return bytes(np.rint(values * (127 / np.abs(values).max())).astype(np.int8))


class Similarities:
    """How close each key is to one text: about 0 if unrelated and 0.5 if related, in any model."""

    def __init__(self, keys: list[Key], rows: Mapping[Key, int], values: Floats) -> None:
        self._keys, self._rows, self._values = keys, rows, values

    def of(self, key: Key) -> float | None:
        """Return one similarity, or None for a key whose vector is missing or all zeros."""
        row = self._rows.get(key)
        return None if row is None or math.isnan(value := self._values.item(row)) else value

    def above(self, floor: float) -> Iterator[Key]:
        """Yield the keys that are closer than `floor`, the closest first, and equals by name."""
        rows = np.flatnonzero(self._values > floor)
        for row in rows[np.argsort(-self._values[rows], kind="stable")]:
            yield self._keys[row]


class VectorTable:
    """Vectors by key. A table never changes, so threads may share it."""

    def __init__(self, vectors: Mapping[Key, Vector]) -> None:
        self.vectors = vectors

    @classmethod
    def from_bytes(cls, data: bytes) -> "VectorTable":
        """Read what `to_bytes` wrote, or raise ValueError."""
        if data[:8] != b"%08x" % zlib.crc32(memoryview(data)[8:]):
            raise ValueError("its checksum is wrong")
        header, _, body = data[8:].partition(b"\n")
        keys = json.loads(header)
        size = len(body) // max(len(keys), 1)
        return cls({tuple(key): body[n * size : (n + 1) * size] for n, key in enumerate(keys)})

    def to_bytes(self) -> bytes:
        """Return a checksum, a line of JSON with the keys, and then the vectors."""
        content = b"".join([json.dumps(self._keys).encode(), b"\n", self._packed()])
        return b"%08x" % zlib.crc32(content) + content

    def with_more(self, more: Mapping[Key, Vector]) -> "VectorTable":
        return VectorTable({**self.vectors, **more})

    def with_only(self, keys: Collection[Key]) -> "VectorTable":
        return VectorTable({key: one for key, one in self.vectors.items() if key in keys})

    def compare(self, vector: Vector, scale: Scale) -> Similarities:
        query = np.frombuffer(vector, np.int8).astype(np.float32)
        matrix, lengths = self._matrix
        products = matrix.reshape(-1, len(query)) @ query
        with np.errstate(invalid="ignore"):
            cosines = products / (lengths * np.linalg.norm(query))
        values = (cosines - scale.unrelated) * (_RELATED / (scale.related - scale.unrelated))
        return Similarities(self._keys, self._rows, values)

    @cached_property
    def _keys(self) -> list[Key]:
        return sorted(self.vectors)

    @cached_property
    def _rows(self) -> dict[Key, int]:
        return {key: row for row, key in enumerate(self._keys)}

    @cached_property
    def _matrix(self) -> tuple[Floats, Floats]:
        """The vectors as rows, and their lengths."""
        width = len(next(iter(self.vectors.values()), b"\0"))
        matrix = np.frombuffer(self._packed(), np.int8).reshape(-1, width).astype(np.float32)
        return matrix, np.sqrt(np.einsum("ij,ij->i", matrix, matrix))

    def _packed(self) -> bytes:
        return b"".join(map(self.vectors.__getitem__, self._keys))
