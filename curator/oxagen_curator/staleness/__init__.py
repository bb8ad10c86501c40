"""What records and memories name in the code, what hosts have found of it, and what follows."""
