"""The SDK's own client, over both transports."""

import asyncio
import base64
import json
import shutil
import subprocess
import tarfile
from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

from skillsync.hosting import file_chunks
from skillsync.registry.read.pool import Found
from skillsync.registry.revision import Revision
from skillsync.server.mcp import extension
from skillsync.skill.package import File
from skillsync.support.errors import UsageError
from tests.harness import COMMAND, MARKER, ROOT, eventually, finish, read, skill_md, write
from tests.runtime.kit import shell
from tests.server.company import files

READING = {"search_skills", "list_skills", "get_skill", "skill_history", "apply_skill"}
WRITING = {"publish_skill", "save_skill", "record_outcome"}
BINARY = bytes(range(256)) * 9
ASSETS = {
    "SKILL.md": (skill_md("assets").encode(), False),
    "img/a logo.bin": (BINARY, False),
    "notes.txt": ("é€\r\n".encode() * 400, False),
    "run.sh": (b"#!/bin/sh\necho hi\n", True),
}


class Agent:
    def __init__(self, client):
        self.client = client
        self.skills = client.extension(SkillsClientExtension)

    async def call(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def refusal(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        return result.content[0].text

    async def tools(self):
        """Whether each only reads."""
        tools = (await self.client.list_tools()).tools
        assert all(tool.output_schema and tool.description for tool in tools)
        return {tool.name: tool.annotations.read_only_hint for tool in tools}

    async def verified(self, skill):
        folder = skill.uri.removesuffix("SKILL.md")
        paths = [resource.uri.removeprefix(folder) for resource in skill.resources]
        return [(await self.skills.read_file(skill, folder + path)).content for path in paths]


@asynccontextmanager
async def agent(transport):
    async with Client(transport, extensions=[SkillsClientExtension()]) as client:
        yield Agent(client)


def stdio(machine, *args):
    program, *rest = [*COMMAND, "mcp", *args]
    return StdioServerParameters(command=program, args=rest, env=machine.env, cwd=machine.project)


def data_of(file):
    return (
        file["content"].encode() if "content" in file else base64.b64decode(file["content_base64"])
    )


async def round_trip(agent, **where):
    """Whole, then in portions, then through the extension. Returns the whole."""
    sent = [
        {"path": path, "content_base64": base64.b64encode(data).decode(), "executable": runs}
        for path, (data, runs) in ASSETS.items()
    ]
    made = await agent.call("publish_skill", files=sent, **where)
    whole = await agent.call("get_skill", name="assets")
    assert whole["complete"] and (whole["revision"], whole["commit"]) == (1, made["commit"])
    assert {f["path"]: (data_of(f), f["executable"]) for f in whole["files"]} == ASSETS
    assert [file["path"] for file in whole["files"] if "content" not in file] == ["img/a logo.bin"]

    part = await agent.call("get_skill", name="assets", max_bytes=1000)
    assert not part["complete"] and [file["path"] for file in part["files"]] == ["SKILL.md"]
    assert 'name="assets@r1"' in part["instructions"] and len(part["listing"]) == len(ASSETS)
    for listed in part["listing"]:
        data, offset, asked = b"", 0, {"name": "assets@r1", "path": listed["path"]}
        while offset is not None:
            [file] = (await agent.call("get_skill", **asked, offset=offset, max_bytes=1003))[
                "files"
            ]
            assert len(data_of(file)) <= 1003
            data, offset = data + data_of(file), file.get("next_offset")
        assert (data, listed["executable"]) == ASSETS[listed["path"]]

    skill = (await agent.skills.get_skill("skill://assets/SKILL.md")).skill
    assert sorted(await agent.verified(skill)) == sorted(data for data, _ in ASSETS.values())
    assert (
        "Search first" in (await agent.call("get_skill", name="skillsync"))["files"][0]["content"]
    )
    return whole


def test_http(server, company):
    async def session():
        headers = {"Authorization": f"Bearer {company.token['root']}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            agent(streamable_http_client(f"{server.url}/mcp", http_client=http)) as root,
        ):
            tools = await root.tools()
            assert all(map(tools.get, READING)) and not any(tools[name] for name in WRITING)
            assert not tools.keys() & {"install_skill", "run_skill"}
            whole = await round_trip(root, folder="tools")
            assert whole["author"] == "Root <root@example.com>"
            gone = ["img/a logo.bin", "notes.txt"]
            cut = await root.call("publish_skill", files=files("assets"), base="r1", remove=gone)
            assert cut["notes"][0].startswith("this removed img/a logo.bin, notes.txt")
            for name in (str(company.bare), company.host.url("skills.git")):
                assert "not a URL or a path" in await root.refusal("get_skill", name=name)

    asyncio.run(session())


def test_stdio(ann, team, repo):
    ran = ann.home / "ran"
    contract = shell(f"echo noise >&2; touch {ran}; cat")
    repo.commit({"stray/SKILL.md": skill_md("stray"), "stray/skill.toml": contract})

    async def session():
        async with agent(stdio(ann, "--allow-run")) as mine:
            assert (await mine.tools()).keys() >= READING | WRITING | {"install_skill", "run_skill"}
            whole = await round_trip(mine)
            [copy, *_] = (await mine.call("install_skill", name="assets"))["copies"]
            assert copy["revision"] == 1 and read(ann.installed("assets")) == ASSETS

            await mine.call("save_skill", name="greet", description="Greets.", template="Hi {who}")
            filled = await mine.call("apply_skill", name="greet", params={"who": "Bob"})
            assert filled["text"].strip() == "Hi Bob"
            assert (await mine.call("record_outcome", name="greet", success=True))["uses"] == 1
            eventually(lambda: ann.git("for-each-ref", "refs/skillsync/outcomes", cwd=team))
            first = await mine.call("list_skills", limit=1)
            rest = await mine.call("list_skills", limit=1, cursor=first["next_cursor"])
            assert [page["skills"][0]["name"] for page in (first, rest)] == ["assets", "greet"]
            assert rest["next_cursor"] is None
            assert "not a cursor" in await mine.refusal("list_skills", cursor="-1")

            with (ann.config / "config.toml").open("a") as config:
                config.write(f'other = "{repo}"\n')
            assert "trust" in await mine.refusal("run_skill", name="stray", consent=True, yes=True)
            assert not ran.exists()
            sent = [*files("echo"), {"path": "skill.toml", "content": contract}]
            await mine.call("publish_skill", files=sent)
            assert (await mine.call("run_skill", name="echo", input=[1]))["output"] == [1]
            return whole

    whole = asyncio.run(session())
    folder = ann.installed("assets")
    assert (folder / MARKER).read_text() == whole["marker"]["content"]
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    shutil.rmtree(folder)
    assert "mode 444, or 555 where `executable`" in whole["instructions"]
    for file in (*whole["files"], whole["marker"]):
        write(folder, {file["path"]: data_of(file)})
        (folder / file["path"]).chmod(0o555 if file["executable"] else 0o444)
    assert {copy["state"] for copy in ann.json("status")} == {"ok"}


def test_read_only_stdio_writes_nothing_but_protocol(ann, team, repo):
    repo.commit({"good/SKILL.md": skill_md("good"), "bad/SKILL.md": "---\n: [\n---\n"})
    repo.git("push", "-q", team, "main")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    child = ann.start("mcp", "--read-only", stdin=subprocess.PIPE)

    def ask(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        child.stdin.write(json.dumps(message).encode() + b"\n")
        child.stdin.flush()
        return json.loads(child.stdout.readline())["result"]

    try:
        ask("initialize", **hello, clientInfo={"name": "test", "version": "1"})
        tools = ask("tools/list")["tools"]
        assert {tool["name"] for tool in tools} >= READING
        assert all(tool["annotations"]["readOnlyHint"] for tool in tools)
        listed = ask("tools/call", name="list_skills")["structuredContent"]
        assert [skill["name"] for skill in listed["skills"]] == ["good"]
        assert "skipped bad" in listed["notes"][0]
        assert ask("tools/call", name="publish_skill", arguments={"files": files("a")})["isError"]
    finally:
        assert finish(child).stdout == b""


def test_a_long_listing_stays_within_the_pages_that_clients_follow():
    def listed(name):
        package = {"SKILL.md": File(skill_md(name).encode())}
        return Found(SimpleNamespace(package=lambda _: package), Revision(name, name, name))

    skills = [listed(f"s{number}") for number in range(10_000)]
    page = extension._page(SimpleNamespace(skills_to_use=lambda: skills), None)
    assert int(page.next_cursor) * 100 >= len(skills)


@pytest.mark.parametrize(
    "sent",
    [
        [{"path": "a"}],
        [{"path": "a", "content": "", "content_base64": ""}],
        [{"path": "a", "content": ""}, {"path": "./a", "content": ""}],
        [{"path": "a", "content_base64": "no!"}],
        [{"path": "a", "content": "\ud800"}],
        [{"path": "a", "content": "The start", "next_offset": 9}],
    ],
)
def test_files_that_are_unclear_or_cut_short_are_refused(sent):
    with pytest.raises(UsageError):
        file_chunks.unpack(sent)


ARCHIVES = sorted(
    (ROOT.parent / "shared/data/skill-repos").glob("*.tar.gz"), key=lambda path: path.stat().st_size
)


@pytest.mark.skipif(not ARCHIVES, reason="the archives of public skill repositories are absent")
def test_real_skills_pass_the_verifying_client(ann, team, repo):
    with tarfile.open(ARCHIVES[0]) as tar:
        tar.extractall(repo.path, filter="data")
    repo.commit()
    repo.git("push", "-q", team, "main")

    async def session():
        async with agent(stdio(ann)) as mine:
            _, *skills = (await mine.skills.list_skills()).skills
            return [await mine.verified(skill) for skill in skills[:3]]

    fetched = asyncio.run(session())
    held = {data for data, _ in read(repo.path).values()}
    assert fetched and all(one and set(one) <= held for one in fetched)
