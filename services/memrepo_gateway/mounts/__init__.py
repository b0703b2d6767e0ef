"""Teams' and guests' drives that a session uses beside its own. Start with `mounter.py`."""

from memrepo_gateway.mounts.guests import Guests
from memrepo_gateway.mounts.mounted_by import MountedBy
from memrepo_gateway.mounts.mounter import LoadedMount, Mounter, git_url

__all__ = ["Guests", "LoadedMount", "MountedBy", "Mounter", "git_url", "mounted_by", "routes"]
