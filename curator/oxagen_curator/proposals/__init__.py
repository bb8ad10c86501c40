"""From chosen memories to a pull request, and from its outcome back to the memories."""
