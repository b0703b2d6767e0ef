"""The session-gateway: authenticates callers, opens sessions, and turns HTTP into requests on the bus."""
