"""Rule documents into records."""
