"""`oxagen demo`: the story, and the made-up machine that it happens on."""
