"""Finding memories, for people. Agents are served merged records, and nothing here is within their reach.

`keywords` and `mentions` are filed with each text and need no model; vectors come from `grouping`. `finding` reads
them, `scoring` ranks by each, and `fusion` makes one order of the three.
"""
