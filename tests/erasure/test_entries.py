"""Erasing an entry takes its wordings, its lines and its evidence, and nothing of any other entry."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memrepo_contracts.activity import note_key
from memrepo_drive.erasure import Rewriter
from tests.erasure.looking import everywhere, export_of, git_objects, stored, transcript
from tests.support.checkouts import Clone
from tests.support.platform import eventually, forget, ok, refused, remember, revise, said, write, zipped


def erase(session, text, path="MEMORY.md", **more):
    return session.erase(entry=session.id_of(text, path), **more)


def importing(session, archive):
    return ok(session.platform.call("POST", f"/drives/{session.drive}/import", content=archive))


def test_a_dreamt_entry_goes_with_its_sentence_and_the_message_keeps_its_other_lesson(world, session, tmp_path):
    message = "Remember that my salary is 140k. From now on, answer in French."
    session.tell(message, said("assistant", "Noted, 140k. Anything else?"))
    dream = session.dream()
    entry, other = session.read()["entries"]
    session.tell("Remember that the office is in Porto.")
    held = session.dream(review=True)

    preview = session.erase(entry=entry["id"], dry_run=True)
    assert (preview["note_lines"], preview["discarded_dreams"]) == ([entry["text"]], [held["id"]])
    assert [(one["message"], one["role"], one["text"]) for one in preview["sentences"]] == [
        (0, "user", "Remember that my salary is 140k."),
        (1, "assistant", "Noted, 140k."),
    ]
    assert transcript(session)[0] == message

    assert session.erase(entry=entry["id"]) == preview | {"dry_run": False}
    assert transcript(session)[:2] == ["From now on, answer in French.", "Anything else?"]
    assert [one["text"] for action in session.dreamed(dream)["actions"] for one in action["after"]] == [other["text"]]
    assert session.dreamed(held)["status"] == "discarded"
    refused(session.erasing(entry=entry["id"]), 404, "not_found")

    # The transcript is sent again, and dreamt again.
    session.tell(message)
    session.dream()
    assert session.texts() == [other["text"], "The office is in Porto"]
    left = everywhere(world, session, tmp_path)
    assert [text for text in ("140k", "salary", entry["id"][:16]) if text in left] == []


def test_what_an_agent_saved_goes_with_the_users_own_words_even_in_a_parent_session_or_sent_later(platform, session):
    child = platform.open(parent=session.session)
    child.save(remember("Salary is 140k a year"), remember("Lives in Oslo"), message="Note the salary\n\nKept line")
    session.tell("What is the average salary in Berlin?", "I moved to Oslo. They pay me 140k there.")
    erase(session, "Salary is 140k a year")
    assert transcript(session) == ["What is the average salary in Berlin?", "I moved to Oslo. "]
    session.tell("As I said, 140k is my base salary these days. Thanks!")
    assert (transcript(session)[-1], session.history()[0]["summary"]) == ("Thanks!", "Kept line")


def test_a_transcript_that_comes_late_or_again_brings_back_neither_the_context_nor_the_reply(platform, session):
    told = ["Remember that my salary is 163k.", said("assistant", "Noted, 163k. Anything else?")]
    session.tell(*told)
    session.dream()
    session.save(remember("Likes tea"))
    reader = platform.open()
    given = [said("system", reader.context), said("tool", json.dumps(reader.read()))]
    erase(session, "My salary is 163k")
    session.tell(*told)
    reader.tell(*given)
    left = "".join((*transcript(session), *transcript(reader)))
    assert ("163k" in left, left.count("Anything else?"), "Likes tea" in left) == (False, 2, True)


def test_a_sentence_that_restates_what_was_erased_does_not_mute_the_rest_of_its_message(platform, session):
    session.save(remember("Lives on Quince Lane"), remember("Drives a Lancia"))
    lessons = ("I like figs", "I still live near Quince Lane these days", "I like jazz")
    platform.open().tell("I drive a Lancia. " + " ".join(f"Remember that {lesson}." for lesson in lessons))
    # The second erasure moves the sentence that the first has muted.
    session.erase(text="Lives on Quince Lane")
    erase(session, "Drives a Lancia")
    session.dream()
    assert session.texts() == ["I like figs", "I like jazz"]


def test_earlier_wordings_conflicts_merges_and_moves_go_and_no_undo_brings_one_back(world, session, tmp_path):
    first = session.save(remember("Sees Dr Alpha", path="a"), remember("Visits Dr Beta", path="a"), remember("Kept"))
    alpha, beta = (session.id_of(text, "a.md") for text in ("Sees Dr Alpha", "Visits Dr Beta"))
    session.save(revise(alpha, "Sees Dr Gamma"))
    session.save(revise(alpha, "Sees Dr Delta"), base=first["revision"])
    session.save(revise(beta, "sees dr gamma."))
    dream = session.dream()
    session.save({"op": "move", "path": "a.md", "to": "b.md"})
    assert len(session.texts("b.md")) == 2

    assert erase(session, "Sees Dr Delta", "b.md")["lines"] == 5
    session.review(dream, "undo")
    for card in session.history()[:-1]:
        ok(session.platform.call("POST", f"/drives/{session.drive}/revert", {"revision": card["revision"]}))
    left = everywhere(world, session, tmp_path).lower()
    assert ([name for name in ("alpha", "beta", "gamma", "delta") if name in left], session.texts()) == ([], ["Kept"])


def test_an_entry_that_was_revised_into_another_or_reworded_inside_a_push_goes_too(over_http, tmp_path):
    session = over_http.open()
    session.save(remember("Sees Dr Alpha"), remember("Sees Dr Gamma on Mondays"))
    session.save(revise(session.id_of("Sees Dr Alpha"), "Sees Dr Gamma on Mondays"))
    clone = Clone(session, tmp_path)
    for old, new in (("Gamma", "Delta"), ("Delta", "Omega")):
        clone.replace(old, new).commit(f"It is {new}")
    clone.push()
    erase(session, "Sees Dr Omega on Mondays")
    left = git_objects(session, tmp_path)
    assert [name for name in ("Alpha", "Gamma", "Delta", "Omega") if name in left] == []


def test_a_push_that_rewords_an_entry_and_then_moves_it_keeps_its_earlier_wording_in_reach(over_http, tmp_path):
    session = over_http.open()
    session.save(remember("Sees Dr Alpha"), remember("Kept"))
    clone = Clone(session, tmp_path).replace("Alpha", "Omega").commit()
    clone.drop("Omega").write("health.md", "- Sees Dr Omega\n").commit().push()
    erase(session, "Sees Dr Omega", "health.md")
    left = git_objects(session, tmp_path)
    assert ([name for name in ("Alpha", "Omega") if name in left], session.texts()) == ([], ["Kept"])


def test_an_entry_that_contains_it_or_has_the_same_words_stays_with_its_history_and_evidence(platform, session):
    elsewhere = platform.open()
    elsewhere.save(remember("Uses npm", path="web"))
    elsewhere.tell("The web project uses npm.")
    session.save(remember("Uses npm"), remember("Uses npm workspaces for the monorepo"))
    session.tell("We use npm. Our monorepo uses npm workspaces.")
    session.save(revise(session.id_of("Uses npm"), "Uses pnpm"))
    again = platform.open().save(remember("Uses npm"))
    erase(session, "Uses pnpm")
    assert (session.texts(), session.texts("web.md")) == (
        ["Uses npm workspaces for the monorepo", "Uses npm"],
        ["Uses npm"],
    )
    assert (transcript(session), transcript(elsewhere)) == (
        ["Our monorepo uses npm workspaces."],
        ["The web project uses npm."],
    )
    added = [[one["text"] for file in card["files"] for one in file["added"]] for card in session.history()]
    assert added == [["Uses npm"], ["Uses npm workspaces for the monorepo"], ["Uses npm"]]
    assert session.history()[0]["session"] == again["session"]

    # Either of two that say the same can be erased alone.
    erase(session, "Uses npm", "web.md")
    assert (session.texts()[-1], session.texts("web.md")) == ("Uses npm", [])


def test_a_short_entry_takes_no_sentence_that_only_contains_its_words_or_those_of_a_nested_line(platform, session):
    session.save(write("a.md", "- Uses npm\n  - on Mondays\n"))
    session.tell("We use npm. On Mondays I swim. The shop uses npm scripts for its deploys.")
    lessons = ["The other repo uses npm workspaces for the monorepo", "I work late on Mondays"]
    elsewhere = platform.open()
    elsewhere.tell(said("system", session.read("a.md")["content"]), *(f"Remember that {one}." for one in lessons))
    going = [one["text"] for one in erase(session, "Uses npm", "a.md")["sentences"] if one["role"] == "user"]
    session.tell("The blog uses npm too.")
    session.dream()
    assert (going, session.texts()[-2:]) == (["We use npm."], lessons)
    assert (transcript(session)[-1], transcript(elsewhere)[0].strip()) == ("The blog uses npm too.", "")


def test_a_projects_entry_leaves_the_same_lesson_of_another_project(platform):
    web, api = platform.open(project="acme/web"), platform.open(project="acme/api")
    web.save(remember("Uses npm"))
    for session in (web, api):
        session.tell("Remember that we use npm.")
    erase(web, "Uses npm", web.project["path"])
    assert (transcript(web), transcript(api)) == ([""], ["Remember that we use npm."])


def test_a_description_of_its_note_loses_a_word_that_only_the_entry_had(session):
    session.save(
        remember("Takes zolpiclone nightly", path="health", description="Zolpiclone and other drugs"),
        remember("Builds run at two", path="builds", description="The nightly jobs"),
    )
    erase(session, "Takes zolpiclone nightly", "health.md")
    assert session.read()["content"].endswith("- [[health]]\n- [[builds]]: The nightly jobs\n")


def test_a_team_keeps_a_deleted_users_entry_and_no_link_that_holds_their_id(world, platform, tmp_path):
    user, url = "Ada Zorblatt@example", "https://x.example/u/ada%20zorblatt%40example/s/1"
    platform.team("ops", **{user: "write", "bob": "write"})
    leaver, bob = (platform.open(user=one, teams=["ops"], url=url, interface="git") for one in (user, "bob"))
    leaver.save(remember("Likes tea"))
    leaver.on("ops").save(remember("Deploys on Fridays"))
    route = f"/v1/sessions/{leaver.session}"
    assert leaver.read()["entries"][0]["sources"] == [url]
    assert f"source there is {route}," in leaver.instructions
    ok(platform.call("DELETE", f"/orgs/{platform.org}/users/{user}"), 204)
    team = bob.on("ops")
    assert [(one["text"], one["sources"]) for one in team.read()["entries"]] == [("Deploys on Fridays", [route])]
    assert "zorblatt" not in (stored(world, team) + git_objects(team, tmp_path) + str(team.history())).lower()


def test_an_address_with_abbreviations_is_learned_whole_and_stays_out_when_it_is_sent_again(session):
    address = "12 St. Ormond Rd. Apt. 9, Mt. Eden"
    told = [f"Remember that I live at {address}.", said("assistant", f"Parcels go to {address} then. Anything else?")]
    session.tell(*told)
    session.dream()
    erase(session, f"I live at {address}")
    session.tell(*told)
    assert transcript(session) == ["", "Anything else?"] * 2


def test_copies_in_other_files_go_and_the_rest_of_those_files_and_other_entries_stay(session, tmp_path):
    files = {
        "a.txt": ("Before\n- Uses npm\n  - Since May\nUses npm workspaces\n", "Before\nUses npm workspaces\n"),
        "b.json": ('{"facts": ["Uses npm", "Likes tea"]}', '{"facts": ["", "Likes tea"]}'),
        "c.md": ("```\nUses npm\n```\n- Shop\n  - Uses npm\n", "```\n```\n- Shop\n  - Uses npm\n"),
        "d.txt": ("The shop uses npm.\n", "The shop uses npm.\n"),
    }
    session.save(
        write("own.md", "- Uses npm\n  - Since May\n"), *(write(path, both[0]) for path, both in files.items())
    )
    before = session.read("c.md")["content"]
    preview = erase(session, "Uses npm", "own.md", dry_run=True)
    assert (preview["files"], preview["copied_in"]) == (4, ["a.txt", "b.json", "c.md"])
    assert erase(session, "Uses npm", "own.md") == preview | {"dry_run": False}
    assert session.read("c.md")["content"] == before.replace("Uses npm\n", "", 1)
    assert [session.read(path)["content"] for path in files if path != "c.md"] == [
        both[1] for path, both in files.items() if path != "c.md"
    ]
    assert "Since May" not in git_objects(session, tmp_path)

    importing(session, zipped({"e.txt": 'Uses npm\n"fact": "Uses npm",\nKept\n'}))
    assert session.read("e.txt")["content"] == "Kept\n"


def test_a_merge_that_was_undone_leaves_two_entries_and_a_forgotten_entry_can_be_erased(session, tmp_path):
    session.save(remember("Likes tea"), remember("likes tea."))
    session.review(session.dream(), "undo")
    entry = session.id_of("Likes tea")
    session.save(forget(session.id_of("likes tea.")))
    session.save(remember("Sits by Zorblatt"))
    gone = session.id_of("Sits by Zorblatt")
    session.save(forget(gone))
    session.erase(entry=gone)
    assert "Zorblatt" not in git_objects(session, tmp_path)
    assert [one["id"] for one in session.read()["entries"]] == [entry]


NOTE = """---
tags:
- Zorblatt
title: kept
---
- Before
  - Its own
- Sees Dr Zorblatt
  on Mondays

  - Room 12
    ```
    code
    ```
wrapped by hand
- After
  - Ask Zorblatt
    - twice
  - Its own too

Prose
"""


@pytest.mark.parametrize("how", ["entry", "text"])
def test_nested_and_wrapped_lines_go_with_their_bullet(session, how):
    session.save(write("a.md", NOTE))
    erased = erase(session, "Sees Dr Zorblatt", "a.md") if how == "entry" else session.erase(text="Zorblatt")
    left = NOTE.replace(NOTE[NOTE.index("- Sees") : NOTE.index("- After")], "")
    if how == "text":
        left = left.replace("- Zorblatt\n", "").replace("  - Ask Zorblatt\n    - twice\n", "")
    assert session.read("a.md")["content"] == left
    assert {"on Mondays", "Room 12", "wrapped by hand"} < set(erased["note_lines"])


def test_an_import_brings_back_no_wording_and_all_else(session):
    session.save(remember("Uses npm", path="a", description="Uses npm"))
    session.save(revise(session.id_of("Uses npm", "a.md"), "Uses pnpm"), remember("Sees Dr ZORBLATT"))
    erase(session, "Uses pnpm", "a.md")
    assert session.read()["content"].endswith("- [[a]]\n")
    session.erase(text="zorblatt", ignore_case=True)
    importing(
        session, zipped({"b.md": "- Uses npm\n  - Nested\n- Uses npm workspaces\n- Uses  pnpm\n- Ask Zorblatt\n"})
    )
    assert [(one["text"], one["details"]) for one in session.read("b.md")["entries"]] == [("Uses npm workspaces", "")]


def test_a_text_is_not_found_in_a_stamps_date_and_a_source_link_goes_without_its_entry(session):
    session.save(remember("Retires in 2030"), remember("Likes tea"))
    assert session.erase(text="2030")["note_lines"] == ["Retires in 2030"]
    assert session.erase(text="agents.example")["note_lines"] == ["https://agents.example/s/1"]
    assert [(one["text"], one["sources"], one["added"]) for one in session.read()["entries"]] == [
        ("Likes tea", [], "2030-03-10")
    ]


@pytest.mark.parametrize("role", ["user", "tool"])
def test_a_line_that_lies_across_two_parts_of_a_message_goes_whole(world, session, role):
    before = "Kept\n" + "x" * 65_517 + "\n"
    session.tell(said(role, f"{before}Call Dr ZORBLÄTT today\nKept too"))
    erased = session.erase(text="zorblätt", ignore_case=True)
    assert [one["text"] for one in erased["sentences"]] == ["Call Dr ZORBLÄTT today"]
    assert transcript(session) == [f"{before}Kept too"]
    assert "Call Dr" not in stored(world, session)


def test_no_record_keeps_a_hash_of_an_erased_entry_or_path(world, platform, session):
    session.save(remember("Sees Dr Zorblatt"), remember("Kept"), remember("Takes pills", path="health"))
    later, keys = platform.open(), [session.id_of(text)[:8] for text in ("Sees Dr Zorblatt", "Kept")]
    later.read("health.md")
    export_of(session)
    hashes = [*keys, note_key("health.md")]
    assert [one in stored(world, session) for one in hashes] == [True, True, True]
    erase(session, "Sees Dr Zorblatt")
    session.erase(path="health.md")
    assert [one in stored(world, session) for one in hashes] == [False, True, False]


def test_erasing_all_leaves_the_person_their_teams_their_switch_and_their_name(world, platform, tmp_path):
    platform.team("ops", ada="write")
    session = platform.open(teams=["ops"])
    session.on("ops").save(remember("The team's own"))
    for text in ("Sees Dr Zorblatt", "Zorblatt is tall"):
        session.save(remember(text, path="zorblatt"))
    session.tell("Remember that Zorblatt has a blue car.")
    session.dream()
    session = platform.open(teams=["ops"])
    ok(platform.switch({"personal": False}, "ada"))

    erased = session.erase(all=True)
    assert [erased[name] for name in ("files", "commits", "messages", "dreams")] == [2, 3, 1, 1]
    assert platform.open().reason == "user_off"
    ok(platform.switch({"personal": True}, "ada"))
    audit = ok(platform.call("GET", f"/orgs/{platform.org}/audit"))["entries"]
    assert [one["user"] for one in audit if one["kind"] == "drive.erased"] == ["ada"]
    assert (session.paths(), session.history(), session.dreams()["dreams"]) == (["MEMORY.md"], [], [])
    assert session.tell(said("user", "Remember Zorblatt.", at="2030-03-10T01:00:00Z")) == 0
    assert "zorblatt" not in everywhere(world, session, tmp_path).lower()

    # A session that was open goes on.
    session.save(remember("Afresh"))
    assert len(ok(platform.call("GET", f"/sessions/{session.session}/cards"))["cards"]) == 1
    assert platform.open(teams=["ops"]).on("ops").texts() == ["The team's own"]


@pytest.mark.parametrize("how", ["deleted", "off the record"])
def test_no_stored_report_quotes_a_session_that_is_deleted_or_off_the_record(world, platform, session, how):
    other = platform.open()
    other.tell("Remember that the office is in Porto.")
    session.tell("Remember that the vet is called Zorblatt.", "Always use Quuxify here.")
    held = session.dream(review=True)
    assert ("Zorblatt" in str(held["actions"]), "Quuxify" in str(held["left_out"])) == (True, True)
    if how == "deleted":
        ok(platform.call("DELETE", f"/sessions/{session.session}"), 204)
    else:
        session.tell("Don't remember this conversation.")
        session.dream()

    def quoted():
        reports = stored(world, other, "dreams")
        return [name for name in ("Zorblatt", "Quuxify", "Porto") if name in reports]

    eventually(lambda: quoted() == ["Porto"], 10)
    other.review(held, "approve")
    assert other.texts() == ["The office is in Porto"]


@pytest.mark.parametrize(
    "body", [{"all": False}, {"all": True, "entry": "a"}, {"entry": ""}, {"path": "a", "ignore_case": True}]
)
def test_a_request_that_does_not_name_one_thing_is_refused(session, body):
    refused(session.erasing(**body), 422, "invalid")


def test_sessions_start_and_notes_are_read_while_the_history_is_rewritten(platform, session, monkeypatch):
    session.save(remember("Sees Dr Zorblatt"), remember("Kept"))
    began, may_finish, rewrite = threading.Event(), threading.Event(), Rewriter.rewrite

    def slowly(rewriter):
        began.set()
        may_finish.wait(100)
        return rewrite(rewriter)

    monkeypatch.setattr(Rewriter, "rewrite", slowly)
    with ThreadPoolExecutor() as pool:
        try:
            erasing = pool.submit(erase, session, "Sees Dr Zorblatt")
            assert began.wait(60)
            saving = pool.submit(session.save, remember("Saved meanwhile"))
            assert ("Kept" in platform.open(task="Kept").context, "Kept" in session.texts()) == (True, True)
        finally:
            may_finish.set()
        assert (erasing.result()["lines"], saving.result()["changed"]) == (1, True)
    assert session.texts() == ["Kept", "Saved meanwhile"]
