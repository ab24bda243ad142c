from decimal import Decimal, InvalidOperation

from company.errors import Malformed
from company.money import from_dollars


def typed_dollars(text: str | None, what: str) -> int | None:
    """What a person typed, in the unit of `company.money`. None if they typed nothing."""
    if not (text := (text or "").strip().removeprefix("$")):
        return None
    try:
        return from_dollars(Decimal(text), what)
    except InvalidOperation:
        raise Malformed(f"{what} must be a number of dollars, such as 12.50.") from None
