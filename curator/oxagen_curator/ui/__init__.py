"""The review pages. They know a workspace only through the `Curator` interface."""
