"""The checker of the fault harness, on histories that are made up."""

import pytest

from scripts.faults import checker
from scripts.faults.history import History, Read, Save


def end_of(moment):
    return (int(moment) // 100 + 1) * 100


def found_in(history):
    violations = (*checker.of_saves(history), *checker.of_reads(history), *checker.of_digests(history, end_of, 20, 200))
    return {violation.kind for violation in violations}


@pytest.fixture
def history():
    return History(
        "drive",
        saves=[
            Save("one", "remember", "tea", 10, 12, ["r1", "r1"]),
            Save("two", "remember", "jam", 20, 22, ["r2"]),
            Save("three", "forget", "tea", 30, 32, ["r3"]),
        ],
        reads=[Read(40, 41, "r3", ["jam"])],
        commits=[("r0", "Start"), ("r1", "one"), ("r2", "two"), ("r3", "three")],
        digests=[100],
    )


@pytest.mark.parametrize(
    ("read", "kinds"),
    [
        (Read(21, 23, "r1", ["tea"]), set()),
        (Read(21, 23, "r2", ["tea", "jam"]), set()),
        (Read(29, 31, "r3", ["jam"]), set()),
        (Read(31, 40, "r2", ["tea", "jam"]), set()),
        (Read(23, 24, "r1", ["tea"]), {"stale", "lost"}),
        (Read(33, 34, "r2", ["tea", "jam"]), {"stale", "resurrected"}),
        (Read(33, 34, "r3", ["tea", "jam"]), {"resurrected"}),
        (Read(23, 24, "r2", ["jam"]), {"lost"}),
        (Read(33, 34, "r3", ["jam", "jam"]), {"doubled"}),
        (Read(33, 34, "never-stored", ["jam"]), {"lost"}),
    ],
)
def test_a_read_may_see_what_overlaps_it_or_not_and_must_see_all_before_it(history, read, kinds):
    history.reads.append(read)
    assert found_in(history) == kinds


@pytest.mark.parametrize("commits", [[], [("r4", "four")]])
def test_a_save_that_was_never_acknowledged_may_have_been_applied_or_not(history, commits):
    history.saves.append(Save("four", "forget", "jam", 50))
    history.commits += commits
    history.reads.append(Read(60, 61, history.commits[-1][0], [] if commits else ["jam"]))
    assert found_in(history) == set()


def test_an_acknowledged_save_without_its_commit_is_lost_even_if_nobody_reads_it(history):
    history.saves.append(Save("four", "remember", "rye", 50, 51, ["r4"]))
    assert found_in(history) == {"lost"}


def test_a_second_commit_or_another_answer_to_a_retry_is_a_double(history):
    history.commits.append(("r4", "one"))
    assert found_in(history) == {"doubled"}
    history.commits.pop()
    history.saves[0].revisions.append("r3")
    assert found_in(history) == {"doubled"}


@pytest.mark.parametrize(
    ("saved", "digests", "kinds"),
    [
        (150, [100, 200], set()),
        (150, [100], {"digest"}),
        (150, [100, 200, 200], {"digest"}),
        (150, [100, 170, 200], {"digest"}),
        (190, [100], set()),
        (250, [100], set()),
    ],
)
def test_a_period_with_a_save_has_one_digest_unless_it_is_too_soon_to_tell(history, saved, digests, kinds):
    history.saves.append(Save("four", "remember", "rye", saved, saved + 1, ["r4"]))
    history.commits.append(("r4", "four"))
    history.digests = digests
    assert found_in(history) == kinds


@pytest.mark.parametrize(
    ("notes", "history", "kinds"), [("tea", "tea", []), ("", "tea", ["lost"]), ("tea", "tea jam", ["resurrected"])]
)
def test_a_pushed_or_dreamed_word_stays_in_the_notes_and_an_erased_one_leaves_the_history(notes, history, kinds):
    assert [violation.kind for violation in checker.of_words("drive", ["tea"], ["jam"], notes, history)] == kinds


@pytest.mark.parametrize(("saves", "sessions", "wrong"), [(3, 2, 0), (2, 2, 1), (4, 2, 1), (3, 3, 1), (0, 0, 2)])
def test_usage_must_equal_what_its_organization_was_acknowledged(history, saves, sessions, wrong):
    history.org, history.sessions = "acme", ["first", "second", "first"]
    other = History("another drive", "globex", ["third"], history.saves)
    days = [{"saves": saves - 1, "sessions": 0}, {"saves": 1, "sessions": sessions}]
    assert [violation.kind for violation in checker.of_usage("acme", [history, other], days)] == ["usage"] * wrong
