"""The waiting lessons that one person on a team server may see, accept and reject."""

from skillsync.hosting import agent_backend
from skillsync.hosting.gateway.lessons import Lesson
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.roles.judge import Refused
from skillsync.registry.write.writer import Mode
from skillsync.support.errors import Error, Failure, NotFound


def waiting(desk: ServerBackend) -> tuple[list[Lesson], list[Error]]:
    """Return this person's lessons and those that they may accept, newest first.

    With them comes an error for each file that cannot be read, whose lessons may be missing.
    """
    lessons, errors = desk.crew.lessons.all_lessons()
    shown = [one for one in lessons if is_own(desk, one) or may_accept(desk, one)]
    return sorted(shown, key=lambda lesson: lesson.date, reverse=True), errors


def is_own(desk: ServerBackend, lesson: Lesson) -> bool:
    agent = lesson.user.agent
    return desk.agent in (None, agent) and lesson.user == desk.crew.user(agent, desk.person)


def may_accept(desk: ServerBackend, lesson: Lesson) -> bool:
    """Tell whether this person edits the lesson's agent.

    An open server does not know who its visitor is, so it shows no token holder's lessons.
    """
    if desk.person is None:
        return is_own(desk, lesson)
    agent = lesson.user.agent
    return desk.agent in (None, agent) and desk.crew.may_edit(agent, desk.person)


def accept(desk: ServerBackend, id: str) -> None:
    """Commit a lesson to its agent's profile, in the name of the editor who accepts it."""
    _check_writable(desk)
    with desk.crew.lessons.deciding():
        lesson = _find(desk, id)
        with agent_backend.editing(desk, lesson.user.agent, Mode()) as editor:
            editor.accept_lesson(lesson.text)
        try:
            desk.crew.lessons.remove(lesson.user, [id])
        except (Failure, OSError) as error:
            raise Error(
                "the lesson is accepted and shared, but the server cannot take it off this list",
                "Tell whoever runs it.",
            ) from error


def reject(desk: ServerBackend, id: str) -> None:
    """Delete a lesson, so that it no longer serves even its own person. It needs no Git host."""
    _check_writable(desk)
    with desk.crew.lessons.deciding():
        desk.crew.lessons.remove(_find(desk, id).user, [id])


def _find(desk: ServerBackend, id: str) -> Lesson:
    lessons, errors = waiting(desk)
    for lesson in lessons:
        if lesson.id == id:
            return lesson
    if errors:
        raise errors[0]
    raise NotFound("there is no such lesson waiting", "It may have been accepted or rejected.")


def _check_writable(desk: ServerBackend) -> None:
    if desk.read_only:
        raise Refused("this server is read-only", "Use one that is not.")
