"""What the services say to each other and to callers: subjects, requests, events and errors."""
