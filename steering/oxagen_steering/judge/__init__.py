"""Whether two statements say the same, conflict or differ.

Merging wrongly hides a correction, so doubt is `different`.
"""
