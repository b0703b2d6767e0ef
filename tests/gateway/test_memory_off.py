"""Nothing that was said while memory was off is stored, whenever it is sent, and what is said afterwards is."""

import json
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memrepo_contracts import ids
from memrepo_policy import off_times, rules
from memrepo_policy.store import StoredEnterprise, StoredMember, StoredOrg, member_key, org_key
from memrepo_runtime.spans import MAX_SPANS, within
from tests.support.platform import ok, said
from tests.support.transcripts import stored_messages
from tests.support.world import running


class Talk:
    """One user's conversation, in which each step takes a minute."""

    def __init__(self, world, platform):
        self.world, self.platform, self.enterprise = world, platform, uuid4().hex
        self.session = self.open(external_id="chat", enterprise=self.enterprise)

    def tick(self, seconds=60):
        self.world.now += seconds
        return datetime.fromtimestamp(self.world.now, UTC).isoformat()

    def open(self, **given):
        self.tick()
        return self.platform.open(**given)

    def say(self, text):
        return said("user", text, at=self.tick())

    def turn(self, switch, is_on):
        self.tick()
        if switch == "user":
            ok(self.platform.switch({"personal": is_on}, "ada"))
        elif switch == "org":
            ok(self.platform.switch({"enabled": is_on}))
        elif switch == "enterprise":
            mode = "default_on" if is_on else "always_off"
            ok(self.platform.call("PATCH", f"/enterprises/{self.enterprise}", {"mode": mode}))
        elif switch == "resumed":
            self.open(external_id="chat", access="write" if is_on else "read")
        else:
            ok(self.session.changing(access="write" if is_on else switch))

    def send(self, *messages, to=None):
        self.tick()
        answer = ok((to or self.session).telling(*messages), 202)
        return answer["accepted"], answer["dropped"]

    def stored(self):
        return sorted(message["text"] for message in stored_messages(self.platform))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("off")) as world:
        yield world


@pytest.fixture
def talk(world):
    with world.platform() as platform:
        yield Talk(world, platform)


@pytest.mark.parametrize("switch", ["user", "org", "enterprise", "none", "read", "resumed"])
def test_a_later_upload_keeps_only_what_was_said_before_and_after(talk, switch):
    before = talk.say("before")
    talk.turn(switch, False)
    during = talk.say("during")
    talk.turn(switch, True)
    after = talk.say("after")
    assert talk.send(before, during, after, "undated") == (2, 2)
    assert talk.send(during, "a child's", to=talk.open(parent=talk.session.session)) == (0, 2)
    assert talk.send(during, "new", to=talk.open()) == (1, 1)
    assert talk.stored() == ["after", "before", "new"]


def test_an_unanswered_message_counts_once_and_is_no_older_than_the_sessions_latest(talk):
    def turn(*texts, began_in="session", to=None):
        *earlier, last = texts
        messages = [*(said("user", text) for text in earlier), talk.say(last)]
        return talk.send(*(message | {"unanswered": began_in} for message in messages), to=to)

    assert [turn("go", "go"), turn("go", "go"), turn("go", "go", "on")] == [(2, 0), (0, 0), (1, 0)]
    talk.send({"type": "function_call", "call_id": "c", "name": "finish", "arguments": "{}"})
    assert turn("on") == (1, 0)
    assert turn("on", "first", "last", began_in="any", to=talk.open()) == (2, 0)
    talk.turn("user", False)
    talk.turn("user", True)
    assert [turn("off", "a"), turn("off", "a", "b", "c")] == [(1, 1), (2, 1)]
    assert [turn("x", "y", began_in=where, to=talk.open()) for where in ("any", "session")] == [(1, 1), (2, 0)]
    assert "off" not in talk.stored()


def test_an_unanswered_message_whose_request_was_overtaken_is_not_taken_for_the_latest(talk):
    talk.turn("user", False)
    during = said("user", "during", unanswered="session")
    talk.turn("user", True)
    overtaken = [during, talk.say("first") | {"unanswered": "session"}]
    talk.send(talk.say("second"))
    assert talk.send(*overtaken) == (1, 1)
    assert talk.send(said("user", "alone", unanswered="session")) == (0, 1)


def test_a_session_that_was_opened_while_off_learns_once_it_is_resumed(talk):
    talk.turn("user", False)
    session = talk.open(external_id="late")
    during, began = talk.say("Remember that Kim is on call."), talk.tick()
    talk.turn("user", True)
    after = talk.say("Remember that the office is in Porto.")
    assert talk.send("undated", to=talk.open(started_at=began)) == (0, 1)
    assert talk.send(after, to=session) == (0, 1)
    session = talk.open(external_id="late")
    assert talk.send(during, after, "undated", to=session) == (1, 2)
    session.dream()
    assert session.texts() == ["The office is in Porto"]


@pytest.mark.parametrize("has_ids", [True, False])
def test_whole_transcripts_without_times_that_waited_in_a_queue_store_nothing_from_the_time(talk, has_ids):
    texts = ["before", "during", "also during"]
    messages = [said("user", text, **({"id": text} if has_ids else {})) for text in texts]
    talk.send(*messages[:1])
    talk.turn("user", False)
    talk.turn("user", True)
    assert [talk.send(*messages[:count]) for count in (2, 3)] == [(0, 2 - has_ids), (0, 3 - has_ids)]
    assert talk.send(*messages, talk.say("after"))[0] == 1
    assert talk.stored() == ["after", "before"]


def test_what_was_dropped_is_known_in_a_new_session_and_the_user_may_say_it_again(talk):
    talk.turn("user", False)
    talk.send("one", "two")
    talk.send(said("user", "three", id="m3"))
    talk.turn("user", True)
    assert talk.send("one", "two", said("user", "three", id="m3"), to=talk.open()) == (0, 3)
    assert talk.send("one", to=talk.open()) == (1, 0)


def test_a_clock_that_runs_ahead_does_not_move_a_message_out_of_the_time(talk):
    def ahead(text):
        talk.tick()
        return said("user", text, at=datetime.fromtimestamp(talk.world.now + 200, UTC).isoformat())

    talk.turn("user", False)
    sent = ahead("sent at once")
    talk.send(sent)
    kept_back = ahead("kept back")
    talk.turn("user", True)
    assert talk.send(kept_back) == (0, 1)
    talk.tick(600)
    assert talk.send(sent, ahead("after")) == (1, 1)
    assert talk.stored() == ["after"]


def test_the_times_outlast_the_users_deletion(talk):
    talk.turn("user", False)
    during = talk.say("during")
    talk.turn("user", True)
    assert talk.platform.call("DELETE", f"/orgs/{talk.platform.org}/users/ada").is_success
    assert talk.send(during, talk.say("after"), to=talk.open()) == (1, 1)


def test_the_times_that_the_first_release_had_only_in_its_audit_log_count(tmp_path):
    async def as_released(js):
        bucket = await js.key_value("memrepo-policy")
        for key in (member_key(ids.drive_of("acme", "ada")), org_key("acme")):
            value = json.loads((await bucket.get(key)).value)
            await bucket.put(key, json.dumps({name: value[name] for name in value if "off" not in name}).encode())
        await bucket.purge("upgraded.off-times")

    messages = []
    with running(tmp_path) as world, world.platform() as platform:
        platform.org = "acme"
        for switch, user in (("personal", "ada"), ("enabled", None)):
            for is_on in (False, True):
                ok(platform.switch({switch: is_on}, user))
                at = datetime.fromtimestamp(world.now + 5, UTC).isoformat()
                messages.append(said("user", "on" if is_on else "off", at=at))
                world.now += 10
        with world.without("policy"):
            world.inspect(as_released)
        talk = Talk(world, platform)
        assert (talk.send(*messages), talk.stored()) == ((2, 2), ["on", "on"])


STEPS = st.one_of(
    st.tuples(st.sampled_from(["a", "b"]), st.sampled_from(["default_on", "always_on", "always_off"])),
    st.tuples(st.sampled_from(["org", "user"]), st.booleans()),
    st.tuples(st.just("move"), st.sampled_from(["a", "b"])),
)


@settings(max_examples=100)
@given(st.lists(STEPS, max_size=14))
def test_the_recorded_times_are_those_at_which_the_rules_had_memory_off(steps):
    enterprises = {"a": StoredEnterprise(), "b": StoredEnterprise()}
    org, member, was_off = StoredOrg(enterprise="a"), StoredMember(), []
    for now, (what, value) in enumerate(steps, 1):
        if what == "move":
            org = off_times.with_enterprise(org, enterprises[org.enterprise], value, now)
        elif what == "org":
            org = off_times.with_enabled(org, value, now)
        elif what == "user":
            member = off_times.with_personal(member, value, now)
        else:
            enterprises[what] = off_times.with_mode(enterprises[what], value, now)
        switches = rules.Switches(enterprises[org.enterprise].mode, org.enabled, member.personal)
        was_off.append(not (switches.org_enabled and switches.personal))
    off = off_times.of_member(enterprises[org.enterprise], org, member)
    assert [bool(within(off, at + 1.5, at + 1.5)) for at in range(len(steps))] == was_off


def test_a_full_record_forgets_when_memory_was_on_and_never_when_it_was_off():
    member, last = StoredMember(), 4 * MAX_SPANS
    for now in range(1, last + 1):
        member = off_times.with_personal(member, now % 2 == 0, now)
    assert len(member.off) == MAX_SPANS
    assert all(within(member.off, at + 0.5, at + 0.5) for at in range(1, last, 2))
    assert not within(member.off, last - 1.5, last - 1.5)
