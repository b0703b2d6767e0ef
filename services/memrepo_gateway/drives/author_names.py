"""Names who changed a drive that is not their own.

A commit holds only the digest that is its author's drive. The name is looked up each time that a card is shown, so it
is gone with its user, and a namesake who comes later does not get the credit.
"""

from collections.abc import Sequence

from memrepo_contracts.cards import Card
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.policy import LookUpNames
from memrepo_runtime.bus.bus import Bus


async def name(bus: Bus, cards: Sequence[Card]) -> None:
    drives = list({card.author_drive for card in cards if card.author_drive})
    if not drives:
        return
    found = await bus.ask(LookUpNames(actor=PLATFORM, keys=[("user", drive) for drive in drives]))
    names = dict(zip(drives, found.names, strict=True))
    for card in cards:
        if card.author_drive and card.at.timestamp() > names[card.author_drive].deleted_at:
            card.author = names[card.author_drive].user
