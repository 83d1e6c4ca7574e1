"""What must hold after every step. What one command promises is checked beside its step."""

import subprocess

from tests.simulation import leaks, marks, sheets


def after_step(world, person):
    """Check the registry and this person's machine, which are all that a step can change."""
    person.read_project()
    nothing_private_is_published(world)
    reports_tell_no_more(world)
    copies_are_whole(world, person)
    no_work_is_lost(world, person)
    personal_skills_are_untouched(person)
    if person.token:
        leaks.check_home(world, person)
        project_names_git(world, person)
    the_server_is_sound(world)


def after_episode(world):
    for person in world.team:
        after_step(world, person)
    fsck = ["git", "fsck", "--strict", "--no-dangling"]
    done = subprocess.run(fsck, cwd=world.registry.git.path, capture_output=True, text=True)
    assert done.returncode == 0, f"only Git: the registry is damaged: {done.stderr}"


def project_names_git(world, person):
    named = {*person.manifest.get("registries", {}).values()}
    named |= {pin["registry"] for pin in person.lock.values()}
    assert named <= {world.host.url}, f"same lock: the project names {named}, not only the Git URL"


def the_server_is_sound(world):
    for log in (replica.log() for replica in world.server.replicas):
        assert "Traceback" not in log and "a bug in skillsync" not in log, log
        assert not leaks.has_token(log.encode()), "no leak: a token is in the server's log"


def nothing_private_is_published(world):
    objects = world.registry.unread_objects()
    assert not any(map(leaks.has_token, objects)), "no leak: a token reached the registry"
    leaked = marks.private(marks.found_in(*objects))
    assert not leaked, f"no leak: {sorted(leaked)} reached the registry"


def reports_tell_no_more(world):
    for writer, content in sheets.contents(world.registry).items():
        told = marks.found_in(content) | {one for one in (b"/", b"project") if one in content}
        assert not told, f"no leak: the report of {writer} holds {told}"


def copies_are_whole(world, person):
    person.touched &= person.copies.keys()
    for key, copy in person.copies.items():
        published = copy.tree in world.registry.trees(copy.path.name)
        assert published, f"never half: {copy.path} has no marker of a published revision"
        if copy.editing:
            person.touched.add(key)
        elif is_intact(world, person, copy):
            person.touched.discard(key)
        else:
            assert key in person.touched, f"never half: {copy.path} is not what its marker names"


def no_work_is_lost(world, person):
    written = {m: path for m, path in person.written.items() if m not in world.registry.marks}
    if not all(
        path.is_file() and m in marks.found_in(path.read_bytes()) for m, path in written.items()
    ):
        found = person.locate_marks()
        lost = {mark: str(path) for mark, path in written.items() if mark not in found}
        assert not lost, f"never lose work: these are nowhere, and were last seen in {lost}"
        written = {mark: found[mark] for mark in written}
    person.written = written


def personal_skills_are_untouched(person):
    for folder, files in person.personal.items():
        assert marks.read(folder) == files, f"never lose work: the personal {folder} was changed"


def is_intact(world, person, copy):
    """Whether a copy is its revision byte for byte, but for files that were added here."""
    shipped = world.registry.files[copy.tree]
    added = [file for path, file in copy.files.items() if path not in shipped]
    return shipped.items() <= copy.files.items() and all(
        person.name in map(world.authors.get, marks.found_in(content)) for content, _ in added
    )
