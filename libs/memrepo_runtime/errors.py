class CannotStart(Exception):
    """Ends the process, and is shown to the operator as one line, which names the cause and the remedy."""
