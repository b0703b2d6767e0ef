"""What a user taught in a session, found by rules and without a language model. `drawing.draw` is the way in."""
