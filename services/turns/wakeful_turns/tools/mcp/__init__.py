"""The tools of the operator's MCP servers, as `mcp.<server>.<tool>`."""

from wakeful_turns.tools.mcp.offering import McpTools, mcp_tools

__all__ = ["McpTools", "mcp_tools"]
