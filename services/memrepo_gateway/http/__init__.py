"""The HTTP routes. They only translate."""
