"""What runs at every prompt.

The hook starts as `python -I -S`, so these modules use only the standard library, and as little of that as they can:
importing `re`, `json`, `typing` or `pathlib` takes about as long as the whole hook does.
"""
