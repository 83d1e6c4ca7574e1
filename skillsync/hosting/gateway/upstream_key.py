"""Who may use the server's own key to the upstream, and for which requests.

That key opens the team's whole account, with its files and everyone's stored conversations.
"""

import re

from skillsync.hosting.gateway import llm_apis
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.roles.refusals import Refused

_INFERENCE = (
    *llm_apis.PATHS,
    "/v1/completions",
    "/v1/responses/compact",
    "/v1/embeddings",
    "/v1/moderations",
    "/v1/rerank",
    "/v1/audio/speech",
    "/v1/audio/transcriptions",
    "/v1/audio/translations",
    "/v1/images/edits",
    "/v1/images/generations",
    "/v1/images/variations",
)
_TOKEN_COUNTS = ("/v1/messages/count_tokens", "/v1/responses/input_tokens")
# The list, or one entry of it. A model's name can hold slashes, but nothing that leads elsewhere.
_MODELS = re.compile(r"/v1/models(/[\w@][\w.:@+-]*)*", re.ASCII)


def check_use(backend: ServerBackend, method: str, path: str) -> None:
    """Raise Refused unless this caller may send this request with the server's key."""
    if backend.person and not backend.agent:
        raise Refused(
            "only a token that was made for an agent may use this server's upstream key",
            "Ask whoever runs the server for one, from `skillsync token create --agent`.",
        )
    if not _is_allowed(method, path.removesuffix("/")):
        raise Refused(
            "this server's upstream key is only for inference, token counts and the list of models",
            "Send this request to the service itself, with a key of your own.",
        )


def _is_allowed(method: str, path: str) -> bool:
    if method == "GET":
        return _MODELS.fullmatch(path) is not None
    return method == "POST" and path in (*_INFERENCE, *_TOKEN_COUNTS)
