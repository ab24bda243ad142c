"""How each kind of program is spoken to, and what its output means."""
