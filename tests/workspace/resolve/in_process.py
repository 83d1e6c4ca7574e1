"""The real command line in this process, where a command costs no start-up."""

from skillsync.cli import main
from tests.harness import Ran, write


def skill(name, version, requires=""):
    label = f'  version: "{version}"\n' if version else ""
    return (
        f"---\nname: {name}\ndescription: Use for {name}.\n"
        f'metadata:\n{label}  requires: "{requires}"\n---\n\n{version}\n'
    )


class Project:
    def __init__(self, machine, repo, capsys):
        self.machine = machine
        self.repo = repo
        self._capsys = capsys

    def __call__(self, *args, code=0):
        self._capsys.readouterr()
        ended = main.run([*map(str, args)])
        out, err = self._capsys.readouterr()
        assert code in (None, ended) and "a bug in skillsync" not in err, out + err
        return Ran(ended, out.encode(), err)

    def push(self, *skills, repo=None, folder="skills", files=None):
        """With plain Git, each as `NAME VERSION [REQUIRES]`."""
        parts = [one.split(" ", 2) for one in skills]
        made = {f"{folder}/{one[0]}/SKILL.md": skill(*one) for one in parts}
        (repo or self.repo).commit(made | (files or {}))

    def folder(self, name, version, requires=""):
        content = {"SKILL.md": skill(name, version, requires)}
        return write(self.machine.home / "work" / name, content)

    def copies(self):
        found = (self.machine.project / ".claude/skills").glob("*/SKILL.md")
        return {path.parent.name: self.machine.body(path.parent.name) for path in found}

    def locked(self):
        return {name: block.get("version") for name, block in self.machine.locked().items()}

    def held(self):
        return {row["name"]: row["held"] for row in self("status", "--json").json if row["held"]}

    def follow(self, message):
        """Run the last command that a message names."""
        return self(*message.rpartition("`skillsync ")[2].partition("`")[0].split())

    def is_at_rest(self):
        for command in ("sync", "install", "sync"):
            assert {row["action"] for row in self(command, "--json").json} <= {"none", "unchanged"}
        return self("status", "--check").code == 0
