"""Issues from other trackers' files, and the board as CSV."""
