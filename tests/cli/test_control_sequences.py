import re

from skillsync.cli import output
from tests.harness import write

# A window title, a cleared screen in both spellings, a reversed line and a rubbed-out letter.
NASTY = "\x1b]0;seen\x07\x1b[2J\x9b2J\u202e\x08"
ESCAPED = r"\e]0;seen\a\e[2J\x9b2J\u202e\b"


def skill(name, body):
    front = f'name: {name}\ndescription: "{ESCAPED}"\nversion: "{ESCAPED}"\n"{ESCAPED}": x'
    return f"---\n{front}\n---\n{body}{NASTY}\n"


def test_no_command_passes_them_to_a_terminal(ann, repo):
    author = f"Eve{NASTY}x <eve{NASTY}x@example.com>"
    for body in ("one", "two"):
        files = {f"d{NASTY}/SKILL.md": skill("a", body), "b/SKILL.md": skill("b", body)}
        repo.commit(files | {f"b/{NASTY}": body}, f"{NASTY}\n\n{NASTY}", author)
    source = ("--from", repo)

    def check(*args, code=0):
        shown = ann.on_terminal(*args, code=code)
        assert "]0;seen" in shown, args
        # Our own progress bar may draw, so each sequence is looked for by name.
        assert not re.search(r"\x1b\]|\x1b\[2J|[\x07\x08\x9b\u202e]", shown), args

    check("list", *source)
    check("log", *source)
    check("log", "--json", *source)
    check("show", "a", *source)
    check("show", "a", "--file", "SKILL.md", *source)
    check("show", "b", *source, code=1)
    check("diff", "a", *source)
    ann.run("registry", "trust", repo)
    check("install", "a", *source)
    write(ann.installed("a"), {NASTY: "stray"})
    check("status")
    repo.commit({f"d{NASTY}/SKILL.md": skill("a", "three")}, NASTY, author)
    check("outdated")
    check("update")
    check("validate", "--strict", repo, code=1)
    check("publish", repo.path / "b", code=1)
    piped = ann.run("show", "a", "--file", "SKILL.md", *source)
    assert piped.out == skill("a", "three")


def test_ordinary_text_is_left_alone():
    assert output.safe("café 👩‍🔬\t代码\r\nnext\rover") == "café 👩‍🔬\t代码\nnext\\rover"
