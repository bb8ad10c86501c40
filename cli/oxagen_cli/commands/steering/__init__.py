"""`oxagen steering`: merged records."""
