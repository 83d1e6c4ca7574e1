"""Where a request goes under a base URL, and what goes with a lesson."""

import asyncio

import httpx2
import pytest

from skillsync.server.gateway import upstream
from skillsync.server.gateway.upstream import Upstream
from skillsync.support.errors import Error

CHAT = "/v1/chat/completions"
ANTHROPIC = [(b"anthropic-version", b"2023-06-01")]
HOST = "http://127.0.0.1:1"
"""Nothing is sent there: each client has a transport that only notes its requests."""


def noting(paths, answer=lambda _: 200):
    def handle(request):
        paths.append((request.extensions.get("target") or request.url.raw_path).decode())
        body = httpx2.ByteStream(b'{"data": [], "from": "%b"}' % paths[-1].encode())
        return httpx2.Response(answer(paths[-1]), stream=body)

    return httpx2.MockTransport(handle)


def service_at(base, transport):
    service = Upstream(HOST + base, None)
    service.client = httpx2.AsyncClient(transport=transport)
    service._sync_client = httpx2.Client(transport=transport)
    return service


def send(service, path, headers=()):
    response = asyncio.run(service.send("POST", path.encode(), list(headers), b""))
    return response.status_code, asyncio.run(response.aread()).decode()


@pytest.mark.parametrize(
    ("base", "openais", "anthropics"),
    [
        ("", "/v1", ""),
        ("/v1/", "/v1", ""),
        ("/api/v1", "/api/v1", "/api"),
        *((one, one, one) for one in ("/serving-endpoints", "/v1beta/openai/", "/api/v4")),
    ],
)
def test_requests_go_where_the_services_own_client_would_send_them(
    openai, anthropic, base, openais, anthropics
):
    theirs, ours = [], []
    options = {"api_key": "k", "http_client": httpx2.Client(transport=noting(theirs))}
    gpt = openai.OpenAI(base_url=HOST + openais, **options)
    claude = anthropic.Anthropic(base_url=HOST + anthropics, **options)
    for client in (gpt, claude):
        client.models.list()
    gpt.chat.completions.create(model="m", messages=[])
    claude.messages.create(model="m", messages=[], max_tokens=1)
    service = service_at(base, noting(ours))
    for path, headers in (("/v1/models", ()), ("/v1/models", ANTHROPIC)):
        send(service, path, headers)
    for path in (CHAT, "/v1/messages"):
        send(service, path)
    for path in (CHAT, "/v1/messages"):
        service.post(path, {}, {})
    assert ours == theirs + theirs[2:]


@pytest.mark.parametrize("root", ["/api", "/api/v1"])
def test_a_path_that_lacks_only_its_v1_still_works_and_is_tried_until_one_has(root):
    paths, route = [], f"{root}/chat/completions"
    service = service_at("/api", noting(paths, lambda path: 200 if path == route else 404))
    status, body = send(service, "/v1/nothing")
    assert status == 404 and "/api/nothing" in body and len(paths) == 2
    assert send(service, CHAT)[0] == 200
    paths.clear()
    send(service, CHAT)
    send(service, "/v1/nothing")
    service.post(CHAT, {}, {})
    assert paths == [route, f"{root}/nothing", route]


@pytest.mark.parametrize(
    ("betas", "sent"),
    [
        ([b"oauth-2025-04-20", b"a, b"], ["oauth-2025-04-20,a, b", "oauth-2025-04-20"]),
        ([b"context-1m-2025-08-07"], ["context-1m-2025-08-07", None]),
        ([], [None]),
    ],
)
def test_a_lesson_that_is_refused_is_asked_again_with_only_the_beta_of_its_login(
    model, betas, sent
):
    model.script = lambda call: call.answer(status=400)
    credentials = upstream.credentials([(b"anthropic-beta", beta) for beta in betas])
    with pytest.raises(Error, match="answered 400"):
        Upstream(model.url, None).post("/v1/messages", {}, credentials)
    assert [seen.headers.get("anthropic-beta") for seen in model.seen] == sent
