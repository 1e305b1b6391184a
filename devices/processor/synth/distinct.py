"""Merges the equal modules of a design in Yosys's RTLIL.

read_slang gives each instance a module of its own, named `module$path.of.instance`. Most of the processor is copies of
a few adders, so synthesising each of those once takes a fraction of the time.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import cache

MODULE = re.compile(r"^((?:attribute [^\n]*\n)*)module \\(\S+)\n(.*?)^end\n", re.MULTILINE | re.DOTALL)
INSTANCE = re.compile(r"^  cell \\(\S+)", re.MULTILINE)
# Multiplexers are counted apart from the other cells.
SERIAL_NUMBER = re.compile(r"(\$procmux)?\$\d+")


def renumbered(body: str) -> str:
    """The same text with its generated names counted from 0, so that equal modules read the same."""
    numbers: dict[str, int] = {}
    return SERIAL_NUMBER.sub(lambda found: f"${numbers.setdefault(found[0], len(numbers))}", body)


def source_name(name: str) -> str:
    """The name that a module has in the RTL."""
    return name.split("$")[0]


def merge_equal_modules(design: str, top: str) -> tuple[str, list[str]]:
    """The design with one module for all that are equal, and the names of those, each after the ones that it uses."""
    modules = {name: (attributes, body) for attributes, name, body in MODULE.findall(design)}
    names_by_body: dict[tuple[str, str], str] = {}
    variants: Counter[str] = Counter()
    texts: dict[str, str] = {}

    @cache
    def merged_name(name: str) -> str:
        attributes, body = modules[name]
        body = INSTANCE.sub(lambda found: f"  cell \\{merged_name(found[1])}", body)
        source = source_name(name)
        key = (source, renumbered(body))
        if key not in names_by_body:
            variants[source] += 1
            # The suffix must not read as a serial number, or users of different variants would seem equal.
            names_by_body[key] = source if variants[source] == 1 else f"{source}$variant{variants[source]}"
            texts[names_by_body[key]] = f"{attributes}module \\{names_by_body[key]}\n{body}end\n"
        return names_by_body[key]

    merged_name(top)
    next_serial_number = re.findall(r"^autoidx \d+\n", design, re.MULTILINE)
    return "".join([*next_serial_number, *texts.values()]), list(texts)
