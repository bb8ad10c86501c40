"""The gardening: what is worth proposing, replacing, strengthening or archiving. A person still decides."""
