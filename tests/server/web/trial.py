"""Skills in the middle of a roll-out, in `team/trial`. Ann is the first group."""

from tests.harness import skill_md
from tests.registry.roles.world import email

FOLDER = "team/trial"
WHY = "Wrong <b>bucket</b>"


def start(site, staged=(), halted=(), unruled=()):
    """Add the rule, and skills whose r1 is released and whose r2 is staged or halted.

    Those in `unruled` lie outside the rule's folder, and have only an r1, which is halted.
    Return the newest tree of each skill, by its name.
    """
    places = {name: f"{FOLDER}/{name}" for name in (*staged, *halted)}
    places |= {name: f"team/{name}" for name in unruled}

    def skills(names, body):
        return {f"{places[name]}/SKILL.md": skill_md(name, body) for name in names}

    before = site.push(skills(places, "Good."))
    site.push(skills([*staged, *halted], "Good.\nRisky."))
    ids = site.work.git("rev-parse", *(f"HEAD:{place}" for place in places.values()))
    trees = dict(zip(places, ids.split(), strict=True))
    policy = (site.work.path / "registry.toml").read_text() + (
        f'\n[groups.canary]\nmembers = ["{email("ann")}"]\n'
        f'[[rollouts]]\nfolder = "{FOLDER}"\ndelay = "2d"\nfirst = ["group:canary"]\n'
        f'inventory = true\nafter = "{before}"\n'
    )
    for name in (*halted, *unruled):
        policy += f'[[halted]]\nname = "{name}"\ntree = "{trees[name]}"\nreason = "{WHY}"\n'
    site.commit({"registry.toml": policy})
    return trees
