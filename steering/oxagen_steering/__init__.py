"""What a record is, and the messages that the other packages exchange."""
