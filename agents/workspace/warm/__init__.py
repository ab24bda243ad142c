"""A project is set up once on its accepted code, and workspaces and checks start from a copy of that."""
