import time


def wait_until(condition, seconds=60, explain=lambda: ""):
    """The first true value that `condition` gives. The deadline is generous, for busy machines."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s. {explain()}"
        time.sleep(0.05)
    return value
