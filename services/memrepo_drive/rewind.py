"""Takes a drive from a newer backup back to where an older one had it.

An erasure keeps every commit's place, serial and time. So the newer history, cut at the older one's last commit, is the
older history without what has been erased since.
"""

from io import BytesIO
from pathlib import Path

from memrepo_drive.backup import BackupLedger, as_segment
from memrepo_drive.git import Commit, Objects, PackCache, commits, open_cache, program
from memrepo_drive.log import read_segment

BackupFiles = tuple[bytes, bytes]  # a drive's bundle and its ledger


def rewind(older: BackupFiles, newer: BackupFiles) -> BackupFiles:
    """Return the newer backup of a drive, less all that was saved after the older one."""
    with open_cache(None) as cache:
        (was, old), (now, new) = _open(cache, older), _open(cache, newer)
        then, tip = _commit(old.objects, was.tip).trailer, _commit(new.objects, now.tip)
        # If the drive was emptied since, no commit is that old, and this ends at the first one.
        while tip.parent and (tip.trailer.serial > then.serial or tip.trailer.at > then.at):
            tip = _commit(new.objects, tip.parent)
        bundle = program.bundle(new._replace(tip=tip.id), None)
    operations = {receipt.operation for receipt in was.receipts}
    was.tip = tip.id
    was.receipts = [receipt for receipt in now.receipts if receipt.operation in operations]
    was.save_records = [record for record in now.save_records if record.serial <= tip.trailer.serial]
    return bundle, was.model_dump_json(exclude_defaults=True).encode()


def _open(cache: Path, files: BackupFiles) -> tuple[BackupLedger, program.ScratchRepo]:
    ledger, segment = as_segment(*files)
    pack_cache, objects = PackCache(cache, "rewind"), Objects()
    with pack_cache.adding("backup") as paths:
        read_segment(BytesIO(segment), paths)
    objects.use_packs(pack_cache.path, pack_cache.files("backup"))
    return ledger, program.ScratchRepo(pack_cache, objects.pack_files(), objects, ledger.tip, 0, 0)


def _commit(objects: Objects, revision: str) -> Commit:
    return commits.decode(revision, objects.read(bytes.fromhex(revision)))
