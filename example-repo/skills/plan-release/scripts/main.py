import skillsync

TITLES = ("Breaking changes", "Added", "Fixed", "Changed")
INTERNAL = {"build", "chore", "ci", "docs", "refactor", "style", "test"}


def title_of(commit):
    if commit.get("breaking"):
        return "Breaking changes"
    if commit["type"] in INTERNAL:
        return None
    return {"feat": "Added", "fix": "Fixed"}.get(commit["type"], "Changed")


def main(data):
    major, minor, patch = map(int, data.get("version", "0.0.0").removeprefix("v").split("."))
    groups = {title: [c for c in data["commits"] if title_of(c) == title] for title in TITLES}
    if groups["Breaking changes"] and major:
        bump, numbers = "major", (major + 1, 0, 0)
    elif groups["Breaking changes"] or groups["Added"]:
        bump, numbers = "minor", (major, minor + 1, 0)
    elif any(groups.values()):
        bump, numbers = "patch", (major, minor, patch + 1)
    else:
        bump, numbers = "none", (major, minor, patch)
    sections = [{"title": title, "commits": found} for title, found in groups.items() if found]
    return {"version": ".".join(map(str, numbers)), "bump": bump, "sections": sections}


if __name__ == "__main__":
    skillsync.entry(main)
