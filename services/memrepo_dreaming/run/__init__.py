"""Runs a dream: gathers its inputs, has it planned, and saves the plan."""

from memrepo_dreaming.run import org_settings
from memrepo_dreaming.run.allowance import TokenShare
from memrepo_dreaming.run.asked_queue import AskedQueue
from memrepo_dreaming.run.dreamer import Dreamer
from memrepo_dreaming.run.inputs import DREAM, InputReader
from memrepo_dreaming.run.reverts import RevertFollower
from memrepo_dreaming.run.save_plan import PlanSaver
from memrepo_dreaming.run.withdraw import withdraw_sessions

__all__ = [
    "DREAM",
    "AskedQueue",
    "Dreamer",
    "InputReader",
    "PlanSaver",
    "RevertFollower",
    "TokenShare",
    "org_settings",
    "withdraw_sessions",
]
