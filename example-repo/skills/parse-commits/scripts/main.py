import re

import skillsync

FULL = re.compile(r"^commit ([0-9a-f]{7,64})\b.*$", re.MULTILINE)
ONE_LINE = re.compile(r"^([0-9a-f]{7,64}) (?:\((?:HEAD|tag: |origin/)[^)]*\) )?(.*)", re.MULTILINE)
SUBJECT = re.compile(r"(?P<type>\w+)(?:\((?P<scope>[^)]*)\))?(?P<bang>!)?: +(?P<subject>.+)")
FOOTER = re.compile(r"BREAKING[ -]CHANGE:")
MERGE = re.compile(r"Merge (branch|pull request|remote-tracking branch|tag) ")


def messages(log):
    """Each commit's id, with the lines of its message."""
    _, *parts = FULL.split(log)
    if not parts:
        return [(id, [subject]) for id, subject in ONE_LINE.findall(log)]
    return [
        (id, [line[4:] for line in text.split("\n") if line.startswith("    ")] or [""])
        for id, text in zip(parts[::2], parts[1::2], strict=True)
        if not text.startswith("\nMerge: ")
    ]


def parse(id, lines):
    found = SUBJECT.fullmatch(lines[0].strip())
    return {
        "id": id[:7],
        "type": found["type"].lower() if found else "other",
        "scope": (found and found["scope"]) or None,
        "subject": found["subject"] if found else lines[0].strip(),
        "breaking": bool(found and found["bang"]) or any(map(FOOTER.match, lines[1:])),
    }


def main(data):
    log = data.pop("log").replace("\r\n", "\n")
    found = messages(log)
    if log.strip() and not found and not FULL.search(log):
        raise skillsync.Error("`log` holds no commits", "Give it what `git log` prints.")
    return data | {"commits": [parse(*one) for one in found if not MERGE.match(one[1][0])]}


if __name__ == "__main__":
    skillsync.entry(main)
