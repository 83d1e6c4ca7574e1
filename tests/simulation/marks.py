"""Marks: words such as `line-12x`, each written once, by which a text is recognised anywhere.

A `line` is meant for the team, a `private` for nobody else, and a `note` is a commit's message or
the reason for a yank, a halt or a deprecation. The number is that of the step that wrote it. The
`x` shows where it ends, even in a database, where nothing parts one value from the next.
"""

import os
import re

_MARK = re.compile(rb"(?:line|private|note)-\d+x")


def found_in(*contents):
    return {mark.decode() for content in contents for mark in _MARK.findall(content)}


def of_files(files):
    return found_in(*(content for content, _ in files.values()))


def private(marks):
    return {mark for mark in marks if mark.startswith("private")}


def read(folder):
    """Return each file's bytes and executable bit, by its path from `folder`."""
    files, start = {}, len(str(folder)) + 1
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for name in names:
            with open(path := f"{parent}/{name}", "rb") as file:
                files[path[start:]] = file.read(), bool(os.fstat(file.fileno()).st_mode & 0o100)
    return files


def append(path, mark):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        path.chmod(path.stat().st_mode | 0o200)
    with path.open("a") as file:
        file.write(f"{mark}\n")
