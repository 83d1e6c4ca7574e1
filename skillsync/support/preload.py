"""Importing what a command will need while it waits for a first fetch."""

import importlib

_expected: dict[str, None] = {}


def expect(*modules: str) -> None:
    _expected.update(dict.fromkeys(modules))


def now() -> None:
    for module in list(_expected):
        importlib.import_module(module)
