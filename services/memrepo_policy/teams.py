"""Answers the requests on `memrepo.teams.*`. A team is stored like a member, so it is also deleted like one."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.messages import Done
from memrepo_contracts.policy import PolicyChanged, Switched
from memrepo_contracts.problems import Problem, bad_cursor
from memrepo_contracts.teams import LeaveTeams, ListedTeam, ListTeams, SetTeam, Team, TeamAccess, TeamPage
from memrepo_policy.changes import ChangePublisher, with_outbox_items
from memrepo_policy.store import PolicyStore, StoredMember, is_being_deleted, member_key
from memrepo_policy.team_store import TeamStore
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.service import Clock

_AT_ONCE = 32


@dataclass(frozen=True)
class TeamHandlers:
    store: PolicyStore
    team_store: TeamStore
    changes: ChangePublisher
    clock: Clock

    async def handle(self, request: SetTeam | ListTeams | LeaveTeams) -> BaseModel:
        match request:
            case SetTeam(members=None):
                return Switched[Team](value=await self._read(request))
            case SetTeam():
                return await self._set(request, request.members or {})
            case ListTeams():
                return await self._list(request)
        await self.team_store.remove_member(request.member)
        org, _ = await self.store.of_drive(request.member)
        # An organization's deletion does this once, at its end.
        if not (org and org.deleting):
            await self.team_store.shred_old_pages(ids.split_drive(request.member)[0])
        return Done()

    async def _read(self, request: SetTeam) -> Team:
        drive = ids.team_drive_of(request.org, request.team)
        org, (team, _) = await self.store.of_drive(drive)
        if team is None or team.roster is None or is_being_deleted(org, team):
            raise Problem("not_found", "There is no such team. PUT its members to make it.")
        return Team(team=request.team, drive=drive, members=await self.team_store.members(drive, team.roster))

    async def _set(self, request: SetTeam, members: dict[str, TeamAccess]) -> Switched[Team]:
        drive = ids.team_drive_of(request.org, request.team)
        org, (old, version) = await self.store.after_deletion(drive)
        await self.store.enlist(request.org, org)
        if not await self._has_members(drive, old, members):
            if request.version != version:
                return Switched[Team](version=version)
            roster = await self.team_store.write(drive, request.org, members)
            named = {"org": request.org, "team": request.team, "roster": roster, "has_drive": True}
            generation = old.generation if old and old.exists else uuid4().hex[:16]
            new = (old or StoredMember()).model_copy(update=named | {"generation": generation})
            change = PolicyChanged(actor=request.actor, level="team", key=drive)
            new = with_outbox_items(new, old, change, self.clock())
            if not await self.store.members.swap(member_key(drive), new, version):
                await self.team_store.discard(drive, roster)
                return Switched[Team](version=version)
            await self.changes.changed(change, member_key(drive))
        stored, version = await self.store.members.read(member_key(drive))
        await self.team_store.sweep(drive, stored.roster if stored else None, version)
        return Switched[Team](value=Team(team=request.team, drive=drive, members=dict(sorted(members.items()))))

    async def _has_members(self, drive: str, team: StoredMember | None, members: dict[str, TeamAccess]) -> bool:
        # Pages that are missing must not stand in the way of those that replace them.
        with suppress(AskAgain):
            return bool(team and team.roster and await self.team_store.members(drive, team.roster) == members)
        return False

    async def _list(self, request: ListTeams) -> TeamPage:
        if request.cursor and not re.fullmatch(ids.DRIVE_PATTERN, request.cursor):
            raise bad_cursor()
        drives = [one for one in await self.team_store.teams(ids.org_key(request.org)) if one > (request.cursor or "")]
        teams: list[ListedTeam] = []
        for at in range(0, len(drives), _AT_ONCE):
            found = await asyncio.gather(*(self._listed(drive, request.member) for drive in drives[at : at + _AT_ONCE]))
            teams += filter(None, found)
            if len(teams) > request.limit:
                return TeamPage(teams=teams[: request.limit], next=teams[request.limit - 1].drive)
        return TeamPage(teams=teams, next=None)

    async def _listed(self, drive: str, member: str | None) -> ListedTeam | None:
        team = await self.store.members.get(member_key(drive))
        if team is None or team.team is None or team.roster is None or team.deleter:
            return None
        access = await self.team_store.access_of(drive, team.roster, member) if member else None
        return ListedTeam(team=team.team, drive=drive, access=access) if access or not member else None
