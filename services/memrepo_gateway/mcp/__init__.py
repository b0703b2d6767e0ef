"""MCP: the drive as nine tools. Only `protocol` imports the SDK, and only `endpoint` imports that, on first use."""
