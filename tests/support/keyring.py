"""One platform key of each kind. `ORG` and `sister` are in the enterprise `group`, and `rival` is in `others`."""

import json

from tests.support.platform import ok

ORG, ENTERPRISE = "acme/é 1,=", "group"
ORG_PATH = "/orgs/acme%2F%C3%A9%201%2C%3D"

LIMITS = {
    "named": {},
    "enterprise": {"enterprise": ENTERPRISE},
    "org": {"org": ORG},
    "org-next": {"org": ORG},
    "blind": {"content": False},
    "blind-enterprise": {"enterprise": ENTERPRISE, "content": False},
    "blind-org": {"org": ORG, "content": False},
    "sister": {"org": "sister"},
    "rival": {"org": "rival"},
    "blind-rival": {"org": "rival", "content": False},
    "others": {"enterprise": "others"},
}
KEYS = {name: f"the-key-that-is-{name}" for name in LIMITS}
SETTING = json.dumps([{"key": KEYS[name], "name": name, **limits} for name, limits in LIMITS.items()])


def link(platform):
    for path, enterprise in ((ORG_PATH, ENTERPRISE), ("/orgs/sister", ENTERPRISE), ("/orgs/rival", "others")):
        ok(platform.call("PATCH", path, {"enterprise": enterprise}))
    platform.org = ORG
    return platform


def audit_log(platform, path=None, **params):
    path = path or (ORG_PATH if platform.org == ORG else f"/orgs/{platform.org}")
    return ok(platform.call("GET", f"{path}/audit", params=params))["entries"]
