"""What needs a person, and the digest of what has happened. Both are read from the rows, never stored."""
