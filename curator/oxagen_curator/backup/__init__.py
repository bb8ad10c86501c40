"""One workspace in one file, and back into any database."""
