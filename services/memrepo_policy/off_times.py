"""Records when each switch was off, and works out from that when a member had no memory.

Invariant: a switch and its times change in one write. Where the record is cut short or is missing, memory counts as
having been off for longer, never for less.
"""

from collections import defaultdict
from collections.abc import Iterable

from structlog.typing import FilteringBoundLogger

from memrepo_contracts.audit import AuditRecord
from memrepo_contracts.policy import Mode
from memrepo_contracts.problems import Problem
from memrepo_policy.audit_log import AuditLog
from memrepo_policy.store import PolicyStore, StoredEnterprise, StoredMember, StoredOrg, member_key
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.spans import FOREVER, MAX_SPANS, Spans, bounded, lasting, switched, union, within, without


def of_member(enterprise: StoredEnterprise, org: StoredOrg, member: StoredMember) -> Spans:
    """Return the times at which any of a member's three switches kept their memory off."""
    return union(_of_org(enterprise, org), lasting(member.off, not member.personal))


def with_mode(enterprise: StoredEnterprise, mode: Mode, now: float) -> StoredEnterprise:
    was = enterprise.mode
    return enterprise.model_copy(
        update={
            "mode": mode,
            "off": bounded(switched(enterprise.off, was == "always_off", mode == "always_off", now)),
            "forced_on": switched(enterprise.forced_on, was == "always_on", mode == "always_on", now)[-MAX_SPANS:],
        }
    )


def with_enabled(org: StoredOrg, enabled: bool, now: float) -> StoredOrg:
    off = bounded(switched(org.off, not org.enabled, not enabled, now))
    return org.model_copy(update={"enabled": enabled, "off": off})


def with_personal(member: StoredMember, personal: bool, now: float) -> StoredMember:
    off = bounded(switched(member.off, not member.personal, not personal, now))
    return member.model_copy(update={"personal": personal, "off": off})


def with_enterprise(org: StoredOrg, left: StoredEnterprise, enterprise: str | None, now: float) -> StoredOrg:
    """Return the organization in an enterprise, keeping the times that it had under the one that it has `left`.

    An organization that names its first enterprise may have been in it all along, so all of that one's times count.
    """
    if enterprise == org.enterprise:
        return org
    earlier = bounded(within(_of_org(left, org), 0, now))
    moved_at = now if org.enterprise else 0
    return org.model_copy(update={"enterprise": enterprise, "earlier_off": earlier, "moved_at": moved_at})


def _of_org(enterprise: StoredEnterprise, org: StoredOrg) -> Spans:
    own = without(lasting(org.off, not org.enabled), lasting(enterprise.forced_on, enterprise.mode == "always_on"))
    imposed = lasting(enterprise.off, enterprise.mode == "always_off")
    return union(org.earlier_off, within(union(own, imposed), org.moved_at, FOREVER))


async def recover_from_audit_log(
    store: PolicyStore, audit_log: AuditLog, log: FilteringBoundLogger, now: float
) -> None:
    """Store the times of the changes that release 0.1.0 recorded only in the audit log.

    This does its work once. A damaged record must not stop the service, so a failure is left to the next start.
    """
    orgs: dict[str, list[AuditRecord]] = defaultdict(list)
    members: dict[str, list[AuditRecord]] = defaultdict(list)
    try:
        if await store.has_off_times():
            return
        async for org_key, record in audit_log.switch_changes():
            (members[member_key(record.drive)] if record.drive else orgs[f"org.{org_key}"]).append(record)
        for key, records in members.items():
            await _recover_member(store, key, records, now)
        for key, records in orgs.items():
            await _recover_org(store, key, records, now)
        await store.mark_off_times()
    except (Problem, *OUTAGE) as error:
        log.warning("cannot read when memory was off before the upgrade", error=type(error).__name__)


async def _recover_member(store: PolicyStore, key: str, records: list[AuditRecord], now: float) -> None:
    found = _replayed(records, "personal", False)

    def recovered(stored: StoredMember | None) -> StoredMember:
        member = stored or StoredMember()
        return member.model_copy(update={"off": _added(member.off, found, now, is_off=not member.personal)})

    await store.members.change(key, recovered)


async def _recover_org(store: PolicyStore, key: str, records: list[AuditRecord], now: float) -> None:
    own, imposed = _replayed(records, "enabled", False), _replayed(records, "mode", "always_off")
    # An enterprise's changes are in the log only while the organization is in it, so a move ends what it imposed.
    moves = [record.at.timestamp() for record in records if "enterprise" in (record.change or {})]
    if imposed and imposed[-1][1] == FOREVER and (later := [at for at in moves if at > imposed[-1][0]]):
        imposed = within(imposed, 0, min(later))
    found = union(without(own, _replayed(records, "mode", "always_on")), imposed)

    def recovered(stored: StoredOrg | None) -> StoredOrg:
        org = stored or StoredOrg()
        off = _added(org.off, own, now, is_off=not org.enabled)
        earlier = _added(org.earlier_off, found, now, is_off=False)
        return org.model_copy(update={"off": off, "earlier_off": earlier})

    await store.orgs.change(key, recovered)


def _replayed(records: Iterable[AuditRecord], switch: str, value: object) -> Spans:
    """Return the times at which the records say that a switch had this value."""
    spans: Spans = ()
    # A first record that turns a switch on shows that it was off, though the record of that may have expired.
    was = None
    for record in sorted(records, key=lambda record: record.at):
        if record.change and switch in record.change:
            is_so = record.change[switch] == value
            was_so = (value is False and not is_so) if was is None else was
            spans, was = switched(spans, was_so, is_so, record.at.timestamp()), is_so
    return spans


def _added(stored: Spans, found: Spans, now: float, *, is_off: bool) -> Spans:
    return bounded(union(stored, found if is_off else within(found, 0, now)))
