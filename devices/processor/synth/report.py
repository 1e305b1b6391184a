#!/usr/bin/env python3
"""Synthesises the processor with Yosys, and prints its size and the longest path of every module.

    report.py             the whole design
    report.py MODULE...   only these, each with the cells of its longest path

It needs a Yosys that has read_slang, such as conda-forge's. It fails on a path or a size above its limit, on a latch,
and on a memory that did not become RAM. The twelve multipliers are alike, and each lies between the registers of its
PE. So one PE is synthesised by itself, and in the rest of the design wires take the multipliers' place.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from yosys import RTL, Design, Module, synthesise

PE = "processing_element"
MULTIPLIER_FILE = "multiplier/fp_mul.sv"
LONGEST_PICOSECONDS = 4_000
# The smaller of the two cards, which is AWS F2's. A fifth of its 9,024 DSP blocks are left to its shell and to routing.
LIMITS = {"DSP blocks": 7_200, "LUTs": 1_303_680, "flip-flops": 2_607_360, "18 Kb RAMs": 4_032, "latches": 0}
# What each kind of cell takes. The others are carry chains, wide multiplexers and buffers, which come with the LUTs.
COSTS = {
    r"DSP48E2": ("DSP blocks", 1),
    r"LUT\d|INV|SRL.*": ("LUTs", 1),
    r"RAM\d+[MX].*": ("LUTs", 8),  # at most
    r"FD.E": ("flip-flops", 1),
    r"RAMB18E2": ("18 Kb RAMs", 1),
    r"RAMB36E2": ("18 Kb RAMs", 2),
    r"LD.*": ("latches", 1),
}


def without_multiplier() -> dict[str, str]:
    ports = (RTL / MULTIPLIER_FILE).read_text().split("\n);")[0]
    return {MULTIPLIER_FILE: f"{ports}\n);\nassign valid_o = valid_i, product_o = a_i;\nendmodule\n"}


def resources(module: Module) -> Counter[str]:
    used: Counter[str] = Counter()
    for kind, count in module.cells.items():
        used.update({what: each * count for name, (what, each) in COSTS.items() if re.fullmatch(name, kind)})
    return used


def check_size(pe: Design, rest: Design) -> list[str]:
    """Prints the size, and gives its faults."""
    multipliers = int(re.findall(r"Pes = (\d+)", (RTL / "isa_pkg.sv").read_text())[0])
    of_multiplier = resources(pe.modules["fp_mul"])
    of_rest = resources(rest.modules["processor"])
    faults = []

    print(f"{'':12}{'multiplier':>12}{'the rest':>12}{'all':>12}{'limit':>12}")
    for what, limit in LIMITS.items():
        whole = multipliers * of_multiplier[what] + of_rest[what]
        print(f"{what:12}{of_multiplier[what]:12,}{of_rest[what]:12,}{whole:12,}{limit:12,}")
        if whole > limit:
            faults.append(f"too many {what}")
    return faults


def check_paths(designs: list[Design]) -> list[str]:
    """Prints the longest path of each module, with the modules in it, and gives the faults."""
    found = [(module.picoseconds, name) for design in designs for name, module in design.modules.items()]
    longest = {name: picoseconds for picoseconds, name in sorted(found)}

    print("\n  ns  the longest path of")
    for name, picoseconds in sorted(longest.items(), key=lambda entry: -entry[1]):
        print(f"{picoseconds / 1000:4.2f}  {name}")
    return [f"{name} is too slow" for name, picoseconds in longest.items() if picoseconds > LONGEST_PICOSECONDS]


def main(chosen: list[str]) -> int:
    tops = chosen or [PE, "processor"]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:

        def synthesise_top(top: str) -> Design:
            return synthesise(Path(folder, top), top, {} if top in (PE, "fp_mul") else without_multiplier())

        designs = list(pool.map(synthesise_top, tops))

    faults = [] if chosen else check_size(*designs)
    faults += check_paths(designs)
    for top, design in zip(tops, designs, strict=True):
        faults += [f"{memory} is not RAM" for memory in design.unmapped_memories]
        print(f"\nThe longest path of {top}, from its end:\n{design.modules[top].path}")
    print(*faults, sep="\n", file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
