"""The errors with which a registry's policy turns a change down."""

from skillsync.support.errors import Error


class Refused(Error):
    """The registry's policy forbids a change."""


class NeedsReview(Refused):
    """The person may not make a change directly, but may propose it."""
