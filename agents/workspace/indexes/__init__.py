"""The package indexes that the server's own package managers use, for use in a sandbox."""
