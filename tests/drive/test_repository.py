"""The commits, trees and packs that the service encodes itself, checked by git."""

import random

import pytest

from memrepo_drive.git.commits import CommitTrailer
from memrepo_drive.git.objects import Objects
from memrepo_drive.git.pack_cache import PackCache
from memrepo_drive.git.pack_writer import pack_recent
from memrepo_drive.git.program import fold
from memrepo_drive.git.repository import Repository
from memrepo_drive.log.records import Record, decode_record, encode_record
from memrepo_notes.files.files import File, changed_paths
from tests.support.platform import git

NAMES = ["a", "a.md", "a-", "a/b", "a/c/d", "a0", "é/x", "b/a", "b"]


def next_files(rng, files):
    files = dict(files)
    for path in rng.sample(NAMES, rng.randint(1, 3)):
        old = files[path].data if path in files else b"x" * 100
        files = {
            other: file
            for other, file in files.items()
            if not (f"{other}/".startswith(f"{path}/") or path.startswith(f"{other}/"))
        }
        at = rng.randint(0, len(old))
        # Few contents, so that a file often returns to a version that it had.
        data = rng.choice(
            [old[:at] + rng.randbytes(rng.choice([1, 300])) + old[at:], b"x" * 100, b"x" * 100 + b"y", None]
        )
        if data:
            files[path] = File(data)
    return files | {
        "MEMORY.md": File(files["MEMORY.md"].data + b"- line\n" if files.get("MEMORY.md") else b"#" * 70_000)
    }


@pytest.mark.parametrize("seed", range(4))
def test_every_revision_reads_back_from_the_log_from_packs_and_in_git(tmp_path, seed):
    rng = random.Random(seed)
    git(tmp_path, "init", "--quiet", "--bare")
    folder = PackCache(tmp_path, "drive")
    folder.path = tmp_path / "objects"
    repository, replayed = Repository(Objects(), None), Objects()
    expected, packs = {}, []
    for serial in range(150):
        files = next_files(rng, repository.files)
        trailer = CommitTrailer(format=1, serial=serial, at=serial, actor="platform")
        commit = repository.commit(files, changed_paths(repository.files, files), "Save", trailer)
        expected[commit.id] = {path: file.data for path, file in files.items()}
        record = encode_record(Record(format=1, previous=0, tip=commit.id), repository.unlogged)
        repository.unlogged = {}
        for oid, delta in decode_record(record)[1].items():
            replayed.keep(oid, delta)
        if serial in (10, 125):
            packs += folder.files(str(serial))
            with folder.adding(str(serial)) as written:
                pack_recent(repository.objects, written)
            for objects in (repository.objects, replayed):
                objects.use_packs(folder.path, packs)
                objects.forget(dict(objects.recent))

    for reader in (repository, Repository(replayed, commit.id)):
        for revision, files in expected.items():
            assert {path: file.data for path, file in reader.files_at(reader.find(revision)).items()} == files
    with folder.adding("recent") as written:
        pack_recent(repository.objects, written)
    with folder.adding("folded") as written:
        fold(folder, packs, repository.objects, written)
    git(tmp_path, "update-ref", "HEAD", commit.id)
    git(tmp_path, "verify-pack", *map(str, tmp_path.glob("objects/pack/*.idx")))
    for alone in (False, True):
        for name in ("10", "125", "recent") if alone else ():
            folder.discard(name)
        git(tmp_path, "fsck", "--strict", "--full")
        assert git(tmp_path, "rev-list", "--reverse", "HEAD").split() == list(expected)
        assert (
            set(git(tmp_path, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")[:-1]) == expected[commit.id].keys()
        )
