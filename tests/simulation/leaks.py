"""What must never be on the machine of someone who comes through the server, or in any output."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import pygit2
from pygit2.enums import ObjectType

from tests.simulation import marks

_TOKEN = re.compile(rb"sksy_[0-9a-f]{64}")


def check_home(world, person):
    """Check every file and Git object in a person's home for hidden text and for tokens."""
    allowed = person.data / "credentials.json" if person.stores_token else None
    for place, content in contents(person.home):
        check_text(world, person, place, content, may_hold_token=place == allowed)
    for path, git in _object_stores(person.cache):
        held = [one for one in world.registry.commits if one in git]
        assert not held, f"no leak: {path} holds commits of the registry"


def check_text(world, person, place, content, *, may_hold_token=False):
    assert may_hold_token or not has_token(content), f"no leak: a token is in {place}"
    if person.token:
        found = marks.found_in(content) - world.registry.ever_readable[person.name] - person.garbled
        hidden = sorted(one for one in found if world.authors.get(one) != person.name)
        assert not hidden, f"no leak: {hidden} of a hidden folder is in {place}"


def check_cache_has_dropped(world, person, name):
    """Check that the text of a skill which has just been hidden has left a person's cache.

    Loose Git objects do not count: they are what this person published, and not what was sent.
    """
    registry = world.registry
    text = set().union(*map(registry.marks_of, registry.trees(name))) - person.garbled
    for place, content in contents(person.cache, loose=False):
        left = sorted(marks.found_in(content) & text)
        assert not left, f"no leak: {left} of {name}, which is now hidden, is still in {place}"


def has_token(content):
    return bool(_TOKEN.search(content))


def contents(folder, *, loose=True):
    """Yield where each file and Git object below a folder is, and its bytes.

    A database is read as bytes too, so that its free pages and its journal count.
    """
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            yield path, path.read_bytes()
    for path, git in _object_stores(folder):
        with suppress(pygit2.GitError, OSError):  # a cache may have rotted
            for one in [one for one in git if loose or not _is_loose(path, str(one))]:
                with suppress(pygit2.GitError, OSError, KeyError):
                    kind, content = git.read(one)
                    yield f"the {ObjectType(kind).name.lower()} {one} of {path}", content


def _is_loose(store, id):
    return (store / id[:2] / id[2:]).exists()


def _object_stores(folder):
    """Yield each folder of Git objects, opened without its repository, which may be damaged."""
    for path in folder.rglob("objects"):
        with suppress(pygit2.GitError, OSError):
            if all(map(_is_intact, path.glob("pack/*.idx"))):
                yield path, pygit2.Odb(str(path))


def _is_intact(index):
    """Return whether a pack's index fits its checksum. A false offset in it crashes libgit2."""
    content = index.read_bytes()
    return hashlib.sha1(content[:-20], usedforsecurity=False).digest() == content[-20:]
