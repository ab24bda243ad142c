"""A picture that is ready for a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Picture:
    """Within the limits of every provider."""

    name: str
    data: bytes
    media_type: str
    size: tuple[int, int]
    #: What was lost on the way, in words.
    note: str = ""
