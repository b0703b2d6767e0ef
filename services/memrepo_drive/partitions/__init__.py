"""Decides which instance of the service answers for which drives. Start at `leases.py`."""

from memrepo_drive.partitions.leases import Leases
from memrepo_drive.partitions.ownership import BUCKET, Ownership

__all__ = ["BUCKET", "Leases", "Ownership", "ownership"]
