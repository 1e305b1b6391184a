"""Python's values as the JSON and the bytes that the API takes."""

import json
import operator
from collections.abc import Iterable, Mapping

from ._errors import refusal

# Beyond this, a float may be the rounding of another integer.
_LARGEST_EXACT_FLOAT = 2**53 - 1


def _plain(value: object) -> object:
    """Turns bytes, tuples and NumPy's values into JSON's. Its errors quote no value, since inputs are secrets."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if not value.is_integer() or abs(value) > _LARGEST_EXACT_FLOAT:
            raise ValueError("a float is no exact integer; give it as an int or a string")
        return int(value)
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    # A set has no order, so its signals would land anywhere.
    if isinstance(value, Iterable) and not isinstance(value, set | frozenset):
        return [_plain(each) for each in value]
    return operator.index(value)  # type: ignore[arg-type]


def to_json(value: object, name: str) -> str:
    """Writes a value as JSON, with integers of any size exact."""
    try:
        return json.dumps(_plain(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise refusal("MALFORMED", f"{name} cannot be written as JSON: {error}") from None


def to_bytes(value: object, name: str) -> bytes:
    """Takes bytes, or their hex with or without `0x`."""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    try:
        if isinstance(value, str):
            return bytes.fromhex(value.removeprefix("0x"))
    except ValueError:
        pass
    raise refusal("MALFORMED", f"{name} should be bytes, or their hex")
