"""What sessions do that a dream needs to know: which drives are active, and which notes are used."""
