"""A guarded registry on a Git host, part of it secret, and two replicas that serve it."""

import os
from unittest import mock

from skillsync.hosting import tokens
from skillsync.registry.admin import hook
from tests.harness import Machine, Repo, fork_guard, skill_md
from tests.registry.roles.world import email, grant, requiring, yank

CANARY = "zebrafinch"
VAULT = f"{CANARY}-vault"
PEOPLE = ("root", "ann", "bob", "reader", "nobody")
"""Ann and Bob edit open/, which the reader reads. Only the root sees the vault."""
POLICY = (
    'format = 1\ndelegates = ["server"]\n'
    + grant(email("root"), "owner")
    + grant(email("ann"), "editor", "open")
    + grant(email("bob"), "editor", "open")
    + grant(email("reader"), "reader", "open")
)


def files(name, body="Do the thing."):
    return [{"path": "SKILL.md", "content": skill_md(name, body)}]


class Company:
    def __init__(self, folder, host):
        self.folder, self.host, self.bare = folder, host, host.root / "skills.git"
        self.root = Machine(folder / "root", "root")
        self.work = Repo(folder / "work", self.root)
        self._write_history()
        self.root.git("clone", "-q", "--bare", "--template=", self.work, self.bare)
        with mock.patch.dict(os.environ, self.root.env, clear=True):
            hook.install(self.bare, None, ())
        fork_guard(self.bare)
        self.tokens = folder / "tokens.json"
        self.token = {
            person: tokens.create(self.tokens, email(person), person.title())[1]
            for person in PEOPLE
        }

    def replica(self, name):
        """A machine that the Git host knows as the delegate."""
        machine = Machine(self.folder / name, "server")
        helper = "!f() { echo username=server; echo password=secret; }; f"
        machine.git("config", "--global", "credential.helper", helper)
        machine.config.mkdir()
        url = self.host.url("skills.git")
        (machine.config / "config.toml").write_text(
            f'default = "team"\n[registries]\nteam = "{url}"\n'
        )
        return machine

    def git(self, *args):
        return self.root.git(*args, cwd=self.bare)

    def _write_history(self):
        work, plan = self.work, f"{CANARY}-plan"

        def skill(folder, name, body=f"Common {CANARY} text."):
            return {f"{folder}/{name}/SKILL.md": skill_md(name, body)}

        def move(name, old, new, message):
            work.git("mv", f"{old}/{name}", f"{new}/{name}")
            work.commit(message=message)

        plain = skill("open", "plain", "Common text.")
        work.commit(plain | skill(VAULT, plan), f"Add plain and {plan}")
        self.first = work.git("rev-parse", "HEAD")
        work.git("tag", "first")
        yanked = work.git("rev-parse", f"HEAD:{VAULT}/{plan}")
        work.commit(skill("open", "plain", "Common text, again."), "Say it again")
        work.commit(skill(VAULT, plan, f"Common {CANARY} two.") | skill(VAULT, f"{CANARY}-gone"))
        work.commit({f"{VAULT}/{CANARY}-gone/SKILL.md": None}, f"Unpublish {CANARY}-gone")

        work.commit(skill(VAULT, "freed") | {f"{VAULT}/freed/{CANARY}.txt": CANARY})
        work.commit(
            skill(VAULT, "freed", "Common text.") | {f"{VAULT}/freed/{CANARY}.txt": None},
            f"Take {CANARY} out",
        )
        move("freed", VAULT, "open", f"Out of {VAULT}")

        both = skill("open", f"{CANARY}-moved") | skill("open", "stayed", "Common text.")
        work.commit(both, f"Publish stayed and {CANARY}-moved")
        move(f"{CANARY}-moved", "open", VAULT, "Hide it")
        work.commit(skill(VAULT, "twin", "Common text."), f"For {CANARY}")
        work.commit(skill("open", "twin", "Common text."))
        work.commit(skill(VAULT, "ledger"))
        work.commit({"open/needy/SKILL.md": requiring("needy", "plain, ledger")})
        reason = yank(plan, yanked).replace("Wrong", f"{CANARY} was wrong")
        work.commit({"registry.toml": POLICY + reason})

        work.git("switch", "-q", "-c", "side")
        self.aside = work.commit(skill("open", "plain") | skill("open", f"{CANARY}-aside"))
        work.git("switch", "-q", "main")
