"""Memories from the moment a host uploads them until a person decides on them."""
