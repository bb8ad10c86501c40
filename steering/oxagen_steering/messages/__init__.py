"""What the collector, the CLI and the curator say to each other. Every message survives a trip through JSON."""
