"""The longest path into the registers of each part of the multiplier, from Yosys's netlist."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

Net = int | str


@dataclass(frozen=True, eq=False)
class Cell:
    kind: str
    part: str  # the instance that it was flattened from
    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    data: Net | None  # of a register


def read_cells(netlist: Path) -> list[Cell]:
    cells = []
    for name, cell in json.loads(netlist.read_text())["modules"]["fp_mul"]["cells"].items():
        ports = cell["connections"]
        directions = cell.get("port_directions", {})
        inputs, outputs = (
            tuple(net for port in ports if directions[port] == way for net in ports[port])
            for way in ("input", "output")
        )
        kind = re.sub(r"^(LUT|MUXF|INV)\d?$", "LUT", cell["type"])
        part = name.removeprefix("$flatten").split("$")[0].replace("\\", "").rstrip(".") or "fp_mul"
        cells.append(Cell(kind, part, inputs, outputs, ports["D"][0] if kind.startswith("FD") else None))
    return cells


def longest_paths(cells: list[Cell]) -> dict[str, tuple[str, ...]]:
    """The kinds of cell along each part's longest path. A lent tile works in two stages, so stages cannot name them."""
    drivers = {net: cell for cell in cells for net in cell.outputs}

    @cache
    def path(cell: Cell) -> tuple[str, ...]:
        if cell.data is not None:
            return ()
        return (*max((path(drivers[net]) for net in cell.inputs if net in drivers), key=len, default=()), cell.kind)

    paths: dict[str, tuple[str, ...]] = {}
    for cell in cells:
        if cell.data in drivers and (found := path(drivers[cell.data])):
            paths[cell.part] = max(paths.get(cell.part, ()), found, key=len)
    return paths
