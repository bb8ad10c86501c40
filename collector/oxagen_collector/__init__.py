"""One host: reads what its harnesses remember and serves them merged records."""
