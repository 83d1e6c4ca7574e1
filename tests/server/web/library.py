"""A registry with something of everything that a page has to cope with."""

from skillsync.hosting import tokens
from tests.harness import ROOT, Machine, Repo, skill_md
from tests.registry.roles.world import email, grant, yank

PICTURE = (ROOT / "example-repo/skills/chart-style/assets/palette.png").read_bytes()
SCRIPT = "<script>document.title='ran'</script>"
TOOL = {
    "SKILL.md": "---\nname: tool\ndescription: Deploy the service.\nmetadata:\n  tags: ops, k8s\n"
    "  category: Delivery\n  params: region\n  requires: review\n---\n\n# Tool\n\n"
    "Read [the guide](docs/guide.md#first-step) for {region}.\n\n![Palette](logo.png)\n",
    "docs/guide.md": "## First step\n\nRun [it](../run.sh).\n",
    "logo.png": PICTURE,
    "run.sh": "#!/bin/sh\necho hello\n",
}
HOSTILE = {
    "SKILL.md": f"---\nname: hostile\ndescription: {SCRIPT} {'x' * 1100}\nmetadata:\n"
    f'  version: <script>\n  tags: a"><script>\n---\n\n{SCRIPT}\n\n[Press](javascript:alert(1)) '
    f"![Pixel](http://x.invalid/pixel.png) ![Drawing](a.svg)\n\n| a |\n|--:|\n| {'w' * 300} |\n",
    "a.svg": f'<svg xmlns="http://www.w3.org/2000/svg">{SCRIPT}</svg>',
    "a.html": SCRIPT,
    '"><script>?#%é.txt': "safe\u202eevil",
}


def _in(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


class Library:
    def __init__(self, folder):
        self.folder, self.bare = folder, folder / "team.git"
        self.root = Machine(folder / "root", "root")
        work = self.work = Repo(folder / "work", self.root)
        fillers = {f"many/f{n:02}/SKILL.md": skill_md(f"f{n:02}") for n in range(31)}
        twins = {f"{place}/twin/SKILL.md": skill_md("twin", place) for place in ("team", "many")}
        work.commit(fillers | twins | {"many/café/SKILL.md": skill_md("café")})
        work.commit(_in("team/hostile", HOSTILE), SCRIPT, 'Eve "&amp; <eve@example.com>')
        for body, person in (("First.", "Ann"), ("Second.", "Bob"), ("Harmful.", "Bob")):
            files = {"team/review/SKILL.md": skill_md("review", body)}
            work.commit(files, f"Say {body[:-1].lower()}", f"{person} <{email(person.lower())}>")
        self.yanked = work.git("rev-parse", "HEAD:team/review")
        work.commit(_in("team/ops/tool", TOOL) | {"many/gone/SKILL.md": skill_md("gone")})
        policy = "format = 1\n" + grant(email("root"), "owner") + yank("review", self.yanked)
        policy += grant(email("ann"), "editor", "team") + grant(email("reader"), "reader", "team")
        work.commit({"registry.toml": policy, "many/gone/SKILL.md": None}, "Tidy up")
        self.root.git("clone", "-q", "--bare", "--template=", work, self.bare)
        self.tokens = folder / "tokens.json"
        self.token = {
            person: tokens.create(self.tokens, email(person), person.title())[1]
            for person in ("root", "ann", "reader", "nobody")
        }

    def machine(self, name, address=None):
        machine = Machine(self.folder / name, "root")
        machine.config.mkdir()
        (machine.config / "config.toml").write_text(
            f'default = "team"\n[registries]\nteam = "{address or self.bare}"\n'
        )
        return machine

    def git(self, *args):
        return self.root.git(*args, cwd=self.bare)
