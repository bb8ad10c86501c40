"""Merged records as files in a checkout, for agents that have neither hooks nor MCP."""
