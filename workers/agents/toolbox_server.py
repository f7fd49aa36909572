"""Serves the toolbox over MCP on stdio, for an agent whose own tools cannot be confined.

The MCP library is an optional extra and takes a second to import; a worker needs just three of its methods.
"""

import json
import sys
from pathlib import Path
from typing import Any

from workers.agents.toolbox import Toolbox
from workers.agents.turns import LAST_TURN
from workers.agents.untrusted_json import as_object, as_text, object_from
from workers.contract.records import converter

_NO_SUCH_METHOD = {"code": -32601, "message": "method not found"}


def _result_of(toolbox: Toolbox, last_turn_flag: Path, method: object, params: dict[str, Any]) -> dict[str, Any] | None:
    """None for a method that we do not have."""
    match method:
        case "initialize":
            server = {"name": "orchestrate", "version": "1"}
            return {
                "protocolVersion": params.get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": server,
            }
        case "tools/list":
            return {"tools": [_listed(**tool) for tool in toolbox.descriptions()]}
        case "tools/call":
            text = toolbox.use(as_text(params.get("name")), as_object(params.get("arguments")))
            text += f"\n\n{LAST_TURN}" if last_turn_flag.exists() else ""
            return {"content": [{"type": "text", "text": text}]}
        case "ping":
            return {}
    return None


def _listed(name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "description": description, "inputSchema": parameters}


def main() -> None:
    toolbox = converter.loads(sys.argv[1], Toolbox)
    for message in map(object_from, sys.stdin):
        if "id" in message:
            result = _result_of(toolbox, Path(sys.argv[2]), message.get("method"), as_object(message.get("params")))
            body = {"error": _NO_SUCH_METHOD} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)


if __name__ == "__main__":
    main()
