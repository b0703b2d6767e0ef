"""The retry policy for calls to NATS."""

import pytest

from memrepo_runtime.storage.retry import with_retries


def failing(*errors):
    left = list(errors)

    async def call():
        if left:
            raise left.pop(0)
        return "done"

    return call


async def test_an_outage_is_retried():
    retries = []

    async def count():
        retries.append(1)

    assert await with_retries(failing(TimeoutError, TimeoutError), pause=0, before_retry=count) == "done"
    assert len(retries) == 2


@pytest.mark.parametrize(
    ("error", "options"),
    [(KeyError, {}), (TimeoutError, {"seconds": -1}), (TimeoutError, {"should_retry": lambda _: False})],
)
async def test_another_error_a_late_one_and_a_rejected_one_are_raised(error, options):
    with pytest.raises(error):
        await with_retries(failing(error), **options)
