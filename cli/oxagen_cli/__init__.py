"""The `oxagen` command: parsing, printing and wiring."""
