"""nginx with TLS, set up as the server's guide says."""

import re
import socket
import subprocess
from contextlib import contextmanager

from tests.harness import ROOT, eventually, write

GUIDE = (ROOT / "docs/guides/server.md").read_text()


@contextmanager
def nginx(folder, ports):
    """Run the guide's server block, and yield its URL and its certificate."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    block = re.findall(r"```nginx\n(.*?)```", GUIDE, re.DOTALL)[0]
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl", str(folder))
    replica = re.findall(r"server 127.0.0.1:8765.*", block)[0]
    block = block.replace(replica, " ".join(replica.replace("8765", one) for one in ports))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    settings = (
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {scratch} {block} }}"
    )
    write(folder, {"nginx.conf": settings})
    request = "openssl req -x509 -nodes -days 2 -newkey rsa:2048 -keyout skills.key -out skills.pem"
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([*request.split(), *names], cwd=folder, check=True, capture_output=True)
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            eventually((folder / "pid").exists)
            yield f"https://localhost:{port}", folder / "skills.pem"
        finally:
            process.kill()
