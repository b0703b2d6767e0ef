"""The route that makes a viewer's token and sign-in link. The tokens themselves are in `auth`."""

__all__ = ["routes"]
