"""Merged records for clients of the Model Context Protocol."""
