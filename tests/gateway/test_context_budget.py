"""A session can ask for a smaller context than the server's, and what is left out can still be recalled."""

from tests.support.platform import ok, write


def test_each_drives_context_fits_and_the_rest_is_recalled(platform, session):
    lines = [f"- Fact number {number}\n" for number in range(600)]
    lines[300] = "- Invoices are approved by Kim\n"
    team = platform.team("support", ada="read")
    for drive in (session.drive, team):
        base = ok(platform.call("GET", f"/drives/{drive}/files"))["revision"]
        ok(
            platform.call(
                "POST", f"/drives/{drive}/changes", {"changes": [write("MEMORY.md", "".join(lines))], "base": base}
            )
        )
    whole = platform.open()
    small = platform.open(max_context_bytes=2_000, teams=["support"])
    assert [1_800 < len(context) <= 2_000 for context in (small.context, small.mounts[0]["context"])] == [True, True]
    assert small.recall("Who approves invoices?") == ["Invoices are approved by Kim"]
    assert whole.recall("Who approves invoices?") == []
    assert platform.open(max_context_bytes=10**9).context == whole.context
