"""A stdio MCP server for tests of Python recipes. Its one tool says which interpreter runs it."""

import json
import sys
from typing import Any


def answer(method: str) -> dict[str, Any]:
    if method == "initialize":
        server = {"name": "fixture", "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "interpreter", "inputSchema": {"type": "object"}}]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": sys.executable}]}}
    return {"error": {"code": -32601, "message": "method not found"}}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request["method"])}), flush=True)
