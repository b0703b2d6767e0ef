"""An MCP client made of plain JSON-RPC requests."""

from tests.support.platform import ok

MODERN = "2026-07-28"


class Tools:
    def __init__(self, session, version="2025-11-25", url=None):
        self.session, self.version, self.url = session, version, url or session.mcp_url

    def post(self, method, params=None, headers=None, meta=None):
        params = {**(params or {}), "_meta": dict(meta or {})}
        sent = {"Authorization": f"Bearer {self.session.token}", "MCP-Protocol-Version": self.version}
        if self.version == MODERN:
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = {}
            sent |= {"Mcp-Method": method, **({"Mcp-Name": params["name"]} if "name" in params else {})}
        # Every request has the same id, as those of a client that connects anew for each call do.
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.session.platform.http.post(self.url, json=body, headers=sent | (headers or {}))

    def result(self, name, arguments, **more):
        return ok(self.post("tools/call", {"name": name, "arguments": arguments}, **more))["result"]

    def __call__(self, name, fails=False, **arguments):
        result = self.result(name, arguments)
        assert result["isError"] == fails, result
        (part,) = result["content"]
        return part["text"]
