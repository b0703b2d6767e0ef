"""The Memory page and the admin page. They translate: each asks the routes of the API, as its viewer."""
