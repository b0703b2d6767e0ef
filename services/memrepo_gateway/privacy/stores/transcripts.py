"""A drive's transcripts. An erasure also reaches the transcripts of the sessions that mounted the drive."""

import asyncio

from memrepo_contracts.drive import CompareMeanings
from memrepo_contracts.erasure import ErasedSentence
from memrepo_contracts.ids import is_team
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.privacy.stores.tally import ErasureTally
from memrepo_gateway.transcripts import STREAM, MessageRedactor, Scrubber, TranscriptStore, whole_messages
from memrepo_notes.erasure import EntryEvidence, Said
from memrepo_notes.projects import FOLDER as PROJECTS
from memrepo_notes.text import content
from memrepo_runtime.bus import Bus

# A sentence with fewer content words, such as "Yes, do that", is erased only in the message that taught the entry.
_QUOTABLE_TERMS = 2
_COMPARED_CHARS = 500


class TranscriptData(DriveDataStore):
    streams = (STREAM,)

    def __init__(self, bus: Bus, transcripts: TranscriptStore, mounted_by: MountedBy) -> None:
        self._bus = bus
        self._transcripts = transcripts
        self._mounted_by = mounted_by

    async def export(self, export: DriveExport) -> None:
        for session in export.sessions:
            if records := await self._transcripts.records(session):
                messages = await asyncio.to_thread(whole_messages, records)
                await export.add_json(f"transcripts/{session.id}.json", messages)

    async def trace(self, erasure: DriveErasure) -> None:
        """Add the sentences that the entry was learned from to the target."""
        target = erasure.target
        assert target.lineage is not None
        redactor = MessageRedactor(target, [])
        teachers = {*target.lineage.teachers, *(cited.session for cited in target.citations)}
        own = [session for session, _ in await self._mounted_by.sessions.of_drive(erasure.drive)]
        sessions, taught_in = [*own, *await self._mounted_by.sessions_of(erasure.drive)], set[str | None]()
        for session in sessions:
            source = session.source if session.drive == erasure.drive else session.shared_source
            if session.id in teachers or source in teachers:
                taught_in.update(session.projects)
                evidence = await Scrubber(self._transcripts, redactor, session.drive, session.id).evidence(source)
                target.sentences += [
                    ErasedSentence(session=session.id, message=one.message, role=one.role, text=one.text)
                    for one in await self._chosen(erasure, evidence)
                ]
        if any(taught_in) and all(path.startswith(PROJECTS) for path in target.lineage.paths):
            target.in_other_projects = [
                one.id for one in sessions if all(one.projects) and taught_in.isdisjoint(one.projects)
            ]
        said = (sentence.text for sentence in target.sentences if sentence.role == "user")
        target.quotes = [text for text in dict.fromkeys(said) if len(content(text)) >= _QUOTABLE_TERMS]

    async def count(self, erasure: DriveErasure, tally: ErasureTally) -> None:
        # A guest's answer leaves out their hosts' transcripts, or it would reveal what those hold.
        for scrubber in await self._scrubbers(erasure, [], with_hosts=is_team(erasure.drive)):
            if erasure.target.all:
                tally.whole_messages += await scrubber.count()
            else:
                async for sentences in scrubber.find():
                    tally.add_sentences(sentences)

    async def erase(self, erasure: DriveErasure) -> None:
        if erasure.target.all:
            await self._transcripts.clear(erasure.drive)
            return
        if not erasure.rewritten:
            # If no gateway has run for a while, NATS has dropped records whose keys are still there.
            await self._transcripts.shred_expired()
        # From a host's transcripts, a guest may erase only text that was in the guest's own drive.
        with_hosts = is_team(erasure.drive) or erasure.found.commits > 0
        scrubbers = await self._scrubbers(erasure, erasure.found.lines, with_hosts=with_hosts)
        for scrubber in scrubbers:
            if not erasure.rewritten:
                await self._transcripts.fence(scrubber.drive, scrubber.session)
            place = scrubber.drive, scrubber.session
            erasure.scrubbed[place] = await scrubber.scrub(after=erasure.scrubbed.get(place, 0))
        for host in {scrubber.drive for scrubber in scrubbers} - {erasure.drive}:
            await self._transcripts.mark_erased(host)

    async def delete(self, deletion: DriveDeletion) -> None:
        await self._transcripts.delete_all(deletion.drive)

    async def _chosen(self, erasure: DriveErasure, evidence: EntryEvidence) -> list[Said]:
        """Return a session's evidence, judged with the help of the drive service's search model."""
        entries, sentences = await asyncio.to_thread(evidence.to_compare)
        cosines: dict[tuple[str, str], float] = {}
        if sentences:
            starts = [sentence[:_COMPARED_CHARS] for sentence in sentences]
            request = CompareMeanings(actor=erasure.actor, drive=erasure.drive, entries=entries, sentences=starts)
            for entry, row in zip(entries, (await self._bus.ask(request)).cosines, strict=True):
                cosines |= {(entry, text): one for text, one in zip(sentences, row, strict=True) if one is not None}
        return await asyncio.to_thread(evidence.chosen, cosines)

    async def _scrubbers(self, erasure: DriveErasure, lines: list[str], *, with_hosts: bool) -> list[Scrubber]:
        """Return a scrubber for the drive's own transcripts and, `with_hosts`, for each session that mounted it."""
        store, redactor = self._transcripts, MessageRedactor(erasure.target, lines)
        # Erasing all takes whole transcripts. For those of the hosts, see `HostTranscriptData`.
        hosts = await self._mounted_by.sessions_of(erasure.drive) if with_hosts and not erasure.target.all else []
        own = Scrubber(store, redactor, erasure.drive)
        return [own, *(Scrubber(store, redactor, session.drive, session.id) for session in hosts)]
