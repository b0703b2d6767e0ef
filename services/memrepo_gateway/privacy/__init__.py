"""Exporting, erasing and deleting what is held on a user. Start with `stores/interface.py`."""

from memrepo_gateway.privacy.delete_job import DeleteOrg, Deleter, DeleteUser
from memrepo_gateway.privacy.erase_job import Erase, Eraser, Erasure
from memrepo_gateway.privacy.export import Exporter
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.privacy.session_delete_job import DeleteSession, SessionDeleter

__all__ = [
    "DeleteOrg",
    "DeleteSession",
    "DeleteUser",
    "Deleter",
    "Erase",
    "Eraser",
    "Erasure",
    "Exporter",
    "JobQueue",
    "SessionDeleter",
    "delete_job",
    "erase_job",
    "routes",
    "session_delete_job",
]
