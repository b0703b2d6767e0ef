"""Their messages go into a dream's report, so they never quote a provider's answer."""


class ModelFailed(Exception):
    """The model cannot be reached, or its answers are of no use. The cautious dream runs instead."""


class OverCap(Exception):
    """The model did not finish within the dream's tokens or time. The dream fails, and its messages stay unread."""
