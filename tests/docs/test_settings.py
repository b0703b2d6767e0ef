"""The settings page has exactly the settings that the code reads, with their defaults and their readers."""

import re
from pathlib import Path

from pydantic import SecretStr

from memrepo_client.environment import LOCAL_URL
from memrepo_dreaming.settings import DreamingSettings
from memrepo_drive.settings import DriveSettings
from memrepo_gateway.settings import GatewaySettings
from memrepo_policy.settings import PolicySettings
from memrepo_runtime.settings import RuntimeSettings

ROOT = Path(__file__).resolve().parents[2]
SERVICES = {"gateway": GatewaySettings, "policy": PolicySettings, "drive": DriveSettings, "dreaming": DreamingSettings}
SERVICE_PART, CLIENT_PART = (ROOT / "docs/settings.md").read_text().split("## The client, the command and the hook")
UNITS = {"": 1, "MiB": 1 << 20, "GiB": 1 << 30, "day": 86_400, "days": 86_400}


def rows_in(text):
    """Yield each setting's name, its default, and its "Read by" cell or else the heading above it."""
    for line in text.splitlines():
        if line.startswith("## "):
            heading = line.lower()
        elif line.startswith("| `"):
            names, default, *rest = (cell.strip() for cell in line.strip("|").split("|"))
            for name in re.findall(r"`(\w+)`", names):
                yield name, parsed(default), rest[0] if len(rest) == 2 else heading


def parsed(default):
    if number := re.fullmatch(r"([\d,]+) ?(\w*)", default):
        return int(number[1].replace(",", "")) * UNITS[number[2]]
    return {"none": None, "`true`": True}.get(default, default.strip("`"))


def default_of(field):
    if field.is_required():
        return "required"
    value = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
    return None if value == "" else value


def test_the_services_settings_have_their_defaults_and_readers():
    documented = [
        (service, name, default)
        for name, default, readers in rows_in(SERVICE_PART)
        for service in SERVICES
        if service in readers or "all services" in readers
    ]
    # A service may be stricter about a shared setting, as the gateway is about API_KEY. The row's text says so.
    in_code = [
        (service, name.upper(), default_of(field))
        for service, model in SERVICES.items()
        for name, field in (model.model_fields | RuntimeSettings.model_fields).items()
    ]
    assert sorted(documented, key=str) == sorted(in_code, key=str)


def test_the_clients_settings_have_their_defaults():
    source = "".join(path.read_text() for name in ("cli", "client") for path in ROOT.glob(f"libs/*_{name}/**/*.py"))
    read = set(re.findall(r'(?:setting\("|environ\.get\("MEMREPO_)([A-Z_]+)"', source))
    of_services = {name for name, _, _ in rows_in(SERVICE_PART)}
    documented = {name: default for name, default, _ in rows_in(CLIENT_PART)}
    assert set(documented) <= read <= set(documented) | of_services

    defaults = dict(re.findall(r'setting\("(\w+)"\) or "([^"]+)"', source))
    defaults |= {"URL": LOCAL_URL, "DATA_DIR": re.search(r'Path\(folder or "(.*?)", "api-key"\)', source)[1]}
    assert {name: default for name, default in documented.items() if default} == defaults


def test_no_page_names_a_setting_that_does_not_exist():
    known = {name for name, _, _ in rows_in(SERVICE_PART + CLIENT_PART)}
    for_tools = set(re.findall(r"`MEMREPO_(\w+)`", CLIENT_PART))
    tools = "".join(path.read_text() for path in (ROOT / "docker-compose.yml", *ROOT.glob("scripts/**/*.py")))
    assert [name for name in for_tools if f"MEMREPO_{name}" not in tools] == []

    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert set(re.findall(r"MEMREPO_([A-Z_]*[A-Z])\b", manual)) - known - for_tools == set()
