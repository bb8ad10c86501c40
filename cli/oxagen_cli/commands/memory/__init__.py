"""The `oxagen memory` commands."""
