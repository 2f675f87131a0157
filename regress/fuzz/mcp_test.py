#!/usr/bin/python3
"""The MCP server's fuzz target holds for its corpus."""

import atf
from replaying import replay


@atf.case
def mcp_server():
    replay("frontend", "mcp")


atf.main()
