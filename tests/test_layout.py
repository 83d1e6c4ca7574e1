"""The shape of the code that docs/development.md promises."""

import graphlib
import importlib.util
import re
from collections import Counter

import grimp

from skillsync.workspace.commands import additions
from tests.harness import ROOT


def test_no_folder_but_the_commands_holds_more_than_twenty_modules():
    roots = (ROOT / name for name in ("skillsync", "tests", "benchmarks"))
    modules = (path for root in roots for path in root.rglob("*.py"))
    sizes = Counter(path.parent for path in modules if "node_modules" not in path.parts)
    large = [folder for folder, size in sizes.items() if size > 20]
    assert large == [ROOT / "skillsync/cli/commands"]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("skillsync", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("skillsync.support.errors") < order.index("skillsync.cli.main")


def test_modules_that_are_named_in_strings_exist():
    sources = (path.read_text() for path in (ROOT / "skillsync").rglob("*.py"))
    named = {name for text in sources for name in re.findall(r'"(skillsync(?:\.\w+){2,})"', text)}
    named |= {f"skillsync.workspace.{module}" for module in additions._NEXT_STEPS}
    assert "skillsync.integrations.session_sync" in named
    assert [name for name in named if importlib.util.find_spec(name) is None] == []


def test_the_paths_in_the_contributors_page_exist():
    page = (ROOT / "docs/development.md").read_text()
    paths = re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", page)
    assert len(paths) > 30
    assert [
        p for p in paths if not ((ROOT / "skillsync" / p).exists() or (ROOT / p).exists())
    ] == []
