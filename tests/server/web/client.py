"""A browser without a browser: cookies, forms and links, over plain HTTP."""

import html
import io
import re
import zipfile
from html.parser import HTMLParser
from http.cookies import SimpleCookie
from types import SimpleNamespace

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

    def post(self, path, /, status=200, files=None, headers=None, **fields):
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

    def press(self, page, label, status=200, files=None, **typed):
        """Send the form of `page` that has this button, as a browser would, with more `typed`."""
        [form] = [one for one in forms(page) if label in one.buttons]
        assert typed.keys() <= form.names, form.names
        fields = form.fields | typed | form.buttons[label]
        sent = {name: re.sub("\r?\n", "\r\n", value) for name, value in fields.items()}
        return self.post(form.action.partition("#")[0], status, files, **sent)


class _FormReader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._open = [], None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append(SimpleNamespace(**given, fields={}, names=set(), buttons={}))
        elif tag in ("textarea", "button"):
            self._open = given | {"content": ""}
        elif tag == "input" and "name" in given and given["type"] != "file":
            self.forms[-1].names.add(given["name"])
            if given["type"] != "checkbox" or "checked" in given:
                unsaid = "on" if given["type"] == "checkbox" else ""
                self.forms[-1].fields[given["name"]] = given.get("value", unsaid)

    def handle_data(self, data):
        if self._open:
            self._open["content"] += data

    def handle_endtag(self, tag):
        given, name = self._open, (self._open or {}).get("name")
        if tag == "textarea" and name:
            self.forms[-1].names.add(name)
            self.forms[-1].fields[name] = given["content"].removeprefix("\n")
        elif tag == "button" and self.forms:
            self.forms[-1].buttons[given["content"]] = {name: given["value"]} if name else {}
        self._open = None


def forms(answer):
    """The page's forms, each with its `action`, `fields` and `buttons`."""
    reader = _FormReader()
    reader.feed(answer.text)
    return reader.forms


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
