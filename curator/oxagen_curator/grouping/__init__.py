"""Which statements say the same and which conflict, worked out once, when they arrive.

An upload or a sync only files its texts (`statements`). `backlog` then takes the new ones in batches: `index` finds
the few that each could be related to, and `comparing` asks the judge and forms the groups. Verdicts are about texts,
so they hold whatever becomes of the memories and records that say them.
"""
