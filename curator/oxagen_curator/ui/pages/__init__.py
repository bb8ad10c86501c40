"""One module a page. Each function takes a `Visit` and returns the response."""
