"""Naming the cause of a failed fetch or push from what git printed."""

import re

from skillsync.git.source import Source, redact
from skillsync.support.errors import AccessDenied, Error, Failure, RemoteError


class MissingRef(RemoteError):
    """The registry answered, but has no such branch, tag or object."""


class FilterRefused(RemoteError):
    """The host refuses to leave out the contents of files, or serves only static files."""


class NotFetched(Failure):
    """A file that the cache left out could not be fetched.

    It is not an `Error`, so that no reader takes the file for a broken or an empty one.
    """


class Vanished(RemoteError):
    """The registry answered, but without what it is known to have held."""

    def __init__(self, source: Source, lack: str) -> None:
        super().__init__(
            f"{source.alias or source} {lack}, so it counts as unreachable",
            "Check the host, any proxy and the disk. If it has moved, correct its address. If it "
            "was emptied on purpose, uninstall its skills, then remove the registry and add it "
            "again.",
        )


class Unreachable(RemoteError):
    """No connection could be made."""


class TimedOut(RemoteError):
    """The registry fell silent."""


class Overloaded(RemoteError):
    """The host asked for fewer requests, as with HTTP 429 or 503."""


class NoRepository(RemoteError):
    """The host has no such repository, or hides it from this user."""


class NoSsh(RemoteError):
    """The SSH port is closed to this machine, or there is no ssh program."""


class NeedsPassword(AccessDenied):
    """Git had no password, and could not ask for one."""


class WriteDenied(AccessDenied):
    """The host takes no push at all from this user, so a proposal would fail too."""


class TokenRefused(AccessDenied):
    """A team server wants a token, or does not accept the one that was sent."""


class IsTeamServer(RemoteError):
    """An address that was tried as Git has turned out to be a team server."""

    def __init__(self, source: Source) -> None:
        super().__init__(
            f"{source.label} is a team server",
            f"Run `skillsync registry add NAME {source.location}`, and then this command again.",
        )


class NeedsGit(Error):
    """A command needs the repository itself, and this user reaches it through a team server."""

    def __init__(self, source: Source) -> None:
        super().__init__(
            f"this needs Git access to the registry, which you reach through {source.label}",
            "Ask a colleague who has that access to run it.",
        )


class NoDefaultBranch(Error):
    """The registry has several branches, and nothing says which is its own."""


class PushRaced(Error):
    """Someone else pushed first."""


class PushInDoubt(RemoteError):
    """A push was cut short, and the registry cannot say whether it arrived."""

    @classmethod
    def after(cls, failure: Failure) -> "PushInDoubt":
        return cls(
            f"it is not known whether the change reached the registry: {failure.message}",
            "Look at `skillsync log` later, or run the command again, which sends no change that "
            "has arrived.",
        )


class CheckoutBehind(Error):
    """A push arrived, but the registry's own checked-out files could not follow it."""


class PushOptionsUnsupported(RemoteError):
    """The host does not take `--push-option`."""


class PushRefused(Error):
    """The host's rules turned a push down."""


class RuleRefused(PushRefused):
    """A hook or branch protection refused a push, so a proposal may still be accepted."""


_CREDENTIALS = "Check that `git ls-remote` works for that URL; skillsync uses Git's credentials."
_RACED = "{} changed during the push"
_REFUSED = ("{} refused the push", "Mend what it objects to, or ask the registry's owners.")
_NO_CREDENTIALS = (
    "{} needs credentials that Git could not supply, or does not exist",
    _CREDENTIALS,
)
_NO_WRITE_ACCESS = (
    "you may not push to {}",
    "Ask its owners for write access, or check that your token or key allows writing.",
)
_NOT_FOUND = (
    "there is no Git repository at {}, or it is hidden from you",
    "Check the spelling and your access.",
)
_UNREACHABLE = (
    "cannot reach {}",
    "Check the network. Commands that only read can use the cache, with --offline.",
)
# The first match wins. A row of WriteDenied applies only to a push.
_CAUSES: tuple[tuple[str, type[Error], str, str], ...] = (
    # The guard can see a race before Git does.
    (r"remote: skillsync: \S+: it has moved; fetch first", PushRaced, _RACED, "Try again."),
    (r"(?s)remote: skillsync: .*hook declined", RuleRefused, *_REFUSED),
    # These hold for every branch, though some hosts say them through a hook.
    (
        r"repo(sitory)?:? (\S+ )?((is|was) archived|is (in )?read.only)|to an archived project"
        r"|to a read-only GitLab instance",
        WriteDenied,
        "{} is archived or read-only",
        "Ask its owners to reopen it, or where its skills are kept now.",
    ),
    (r"is temporarily read-only", WriteDenied, "{} takes no push at present", "Try again later."),
    (
        r"has been marked as read only|deployment key is read-only"
        r"|deploy key(: .* is not authorized to write| does not have write access)",
        WriteDenied,
        "your SSH key may read {}, but not push to it",
        "Use a key of your own account, or have this deploy key given write access.",
    ),
    (r"TF401027.*'GenericContribute'.*scope 'branch'", RuleRefused, *_REFUSED),
    (
        r"GH00[1789]:|push cannot contain secrets|to create or update workflow"
        r"|TF401027.*'ForcePush'",
        PushRefused,
        *_REFUSED,
    ),
    (
        r"write access to repository not granted|permission to \S+ denied|TF401027"
        r"|not allowed to (push code to this project|upload code)|is not authorized to write"
        r"|user permission denied for writing|remote error: insufficient permissions",
        WriteDenied,
        *_NO_WRITE_ACCESS,
    ),
    # Before the rest, since a hook may say anything at all.
    (
        r"hook declined|protected branch|not allowed to push|GH0\d\d|must use a pull request"
        r"|hidden ref",
        RuleRefused,
        *_REFUSED,
    ),
    (
        r"(error:|HTTP) (429|503)\b|too many (concurrent )?requests|requested too many times"
        r"|rate limit|request due to load|exceeding usage of resource",
        Overloaded,
        "{} is overloaded, or is limiting requests",
        "Try again in a minute. If many machines follow it, its owners can say how many with "
        "`machines` in registry.toml.",
    ),
    (
        r"no space left|disk quota|file too large",
        Error,
        "there is no room to work with {}",
        "Free some disk space and try again.",
    ),
    (
        r"insufficient permission|unable to create temporary object|\.lock': permission denied",
        PushRefused,
        "{} cannot be written to",
        "Check who owns it and its permissions.",
    ),
    (
        r"bad config line|bad \w+ config value",
        Error,
        "Git cannot read its settings for {}",
        "Mend the setting that it names.",
    ),
    (
        r"fetch first|non-fast-forward|cannot lock ref|failed to update ref|failed to lock"
        r"|incorrect old value|reference already exists|\(stale info\)|TF401028",
        PushRaced,
        _RACED,
        "Try again.",
    ),
    (r"does not support push options", PushOptionsUnsupported, "{} takes no push options", ""),
    (
        r"mismatched algorithms|does not support.*(object format|hash algorithm)",
        RemoteError,
        "{} is a SHA-256 repository, which skillsync cannot read",
        "Use a repository made with `git init --object-format=sha1`.",
    ),
    (
        r"filter '[^']*' not supported|dumb http transport does not support shallow",
        FilterRefused,
        "{} does not serve commits without their files",
        "Ask its owners to allow the filter `blob:none`.",
    ),
    (
        r"couldn't find remote ref|not our ref|unadvertised object|no such remote ref",
        MissingRef,
        "{} has no such branch, tag or commit",
        "Check its name.",
    ),
    (
        r"host key verification failed",
        AccessDenied,
        "the SSH host key of {} is unknown or has changed",
        "Connect once with `ssh` to check it.",
    ),
    (
        r"certificate (problem|verification failed|subject name)|self.signed certificate",
        RemoteError,
        "Git does not trust the TLS certificate of {}",
        "If your company has its own authority, name its file in Git's http.sslCAInfo.",
    ),
    (
        r"enforced SAML SSO|cannot find valid SSO session",
        AccessDenied,
        "{} needs your organisation's single sign-on",
        "Sign on to the organisation in a browser. On GitHub, also authorize your token or SSH "
        "key for it, with Configure SSO in your settings.",
    ),
    (
        r"has an IP allow list enabled",
        AccessDenied,
        "{} does not admit this network",
        "Connect through your organisation's network, or ask its owners.",
    ),
    (
        r"(git access|pulling|pushing) over \w+ is not allowed",
        AccessDenied,
        "{} is not served over this transport",
        "Look at the addresses on the repository's page.",
    ),
    (r"could not read (username|password)", NeedsPassword, *_NO_CREDENTIALS),
    (r"(error:|HTTP) 403|repository access denied", WriteDenied, *_NO_WRITE_ACCESS),
    (
        r"authentication failed|permission denied \(|(error:|HTTP) 40[13]|access denied"
        r"|permission to .* denied|invalid credentials|access to repository not granted|TF401027"
        r"|is not authorized to read|not allowed to download code|SSH key has expired",
        AccessDenied,
        *_NO_CREDENTIALS,
    ),
    (
        r"ssh: connect to host|cannot run ssh|ssh: (command )?not found",
        NoSsh,
        *_UNREACHABLE,
    ),
    (
        r"repository( '.*')? not found|cannot find repository|looking for could not be found"
        r"|does not exist or you do not have|does not appear to be a git repository",
        NoRepository,
        *_NOT_FOUND,
    ),
    (r"not found|not a git repository", RemoteError, *_NOT_FOUND),
    (r"error: 504|HTTP 504", TimedOut, "a proxy stopped waiting for {}", "Try again."),
    (
        r"could not resolve|connection (refused|reset|timed out)|failed to connect|unreachable"
        r"|couldn't connect|no route to host|operation timed out|(error:|HTTP) 502\b",
        Unreachable,
        *_UNREACHABLE,
    ),
)
_NOISE = re.compile(
    r"hint:|Done$|To |(remote: *)?(Total|Enumerating|Delta|Resolving|(error:|=+)?$)|.*\d+% \("
)


def without_address(source: Source, output: str) -> str:
    """Remove the source's address, which may well hold a word like `unreachable`."""
    return output.replace(source.location, "")


def explain(source: Source, output: str, *, pushing: bool = False) -> Error:
    """Return the error that git's output stands for. GitHub words a refused read as a write."""
    labelled = output.replace(source.location, source.label)
    lines = [line.strip() for line in re.split(r"[\r\n]", labelled)]
    if any(line.startswith("remote: skillsync: ") for line in lines):  # the guard says it best
        lines = [line.removeprefix("remote: ") for line in lines if line.startswith("remote: ")]
    said = redact("; ".join(line for line in lines if not _NOISE.match(line))[:1000])
    for pattern, kind, message, hint in _CAUSES:
        if kind is WriteDenied and not pushing:
            continue
        if re.search(pattern, without_address(source, output), re.IGNORECASE):
            return kind(f"{message.format(source.label)} (git: {said})", hint)
    return RemoteError(f"Git failed on {source.label} (git: {said})", "Run `skillsync doctor`.")
