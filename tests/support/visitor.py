"""A browser without a screen or a script: it keeps cookies, follows links and sends forms."""

from html.parser import HTMLParser

import httpx

from tests.support.platform import ok


def viewer(platform, role="member", **given):
    return ok(platform.call("POST", "/viewers", {"org": platform.org, "user": "ada", "role": role, **given}), 201)


class Shown(HTMLParser):
    """`tags` has each element's name, attributes and text. `forms` has each form's hidden fields, by its address."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.url = response, response.status_code, response.url
        self.tags, self.forms, self._open = [], {}, []
        self.feed(response.text)
        self.text = " ".join(self.tags[0]["text"].split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(found := {**dict(attrs), "tag": tag, "text": ""})
        if tag == "form":
            self._form = self.forms.setdefault(found.get("action"), {})
        if tag == "input" and found.get("type") == "hidden":
            self._form.setdefault(found["name"], found["value"])
        if tag not in ("input", "meta", "link", "hr"):
            self._open.append(found)

    def handle_endtag(self, tag):
        if tag not in ("input", "meta", "link", "hr"):
            assert self._open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self._open:
            element["text"] += data

    def all(self, tag=None, **attributes):
        wanted = {name.rstrip("_"): value for name, value in attributes.items()} | ({"tag": tag} if tag else {})
        return [found for found in self.tags if wanted.items() <= found.items()]

    def link(self, text):
        return next(found["href"] for found in self.all("a") if found["text"].strip() == text)

    def form(self, ending):
        return next((action, fields) for action, fields in self.forms.items() if action.endswith(ending))


class Visitor(httpx.Client):
    def __init__(self, platform, transport=None):
        base = platform.http.base_url
        options = {"follow_redirects": True, "trust_env": False, "verify": False, "timeout": 60}
        super().__init__(base_url=base, transport=transport, headers={"Accept": "text/html"}, **options)
        self.platform = platform

    def enter(self, role="member", **given):
        return self.open(viewer(self.platform, role, **given)["url"])

    def open(self, address, **more):
        return Shown(self.get(address, **more))

    def follow(self, page, text):
        return self.open(page.link(text))

    def submit(self, page, ending, headers=None, **fields):
        action, hidden = page.form(ending)
        return Shown(self.post(action, data=hidden | fields, headers=headers))
