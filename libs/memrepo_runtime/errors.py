class CannotStart(Exception):
    """Shown to the operator as one line, which names the cause and the remedy."""
