"""A headless Chromium in a run's sandbox."""
