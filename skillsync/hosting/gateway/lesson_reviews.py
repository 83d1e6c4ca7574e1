"""The waiting lessons that one person on a team server may see, accept and reject."""

from skillsync.hosting.gateway.lessons import Lesson
from skillsync.hosting.server_backend import ServerBackend
from skillsync.support.errors import Error, Failure, NotFound


def waiting(backend: ServerBackend) -> tuple[list[Lesson], list[Error]]:
    """Return this person's lessons and those that they may accept, newest first.

    With them comes an error for each file that cannot be read, whose lessons may be missing.
    """
    lessons, errors = backend.agents.lessons.all_lessons()
    shown = [one for one in lessons if is_own(backend, one) or may_accept(backend, one)]
    return sorted(shown, key=lambda lesson: lesson.date, reverse=True), errors


def is_own(backend: ServerBackend, lesson: Lesson) -> bool:
    user = backend.agents.user(lesson.user.agent, backend.person)
    return backend.agent in (None, user.agent) and lesson.user == user


def may_accept(backend: ServerBackend, lesson: Lesson) -> bool:
    """Tell whether this person edits the lesson's agent.

    An open server does not know who its visitor is, so it shows no token holder's lessons.
    """
    if backend.person is None:
        return is_own(backend, lesson)
    agent = lesson.user.agent
    return backend.agent in (None, agent) and backend.agents.may_edit(agent, backend.person)


def accept(backend: ServerBackend, id: str) -> None:
    """Commit a lesson to its agent's profile, in the name of the editor who accepts it."""
    backend.check_writable()
    with backend.agents.lessons.deciding():
        lesson = _find(backend, id)
        with backend.editing(lesson.user.agent) as editor:
            editor.accept_lesson(lesson.text)
        try:
            backend.agents.lessons.remove(lesson.user, [id])
        except (Failure, OSError) as error:
            raise Error(
                "the lesson is accepted and shared, but the server cannot take it off this list",
                "Tell whoever runs it.",
            ) from error


def reject(backend: ServerBackend, id: str) -> None:
    """Delete a lesson, so that it no longer serves even its own person. It needs no Git host."""
    backend.check_writable()
    with backend.agents.lessons.deciding():
        backend.agents.lessons.remove(_find(backend, id).user, [id])


def _find(backend: ServerBackend, id: str) -> Lesson:
    lessons, errors = waiting(backend)
    for lesson in lessons:
        if lesson.id == id:
            return lesson
    if errors:
        raise errors[0]
    raise NotFound("there is no such lesson waiting", "It may have been accepted or rejected.")
