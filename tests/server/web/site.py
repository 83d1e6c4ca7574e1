"""The library on a Git host that can misbehave, with a server, for tests that change things."""

from contextlib import contextmanager

from skillsync.hosting import tokens
from tests.harness import eventually, skill_md
from tests.registry.roles.world import author, email
from tests.server.web.client import Visitor, forms
from tests.server.web.library import Library
from tests.servers import GitServer
from tests.serving import Server


class Site(Library):
    host: GitServer
    server: Server

    def serve(self, name, *flags):
        machine = self.machine(name, self.host.url(self.bare.name))
        return Server(machine, "--tokens", self.tokens, *flags, interval=0.3, shared=True)

    def visit(self, person):
        return Visitor(self.server, self.token[person])

    def push(self, files, message="Change", by="bob"):
        """Commit with plain Git, as a colleague would. The server may not have seen it yet."""
        self.work.git("pull", "-q", self.bare, "main")
        made = self.work.commit(files, message, author(by))
        self.work.git("push", "-q", self.bare, "main")
        return made

    def commit(self, files, message="Change", by="bob"):
        """As `push`, and wait until the server shows it."""
        made = self.push(files, message, by)
        eventually(lambda: self.visit("root").hidden("/publish")["seen"] == made)

    def add(self, name, body="One.", files=None, by="bob"):
        """Make or revise a skill in `team`, which Ann edits."""
        every = {"SKILL.md": skill_md(name, body)} | (files or {})
        self.commit({f"team/{name}/{path}": data for path, data in every.items()}, by=by)

    def read(self, path):
        """Return the bytes of a file on the branch."""
        self.work.git("pull", "-q", self.bare, "main")
        return (self.work.path / path).read_bytes()

    def new_token(self, person):
        """Return a token for someone, and a function that revokes it."""
        token, secret = tokens.create(self.tokens, email(person), person.title())
        return secret, lambda: tokens.revoke(self.tokens, token.id)

    def lose_next_push(self):
        """Carry out the next push, lose its answer, and then refuse all until `recover`."""

        def loses(request):
            if request.startswith("POST") and "receive-pack" in request:
                self.host.refuses = lambda request: 502
                return True
            return False

        self.host.loses = loses

    def recover(self):
        self.host.loses, self.host.refuses = lambda request: False, lambda request: None


@contextmanager
def served_site(folder):
    site = Site(folder)
    with GitServer(folder) as site.host, site.serve("server") as site.server:
        yield site


def field(page, name):
    """Return what a field of the page's last form holds."""
    return forms(page)[-1].fields[name]
