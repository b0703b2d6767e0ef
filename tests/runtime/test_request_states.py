"""The rules at the top of `rpc_client.py`, without a bus."""

import pytest

from memrepo_runtime.bus.rpc_client import TRANSITIONS, ReplyKind, RequestProgress, RequestState

WORKING, AGAIN, NO_LISTENER, ANSWER = ReplyKind.WORKING, ReplyKind.AGAIN, ReplyKind.NO_LISTENER, ReplyKind.ANSWER


def after(*replies, timeout=10):
    """Publish a request once a second, starting at 100, and give it one reply each time. None stands for silence."""
    progress = RequestProgress(100, timeout)
    for now, reply in enumerate(replies, 100):
        progress.published()
        if reply:
            progress.received(reply, now)
    return progress


def test_every_open_state_takes_every_reply_and_only_an_answer_ends_it():
    assert set(TRANSITIONS) == set(RequestState) - {RequestState.ANSWERED}
    for row in TRANSITIONS.values():
        assert set(row) == set(ReplyKind)
        assert [reply for reply, state in row.items() if state is RequestState.ANSWERED] == [ANSWER]


@pytest.mark.parametrize(
    ("replies", "state", "interval", "deadline"),
    [
        ([None, None], RequestState.UNCLAIMED, 0.5, 110),
        ([NO_LISTENER, AGAIN], RequestState.UNCLAIMED, 0.5, 110),
        ([None, WORKING, WORKING], RequestState.CLAIMED, 1, 112),
        ([None, WORKING, AGAIN], RequestState.DROPPED, 1, 110),
        ([None, WORKING, NO_LISTENER], RequestState.DROPPED, 1, 110),
        ([None, WORKING, AGAIN, None, WORKING], RequestState.CLAIMED, 1, 114),
        ([None, *[WORKING] * 400], RequestState.CLAIMED, 1, 400),
    ],
)
def test_the_replies_decide_how_often_and_how_long_a_request_is_published(replies, state, interval, deadline):
    progress = after(*replies)
    assert (progress.state, progress.interval, progress.deadline) == (state, interval, deadline)


def test_the_interval_of_an_unclaimed_request_follows_its_timeout_within_bounds():
    assert [after(timeout=timeout).interval for timeout in (0.4, 10, 300)] == [0.25, 0.5, 1]


def test_the_pause_after_being_turned_away_doubles_up_to_a_quarter_of_a_second():
    progress = after()
    assert [progress.next_pause() for _ in range(7)] == [0.01, 0.02, 0.04, 0.08, 0.16, 0.25, 0.25]


def test_only_a_copy_that_says_again_earns_a_request_more_time():
    assert not after(NO_LISTENER, None, WORKING).was_deferred
    assert after(AGAIN, None, WORKING).was_deferred


@pytest.mark.parametrize(
    ("replies", "is_in_doubt"),
    [
        ([ANSWER], False),
        ([NO_LISTENER, NO_LISTENER, ANSWER], False),
        ([None, ANSWER], True),
        ([AGAIN, ANSWER], True),
    ],
)
def test_an_earlier_publication_may_have_been_handled_unless_nobody_got_it(replies, is_in_doubt):
    assert after(*replies).maybe_handled_twice is is_in_doubt


def test_a_repeat_that_is_told_working_is_not_handled_a_second_time():
    progress = after(None, WORKING, WORKING)
    progress.received(ANSWER, 103)
    assert not progress.maybe_handled_twice
