#!/usr/bin/env python3
"""Synthesises the multiplier for UltraScale+ with Yosys, and prints its size and each stage's longest path.

It needs a Yosys that has read_slang, such as conda-forge's. It fails if twelve would not fit a U250's DSP blocks.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

RTL = Path(__file__).resolve().parents[1] / "rtl"
MULTIPLIERS, U250_DSPS = 12, 12_288
SCRIPT = """
read_slang -F files.f --top fp_mul --ignore-assertions --keep-hierarchy --unroll-limit 100000
synth_xilinx -family xcup -noiopad -top fp_mul
flatten
tee -o {folder}/path.txt ltp t:FD* t:SRL* %u %n
write_json {folder}/netlist.json
"""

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


def main() -> int:
    sys.setrecursionlimit(50_000)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["yosys", "-q", "-p", SCRIPT.format(folder=folder).replace("\n", "; ")], cwd=RTL, check=True)
        cells, operands = read_cells(Path(folder, "netlist.json"))
        longest = re.findall(r"length=(\d+)", Path(folder, "path.txt").read_text())[0]
    counts = Counter(cell.kind for cell in cells)
    print(f"{counts['DSP48E2']} DSP blocks, {counts['LUT']} LUTs, {counts['FDRE']} flip-flops")
    print(f"Yosys's longest path: {longest} cells\nstage  cells  DSP  LUT  CARRY4")
    for stage, path in sorted(longest_paths(cells, operands).items()):
        print(f"{stage:5}  {len(path):5}  {path.count('DSP48E2'):3}  {path.count('LUT'):3}  {path.count('CARRY4'):6}")
    return int(MULTIPLIERS * counts["DSP48E2"] > U250_DSPS)


if __name__ == "__main__":
    sys.exit(main())
