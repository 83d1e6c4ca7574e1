"""Archives, and a web host on loopback that serves them."""

import hashlib
import io
import json
import tarfile
import zipfile
from contextlib import suppress

from skillsync.git.downloads.site import SCHEMA
from tests.servers import GitServer, _Handler

WELL_KNOWN = "/.well-known/agent-skills"


class WebHost(GitServer):
    """Serves `files` by path: bytes, or a status, headers and bytes. `seen` has each request."""

    def __init__(self, root, **options):
        super().__init__(root, **options)
        self._http.RequestHandlerClass = _FileHandler
        self.files, self.seen = {}, []

    def publish(self, prefix, skills, **wrong):
        """Serve an index of `skills`, each a SKILL.md's text or an archive's bytes."""
        entries = []
        for name, content in skills.items():
            is_text = isinstance(content, str)
            data = content.encode() if is_text else content
            self.files[f"{prefix}{WELL_KNOWN}/{name}/content"] = data
            entry = {
                "name": name,
                "type": "skill-md" if is_text else "archive",
                "url": f"{name}/content",
                "digest": f"sha256:{hashlib.sha256(data).hexdigest()}",
            }
            entries.append(entry | wrong.get(name, {}))
        index = json.dumps({"$schema": SCHEMA, "skills": entries})
        self.files[f"{prefix}{WELL_KNOWN}/index.json"] = index.encode()


class _FileHandler(_Handler):
    def do_GET(self):
        host = self.server.host
        found = host.files.get(self.path, (404, {}, b""))
        if isinstance(found, bytes):
            etag = f'"{hashlib.sha1(found).hexdigest()}"'
            is_same = self.headers.get("If-None-Match") == etag
            found = (304, {}, b"") if is_same else (200, {"ETag": etag}, found)
        if host.login and self.headers.get("Authorization") != host.login:
            found = (401, {"WWW-Authenticate": host.login.split()[0]}, b"")
        status, headers, content = found
        host.seen.append((self.path, status, self.headers.get("Authorization")))
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content)


def zipped(files, modes=None, comment=b""):
    """Return a zip. Only the paths in `modes` are as from Unix."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = comment
        for path, content in files.items():
            info = zipfile.ZipInfo(path)
            info.create_system = 3 if path in (modes or {}) else 0
            info.external_attr = (modes or {}).get(path, 0) << 16 or 0x20
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files, **details):
    """Return a .tar.gz. A file's content is text, or the attributes of its TarInfo."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", **details) as archive:
        for path, content in files.items():
            info, data = tarfile.TarInfo(path), b""
            if isinstance(content, dict):
                for name, value in content.items():
                    setattr(info, name, value)
            else:
                data = content.encode()
                info.size, info.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()
