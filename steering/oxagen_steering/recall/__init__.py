"""Choosing the records that fit a prompt.

The prompt hook imports everything here except `build` and `entries`, so the rest avoids the standard library's slow
imports (`re`, `json`, `typing`, `pathlib`, `dataclasses`). Whatever can be done while building the index is done then.
"""
