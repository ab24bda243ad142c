"""Tokens, subprocesses, background calls and web pages. It knows no run."""
