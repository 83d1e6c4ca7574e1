"""Who may use the key that `--upstream-key-env` names, and for what."""

from tests.server.gateway.office import CHAT, KEY, chat
from tests.serving import Server

ALLOWED = (
    f"POST {CHAT}",
    "POST /v1/messages/?beta=true",
    "POST /v1/embeddings",
    "POST /v1/messages/count_tokens",
    "POST /v1/responses/input_tokens",
    "GET /v1/models?limit=5",
    "GET /v1/models/org%2Fname-3.1:8b",
)
REFUSED = (
    "DELETE /v1/files/file-1",
    "GET /v1/files",
    "POST /v1/fine_tuning/jobs",
    "POST /v1/messages/batches",
    "DELETE /v1/models/ft:ours",
    f"GET {CHAT}",  # which lists everyone's stored completions
    f"POST {CHAT}/chatcmpl-1",
    "GET /v1/responses/resp_1",
    "GET /v1/models/../files",
    "GET /v1/models/%252e%252e/files",
    "GET /v1/models/..;/files",
)


def statuses(server, token, requests):
    pairs = (request.split() for request in requests)
    return {server.request(path, token=token, method=method).status for method, path in pairs}


def check_routes(server, model, token):
    model.script = lambda call: call.answer()
    assert statuses(server, token, REFUSED) == {403} and not model.seen
    assert statuses(server, token, ALLOWED) == {200}
    assert [KEY in repr(seen.headers) for seen in model.seen] == [True] * len(ALLOWED)


def test_a_token_that_is_for_no_agent_cannot_use_it_whatever_its_role(server, office, model):
    for token in (office.token(None, "nobody"), office.token(None, "root")):
        assert statuses(server, token, ALLOWED + REFUSED) == {403}
        assert "token create --agent" in chat(server, token).json["error"]["message"]
    assert statuses(server, office.token("dba", "nobody"), ALLOWED) == {403}
    assert not model.seen


def test_an_agents_token_uses_it_only_for_inference_counts_and_models(server, office, model):
    token = office.token("dba", "reader")
    check_routes(server, model, token)
    chat(server, token, headers={"X-HTTP-Method-Override": "GET"})
    assert "x-http-method-override" not in model.seen[-1].headers


def test_so_does_the_user_of_an_open_server(office, model):
    options = ("--registry", office.bare, "--upstream", model.url, "--upstream-key-env", "KEY")
    with Server(office.machine("keyed"), *options, interval=60, env={"KEY": KEY}) as server:
        check_routes(server, model, None)
