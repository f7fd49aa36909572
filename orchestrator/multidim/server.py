"""The stdio MCP server. Importing this needs the `mcp` extra."""

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from orchestrator.multidim.model import MultidimError
from orchestrator.multidim.tools import TOOLS, call


async def serve(version: str) -> None:
    """Answer on stdin and stdout until the client closes them."""
    server = Server("multidim", version=version, on_list_tools=_list_tools, on_call_tool=_call_tool)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


async def _list_tools(context: object, params: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=not tool.writes, idempotent_hint=True, open_world_hint=False
                ),
            )
            for name, tool in TOOLS.items()
        ]
    )


async def _call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        # In a thread, because learning may wait for another process's lock.
        text = await anyio.to_thread.run_sync(call, params.name, params.arguments or {})
    except MultidimError as error:
        return types.CallToolResult(content=[types.TextContent(type="text", text=str(error))], is_error=True)
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])
