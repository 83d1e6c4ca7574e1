"""A company with a provider, a registry with roles, and two replicas that start with no tokens."""

import html
import re

from skillsync.server.settings import CLIENT_SECRET_VARIABLE
from tests.harness import Machine, Repo, skill_md
from tests.registry.roles.world import grant
from tests.server.web.client import Visitor
from tests.serving import Server

PUBLIC_URL = "https://skills.example.com"
POLICY = (
    'format = 1\n[groups.agency]\nmembers = ["temp@agency.example"]\n'
    + grant("root@example.com", "owner")
    + grant("everyone", "editor")
    + grant("guest@partner.example", "reader")
    + grant("leaver@partner.example", "reader")
    + grant("group:agency", "reader")
)


class Office:
    def __init__(self, folder):
        self.folder, self.bare = folder, folder / "team.git"
        self.tokens = folder / "shared" / "tokens.json"
        self.root = Machine(folder / "root", "root")
        work = Repo(folder / "work", self.root)
        work.commit({"registry.toml": POLICY, "report/SKILL.md": skill_md("report")})
        self.root.git("clone", "-q", "--bare", "--template=", work, self.bare)

    def server(self, name, issuer, client, *flags, public_url=PUBLIC_URL):
        """Start a replica, as the client with this id and secret."""
        return Server(
            Machine(self.folder / name, "root"),
            *("--registry", self.bare, "--tokens", self.tokens, "--public-url", public_url),
            *("--oidc-issuer", issuer, "--oidc-client-id", client[0]),
            *("--oidc-domain", "Example.com", *flags),
            interval=5,
            env={CLIENT_SECRET_VARIABLE: client[1]},
        )


class Employee(Visitor):
    def __init__(self, server, provider):
        super().__init__(server)
        self.provider = provider

    def visit_provider(self, email, back="/", **claims):
        """Start to sign in, and return the callback's address."""
        url = self.get(f"/sign-in/start?back={back}", 303).headers["Location"]
        person = {"email": email, "email_verified": True} | claims
        return self.provider.authorize(url, person)

    def sign_in(self, email, status=303, **claims):
        answer = self.get(self.visit_provider(email, **claims), status)
        assert bool(self.cookies.get("skillsync_token")) == (status == 303)
        return answer

    def make_token(self, label, days="30"):
        return re.search("sksy_[0-9a-f]+", self.submit("/tokens", label=label, days=days).text)[0]

    def signed_in_as(self):
        return html.unescape(re.search("Signed in as ([^<]*)", self.get("/").text)[1])
