"""The workspace: memories, their uses, and the pull requests that turn them into records."""
