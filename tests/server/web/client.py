"""A browser without a browser: cookies, forms and links, over plain HTTP."""

import html
import io
import re
import zipfile
from http.cookies import SimpleCookie

_BOUNDARY = "a-boundary-that-no-file-holds"


class Visitor:
    def __init__(self, server, token=None):
        self.server = server
        self.cookies = {"skillsync_token": token} if token else {}

    def get(self, path, status=200, body=None, headers=None):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        answer = self.server.request(path, body, headers={"Cookie": cookie} | (headers or {}))
        assert status in (None, answer.status), (path, answer.status, words(answer))
        for line in answer.headers.get_all("Set-Cookie", []):
            self.cookies |= {name: one.value for name, one in SimpleCookie(line).items()}
        return answer

    def hidden(self, path):
        page = self.get(path, None).text
        return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page))

    def post(self, path, status=200, files=None, headers=None, **fields):
        parts = [(f'name="{name}"', value) for name, value in fields.items()]
        parts += [(f'name="files"; filename="{n}"', data) for n, data in (files or {}).items()]
        body = b"".join(
            f"--{_BOUNDARY}\r\nContent-Disposition: form-data; {about}\r\n\r\n".encode()
            + (data.encode() if isinstance(data, str) else data)
            + b"\r\n"
            for about, data in parts
        )
        kind = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}
        return self.get(path, status, body + f"--{_BOUNDARY}--".encode(), kind | (headers or {}))

    def submit(self, path, status=200, **fields):
        """The form on that page, with its hidden fields."""
        return self.post(path.partition("?")[0], status, **self.hidden(path) | fields)


def words(answer):
    """The text of the page's main part."""
    main = answer.body.decode(errors="replace").rpartition("<main")[2].partition(">")[2]
    spaced = re.sub(r"</t[dh]>|</h\d>", " ", main.partition("</main>")[0])
    return " ".join(html.unescape(re.sub("<[^>]*>", "", spaced)).split())


def links(answer):
    return [html.unescape(link) for link in re.findall(r'(?:href|src)="(/[^"#]*)', answer.text)]


def listed(answer):
    return re.findall(r'<h2><a href="/skills/[^"]*">([^<]*)', answer.text)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """Keys are names or `ZipInfo`s."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data, method)
    return buffer.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {
            entry.filename: (archive.read(entry), entry.external_attr >> 16 & 0o777)
            for entry in archive.infolist()
        }
