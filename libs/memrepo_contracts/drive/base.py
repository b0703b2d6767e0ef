"""What all requests to a drive share, and the check that every drive has an owner."""

from pydantic import ConfigDict, Field

from memrepo_contracts.ids import DriveId, partition_of
from memrepo_contracts.messages import Readiness, Reply, Request

BINARY = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class DriveRequest(Request[Reply]):
    drive: DriveId

    @property
    def subject(self) -> str:
        return self.channel.format(partition=partition_of(self.drive))


class WriteRequest(DriveRequest[Reply]):
    """A request that makes at most one commit, however often it arrives. `operation` identifies it."""

    writes = True

    operation: str
    keyed: bool = Field(description="The caller chose the id and may send it again for a day.")


class CheckDrives(Request[Readiness]):
    """Returns whether every partition has a live owner. Any instance answers."""

    channel = "memrepo.drives.ready"
    reply = Readiness
