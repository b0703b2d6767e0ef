"""The dream with a language model: propose, check, verify, and repair once."""
