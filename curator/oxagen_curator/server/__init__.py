"""The curator interface over HTTP, for a team."""
