"""What is checked before a record is proposed, merged or served."""
