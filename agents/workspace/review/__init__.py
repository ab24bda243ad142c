"""A person's review on the board: the diff by file, and comments on its lines."""
