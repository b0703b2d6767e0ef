"""The web pages: a user's Memory page, and the admin page. Start at `request.py`, and then `routes/`.

The pages have no access rules of their own. They call the API's route functions as the signed-in viewer.
"""

__all__ = ["app"]
