"""One `DriveDataStore` for each place that holds something of a drive. Start with `interface.py`."""

from memrepo_gateway.privacy.stores.activity import DreamScheduleData, NoteUseData
from memrepo_gateway.privacy.stores.host_fingerprints import HostFingerprints
from memrepo_gateway.privacy.stores.host_transcripts import HostTranscriptData
from memrepo_gateway.privacy.stores.in_flight import StagedBodyData
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.privacy.stores.orders import ErasureOrder, ErasureOrderData, OpenOrder
from memrepo_gateway.privacy.stores.services import DreamData, DriveHistoryData, MembershipData, leave_teams
from memrepo_gateway.privacy.stores.sessions import MountedByData, SessionData
from memrepo_gateway.privacy.stores.tally import ErasureTally
from memrepo_gateway.privacy.stores.transcripts import TranscriptData

__all__ = [
    "DreamData",
    "DreamScheduleData",
    "DriveDataStore",
    "DriveDeletion",
    "DriveErasure",
    "DriveExport",
    "DriveHistoryData",
    "ErasureOrder",
    "ErasureOrderData",
    "ErasureTally",
    "HostFingerprints",
    "HostTranscriptData",
    "MembershipData",
    "MountedByData",
    "NoteUseData",
    "OpenOrder",
    "SessionData",
    "StagedBodyData",
    "TranscriptData",
    "leave_teams",
]
