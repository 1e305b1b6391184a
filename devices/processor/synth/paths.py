"""The longest path into each stage of the multiplier, from Yosys's netlist."""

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
    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    data: Net | None  # of a register


def read_cells(netlist: Path) -> tuple[list[Cell], set[Net]]:
    """The cells, and the nets of the two operands."""
    module = json.loads(netlist.read_text())["modules"]["fp_mul"]
    cells = []
    for cell in module["cells"].values():
        ports, directions = cell["connections"], cell.get("port_directions", {})
        inputs, outputs = (
            tuple(net for port in ports if directions[port] == way for net in ports[port])
            for way in ("input", "output")
        )
        kind = re.sub(r"^(LUT|MUXF|INV)\d?$", "LUT", cell["type"])
        cells.append(Cell(kind, inputs, outputs, ports["D"][0] if kind.startswith("FD") else None))
    return cells, {net for port in ("a_i", "b_i") for net in module["ports"][port]["bits"]}


def longest_paths(cells: list[Cell], operands: set[Net]) -> dict[int, tuple[str, ...]]:
    """The kinds of cell along the longest path into each stage's registers."""
    drivers = {net: cell for cell in cells for net in cell.outputs}

    @cache
    def path(cell: Cell) -> tuple[str, ...]:
        if cell.data is not None:
            return ()
        return (*max((path(drivers[net]) for net in cell.inputs if net in drivers), key=len, default=()), cell.kind)

    @cache
    def stage(cell: Cell) -> int:
        """The registers from the operands to the cell's output; negative if it does not depend on them."""
        inputs = cell.inputs if cell.data is None else (cell.data,)
        before = max((0 if net in operands else stage(drivers[net]) if net in drivers else -1) for net in inputs)
        return before + (cell.data is not None and before >= 0)

    paths: dict[int, tuple[str, ...]] = {}
    for cell in cells:
        if cell.data in drivers and stage(cell) > 0:
            paths[stage(cell)] = max(paths.get(stage(cell), ()), path(drivers[cell.data]), key=len)
    return paths
