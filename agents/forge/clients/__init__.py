"""The three forges behind one interface. Nothing here reads or writes the database."""
