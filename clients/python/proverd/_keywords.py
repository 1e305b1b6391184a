"""The check that Python leaves out for a function that takes `**options`."""

from collections.abc import Mapping


def check_keywords(options: Mapping[str, object], declaration: type) -> None:
    """Raises for a keyword that the TypedDict lacks. A misspelt `program` would otherwise trust every program."""
    for keyword in options:
        if keyword not in declaration.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {keyword!r}")
