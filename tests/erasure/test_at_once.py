"""Erasures that are asked for at the same moment."""

from concurrent.futures import ThreadPoolExecutor

from tests.erasure.looking import everywhere, transcript
from tests.support.platform import remember


def test_each_takes_its_own_text_and_leaves_the_rest_once(world, platform, tmp_path):
    team = platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    shared = session.on(session.mounts[0])
    targets = {"Zorblatt": session, "Quuxley": session, "Plughart": session, "Grimbold": shared}
    for word, drive in targets.items():
        drive.save(remember(f"Knows {word}"))
    session.tell("\n".join(["First line", *(f"I met {word} today" for word in targets), "Last line"]))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda word: targets[word].erase(text=word), targets))
    assert shared.drive == team
    assert [text.split() for text in transcript(session)] == [["First", "line", "Last", "line"]]
    found = everywhere(world, session, tmp_path)
    assert [word for word in targets if word in found] == []
    assert found.count("Last line") == 1
