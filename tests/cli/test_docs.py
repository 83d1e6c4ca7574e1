import os
import re
import subprocess
import sys

from scripts import command_reference
from tests.harness import ROOT


def test_the_command_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text() == command_reference.render(), (
        "run `make docs`"
    )


def test_links_between_pages_resolve():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_the_demo_runs_and_leaves_the_home_alone(ann):
    path = os.pathsep.join([os.path.dirname(sys.executable), ann.env["PATH"]])
    before = set(ann.home.iterdir())
    demo, env = ["sh", ROOT / "scripts/demo.sh"], ann.env | {"PATH": path}
    shown = subprocess.check_output(demo, env=env, text=True, stderr=subprocess.STDOUT)
    assert not re.search(r"^(warning|error|hint):", shown, re.MULTILINE | re.IGNORECASE), shown
    assert "Updated code-review r1 -> r2 by Demo Colleague" in shown
    assert set(ann.home.iterdir()) == before
