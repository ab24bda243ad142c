import gc
from collections.abc import Iterator
from contextlib import contextmanager

#: Python's default of 700 new objects would start several collections in every request.
YOUNG_OBJECTS = 20_000


@contextmanager
def gc_frozen() -> Iterator[None]:
    """Hide what this loads from the garbage collector. Walking it slows the start, and stalls requests."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
