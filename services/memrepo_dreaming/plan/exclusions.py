"""What the user does not want kept: what they removed, asked to have forgotten, or told us never to store."""

import re
from collections.abc import Sequence
from functools import cached_property

from memrepo_contracts.drive import Outline, Removed
from memrepo_dreaming import rules
from memrepo_dreaming.plan.checks import UnwantedAction
from memrepo_dreaming.plan.episodes import Cited, Episode, episodes_of
from memrepo_dreaming.plan.plan import Plan
from memrepo_dreaming.rules import Reason
from memrepo_notes.projects import Projects, Scope
from memrepo_notes.text import RestatementIndex, content

_REMOVED = Reason("Something like it was removed from memory after it was said.", "removed_since")
_BANNED = Reason("It is on a subject that the user asked never to have stored.", "banned")
_RULED_OUT = Reason("It may be on a subject that the organization's guidance rules out.", "ruled_out")
# What a sentence turns away from.
_LEFT_BEHIND = re.compile(r"\bfrom \S+ to\b|\b(?:instead of|rather than|no longer|not) \S+", re.IGNORECASE)


class Exclusions:
    def __init__(self, plan: Plan, episodes: Sequence[Episode], guidance: str | None = None) -> None:
        """Pass the organization's guidance only if no model reads it, since the rules take a ban broadly."""
        inputs = self._inputs = plan.inputs
        self._removed = [(commit, removed) for commit in inputs.commits for removed in commit.removed]
        self._restatements = RestatementIndex(removed.text for _, removed in self._removed)
        self._projects = Projects(inputs.files)
        # A ban lasts as an entry. It also holds in the dream that first reads it.
        texts = [lesson.text for episode in episodes for lesson in episode.reading.lessons]
        texts += [item.text for item in plan.items()] if episodes else []
        self._banned_topics = set(filter(None, map(rules.banned_topic, texts)))
        guided = (sentence.text for sentence in rules.sentences(guidance or ""))
        self._ruled_out = set(filter(None, map(rules.banned_topic, guided)))

    @cached_property
    def _earlier_requests(self) -> list[tuple[str, Cited]]:
        """The requests to forget that earlier dreams have read. They hold against a session that is backfilled."""
        return [
            (request.about, Cited(episode, episode.messages[request.turn]))
            for episode in episodes_of(self._inputs.earlier)
            for request in episode.reading.forget_requests
        ]

    def is_banned(self, text: str) -> bool:
        return not rules.banned_topic(text) and any(rules.touches(text, topic) for topic in self._banned_topics)

    def allows(self, text: str, cited: Cited) -> bool:
        try:
            self.check(text, [], [cited])
        except UnwantedAction:
            return False
        return True

    def check(self, text: str, quotes: Sequence[str], cited: Sequence[Cited]) -> None:
        """Raise `UnwantedAction` if a new entry is on a banned topic, or would bring back what was forgotten.

        Only what was removed, or asked to be forgotten, after the entry's latest cited message counts as forgotten.
        """
        if any(rules.touches(text, topic) for topic in self._ruled_out):
            raise UnwantedAction(_RULED_OUT)
        # A ban may be kept in other words, but quoting one beside other evidence lets nothing in.
        if self.is_banned(text) and not (quotes and all(map(rules.banned_topic, quotes))):
            raise UnwantedAction(_BANNED)
        latest = max(cited, key=lambda one: one.when.latest)
        for about, request in self._earlier_requests:
            if request.when.is_after(latest.when) and any(rules.meant(about, [one]) for one in (text, *quotes)):
                raise UnwantedAction(_REMOVED)
        scope, sources = Scope(self._projects, latest.episode.project), {one.episode.source for one in cited}
        for wording in (text, *quotes):
            close = set(self._restatements.of(wording))
            for number in close.union(self._restatements.of(wording, loosely=True)):
                commit, removed = self._removed[number]
                if removed.revised:
                    # Its subject is still wanted, so only its old claim is kept out.
                    is_like = number in close and content(text) <= content(removed.text)
                else:
                    is_like = number in close or not sources.isdisjoint(removed.sources)
                is_elsewhere = scope.project is not None and scope.is_foreign(removed.path)
                if (
                    is_like
                    and not is_elsewhere
                    and _may_precede(latest, commit, removed)
                    and not _overturns(text, removed.text)
                ):
                    raise UnwantedAction(_REMOVED)


def _may_precede(cited: Cited, commit: Outline, removed: Removed) -> bool:
    """Whether a message may have been said before a removal.

    A dream's tidying comes after all that it read and before all that it did not. So does any removal, for a session
    that sends its messages as they are said.
    """
    previous = cited.said.previous
    is_tidying = commit.actor == "dream" and not removed.forgotten
    is_live = previous is not None and previous.timestamp() <= commit.at
    return (cited.when.latest if is_tidying or is_live else cited.when.earliest)[0] <= commit.at


def _overturns(text: str, removed: str) -> bool:
    """Whether a text plainly says the opposite of a removed entry, and so is what that was removed for."""
    if rules.are_opposite(text, removed):
        return True
    kept = _LEFT_BEHIND.sub(" ", text)
    return kept != text and not _LEFT_BEHIND.search(removed) and content(removed).isdisjoint(content(kept))
