import re

import skillsync

CODE_OR_MARKUP = re.compile(r"(`[^`]+`)|[\\`<\[*]")


def as_text(text):
    return CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", " ".join(text.split()))


def line(commit):
    scope = f"**{as_text(commit['scope'])}:** " if commit.get("scope") else ""
    return f"- {scope}{as_text(commit['subject'])} ({as_text(commit['id'])})"


def main(data):
    lines = [f"## {as_text(data['version'])}"]
    for section in data["sections"]:
        lines += ["", f"### {as_text(section['title'])}", "", *map(line, section["commits"])]
    if not data["sections"]:
        lines += ["", "No changes for users."]
    return {"version": data["version"], "markdown": "\n".join(lines) + "\n"}


if __name__ == "__main__":
    skillsync.entry(main)
