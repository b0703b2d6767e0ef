"""The pure parts of an erasure."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memrepo_contracts.erasure import Target
from memrepo_drive.git import trees
from memrepo_gateway.transcripts.records import MessagePart, MessageRecord, TextRecord, encode, whole_messages
from memrepo_gateway.transcripts.redactor import MessageRedactor
from memrepo_gateway.transcripts.stored_transcript import StoredTranscript, with_texts_at
from memrepo_notes.erasure import EntryEvidence, EntryQuotes, Said, sentence_spans
from memrepo_runtime.storage import Stored


@pytest.mark.parametrize(
    "sentences",
    [
        ["I see Dr. Lee, e.g. on Mondays.", " Really?!", " It's v1.2 at example.com"],
        ['He said "stop."', " I don't.", "\r\n1. First", "\n- second"],
        ["I live at 4 Mt. Pleasant Ave. Apt. 9, Leeds.", " It is off Elm St.", " We meet at 5 p.m. sharp."],
        [
            "Send it to Ormond Rd. Leeds, for Acme Ltd. in the U.S.",
            " Take vitamin D.",
            " Then ask John F. Kennedy today.",
        ],
        ["It is no. 7 on Kings Pkwy. near the park.", " I said no.", " use npm.", " then stop"],
        ["我住在北京。", "请用中文"],
        [f"{'word ' * 14}and it\nwraps here.", "\nNext line"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    text = "".join(sentences)
    assert [text[start:stop] for start, stop in sentence_spans(text)] == [one.strip() for one in sentences]


def evidence(wording, said, others=()):
    return EntryEvidence(EntryQuotes([wording], [], others), said, {wording: None}, {}).chosen({})


@pytest.mark.parametrize(
    ("wording", "others", "goes", "stays"),
    [
        ("Has a daughter called Mia", [], ["I have a daughter.", "Her name is Mia."], ["Book a table."]),
        ("Always use tabs", ["Never use tabs in YAML"], ["tabs please!"], ["In YAML never use tabs."]),
        ("Prefers short answers in code review", [], [], ["Please review this."]),
        ("Salary is 140k", ["Lives in Oslo"], ["I live in Oslo and earn 140k."], ["Oslo is cold."]),
        ("住在北京", ["喜欢喝茶"], ["我现在住在北京。"], ["我喜欢喝茶。"]),
    ],
)
def test_only_the_sentences_that_taught_an_entry_are_its_evidence(wording, others, goes, stays):
    said = [Said(0, "user", text) for text in (*stays, *goes)]
    assert [one.text for one in evidence(wording, said, others)] == goes


def test_what_an_agent_saved_in_other_words_was_learned_from_the_sentence_before_its_call():
    wording = "Has coeliac disease"
    said = [
        Said(0, "user", "Hello."),
        Said(1, "user", "I can't eat gluten."),
        Said(2, "assistant", f'{{"text": "{wording}"}}'),
    ]
    assert evidence(wording, [*said, Said(3, "user", "Thanks.")]) == said[1:]


def test_in_other_sessions_only_a_quotation_or_a_restatement_goes():
    quotes = EntryQuotes(["Prefers dark mode"], [], [])
    kept = "Add a dark mode toggle to the settings page of the admin app."
    assert (
        quotes.without(f'I like dark mode. {kept}\n{{"hit": "a\\nPrefers dark mode, as noted on the user page"}}')
        == f"{kept}\n"
    )


@pytest.mark.parametrize(
    ("wording", "goes", "stays"),
    [
        ("Partner is called Émeric Vandersloot", "Your partner is Émeric Vandersloot.", "Is Émeric coming?"),
        (
            "Salary is 155k",
            "My salary is about 155k per year, before tax, bonus and shares.",
            "The house sold for 155k.",
        ),
        ("Daughter Mia is allergic to cashews", "Mia is allergic to cashews.", "Daughter Mia is allergic to dust."),
    ],
)
def test_an_entry_that_is_recited_in_another_session_goes_there_too(wording, goes, stays):
    assert EntryQuotes([wording], [], []).without(f"{goes} {stays}") == stays


@pytest.mark.parametrize(
    ("wording", "goes", "stays"),
    [
        ("Uses npm", "As I said, I use npm.", "The other repo uses npm. Never use npm. What is npm? Use npm audit."),
        ("Lives in Oslo", "I still live in Oslo.", "My sister lives in Oslo. I don't live in Oslo."),
        ("Uses port 5432", "We use port 5432 for the replica.", "The billing service uses port 5432."),
        ("Run the tests", 'You noted "Run the tests" once.', "Run the tests before each release."),
    ],
)
def test_a_persons_sentence_that_only_contains_an_entrys_words_stays(wording, goes, stays):
    text = f"{goes} {stays}"
    assert EntryQuotes([wording], [], []).spans(text, is_persons=True) == [(0, len(goes) + 1)]


def test_the_reply_to_a_lesson_loses_what_echoes_it_and_keeps_what_answers_the_rest():
    wording = "Takes sertraline every morning"
    goes = [
        Said(0, "user", "I take sertraline every morning."),
        Said(1, "assistant", "Sure, noted about the sertraline."),
    ]
    stays = [
        Said(0, "user", "Which train goes in the morning?"),
        Said(1, "assistant", "The first morning train is at six."),
    ]
    later = [Said(2, "user", "Thanks."), Said(3, "assistant", "Have a good morning!")]
    said = sorted([*goes, *stays, *later], key=lambda one: one.message)
    assert evidence(wording, said) == goes


def scrub(records, steps):
    """Do what the scrubber does, and stop after so many appends and deletions."""
    transcript, moved = StoredTranscript(list(records.values())), {}
    MessageRedactor(Target(text="Zorblatt"), []).redact("session", transcript)
    copies = transcript.copies()
    for step in [*transcript.leftovers, *copies, *(copy[0] for copy in copies)][:steps]:
        if isinstance(step, int):
            del records[step]
        else:
            at = moved[step[0]] = max(records) + 100
            records[at] = Stored(at, step[1], encode(with_texts_at(step[2], moved)))


@pytest.mark.parametrize("steps", range(7))
def test_a_line_across_two_records_goes_wherever_the_first_attempt_was_cut_off(steps):
    halves = [MessagePart(number=0, role="tool", text=text) for text in ("Kept\nDr Zorb", "latt today\nKept too")]
    named = [MessagePart(number=0, role="tool", output=at) for at in (1, 2)]
    talk = MessageRecord(format=1, accepted=datetime.now(UTC), pieces=named, outputs={1: 1, 2: 1})
    records = {at: Stored(at, "s.output", encode(TextRecord(format=1, pieces=[halves[at - 1]]))) for at in (1, 2)}
    records[3] = Stored(3, "s.talk", encode(talk))
    scrub(records, steps)
    scrub(records, None)
    assert ([one.text for one in whole_messages(list(records.values()))], len(records)) == (["Kept\nKept too"], 3)


NAMES = st.sampled_from([b"a", b"b", b"a b", b"100644 a", b"c.md", b"dd"])
# These ids look like the beginning of an item.
IDS = st.sampled_from([b"x" * 20, b"100644 a\0".ljust(20, b"y"), b" b\0".rjust(20, b"1"), b"\0" * 20])
TREES = st.dictionaries(NAMES, st.tuples(st.sampled_from(trees.FILES), IDS))


@given(TREES, TREES)
def test_trees_are_compared_and_searched_as_if_every_item_were_read(old, new):
    before, after = (trees.with_items(b"", {name: (None, item) for name, item in one.items()}) for one in (old, new))
    differing = {name.decode(): (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
    assert trees.differences({b"old": before, b"new": after}.__getitem__, b"old", b"new") == differing
    assert {name: trees.item_named(before, name) for name in old | new} == {name: old.get(name) for name in old | new}
