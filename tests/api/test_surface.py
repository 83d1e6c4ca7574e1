"""Released names and signatures never change: `surface.txt` may only gain."""

import ast
import dataclasses
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import skillsync


def surface():
    for name in skillsync.__all__:
        value = getattr(skillsync, name)
        if inspect.isfunction(value):
            yield f"{name}{inspect.signature(value)}"
        elif dataclasses.is_dataclass(value):
            for field in dataclasses.fields(value):
                yield f"{name}.{field.name}: {inspect.formatannotation(field.type)}"
        elif inspect.isclass(value):
            yield f"{name}({public_base(value)}){inspect.signature(value)}"
            for key, member in vars(value).items():
                if not key.startswith("_"):
                    yield f"{name}.{key}{inspect.signature(getattr(member, 'fget', member))}"
        else:
            yield name


def public_base(kind):
    """Return the nearest base class that a program can name. Internal ones may come and go."""
    public = {"object", "Exception", *skillsync.__all__}
    return next(base.__name__ for base in kind.__mro__[1:] if base.__name__ in public)


def listing():
    """Without the modules of types, which differ between Pythons."""
    modules = r"\b(skillsync|collections|pathlib|typing|os)(\.[a-z_]+)*\."
    return "".join(f"{re.sub(modules, '', line)}\n" for line in surface())


def test_names_and_signatures():
    assert listing() == Path(__file__).with_name("surface.txt").read_text()
    assert dir(skillsync) == sorted(skillsync.__all__) and not hasattr(skillsync, "list_skills")


def test_type_checkers_are_shown_what_is_loaded():
    file = Path(skillsync.__file__)
    shown = {
        alias.asname or alias.name: getattr(importlib.import_module(node.module), alias.name)
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert shown == {n: getattr(skillsync, n) for n in skillsync.__all__}
    assert file.with_name("py.typed").exists()


def test_importing_loads_nothing_else():
    code = "import sys; had = {*sys.modules}; import skillsync; print(*{*sys.modules} - had)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"skillsync\n"
