"""Imports notes or facts: `unpack.py` checks it outside the writer, then `apply.py` merges it."""

from memrepo_drive.imports.apply import CheckedImport, Importer
from memrepo_drive.imports.unpack import Unpacker

__all__ = ["CheckedImport", "Importer", "Unpacker", "beside_git", "bundle_reader"]
