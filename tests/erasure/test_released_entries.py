"""Entries that commit 772699b stored are erased with their lineage and evidence too."""

import json
import tarfile
from pathlib import Path

import pytest

from scripts.launch import serving
from tests.erasure.looking import git_objects, transcript
from tests.support.platform import Platform
from tests.support.released import make


@pytest.mark.processes
def test_a_merged_entry_and_a_dreamt_one_of_the_first_release_go_and_the_rest_stays(tmp_path):
    with tarfile.open(Path(make.__file__).with_name("772699b.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with serving(tmp_path, make.SETTINGS) as server, Platform(server.url) as platform:
        platform.org = "acme"
        session = platform.open(external_id="first")
        merged, dreamt = session.read()["entries"]
        assert session.erase(entry=merged["id"])["lines"] == 2
        assert [one["text"] for one in session.erase(entry=dreamt["id"])["sentences"]] == [
            "From now on, write commit messages in the imperative."
        ]
        left = git_objects(session, tmp_path) + json.dumps([session.dreams(), transcript(session)])
        assert [word in left for word in ("pull requests", "imperative", "in cents")] == [False, False, True]
