"""What reaches a person outside the board: their choices, the morning digest, and bots that they answer."""
