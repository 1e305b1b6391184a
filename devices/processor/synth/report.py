#!/usr/bin/env python3
"""Synthesises the processor for UltraScale+ with Yosys, and prints its size and the multiplier's longest paths.

It needs a Yosys that has read_slang, such as conda-forge's. It fails on a latch, on a memory that did not become RAM,
or if the design does not fit an Alveo U250. The twelve multipliers are alike, so one stands for all.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from paths import longest_paths, read_cells

RTL = Path(__file__).resolve().parents[1] / "rtl"
U250 = {"DSP blocks": 12_288, "LUTs": 1_728_000, "flip-flops": 3_456_000, "18 Kb RAMs": 5_376, "UltraRAMs": 1_280}
# What each kind of cell takes. The others are carry chains, wide multiplexers and buffers, which come with the LUTs.
COSTS = {
    r"DSP48E2": ("DSP blocks", 1),
    r"LUT\d|INV|SRL.*": ("LUTs", 1),
    r"RAM\d+[MX].*": ("LUTs", 8),  # at most
    r"FD.E": ("flip-flops", 1),
    r"RAMB18E2": ("18 Kb RAMs", 1),
    r"RAMB36E2": ("18 Kb RAMs", 2),
    r"URAM288": ("UltraRAMs", 1),
    r"LD.*": ("latches", 1),
    r"fp_mul": ("multipliers", 1),
}
READ = "read_slang --ignore-assertions --keep-hierarchy --unroll-limit 100000"
SYNTHESISE = "synth_xilinx -family xcup -noiopad"


def synthesise(folder: Path, top: str, files: list[Path], *last_steps: str) -> tuple[Counter[str], list[str]]:
    """What the design takes, and the memories that were left to become flip-flops."""
    steps = [
        f"{READ} --top {top} {' '.join(map(str, files))}",
        f"{SYNTHESISE} -top {top} -run :map_ffram",
        f"tee -o {top}.memories select -list t:$mem*",
        f"{SYNTHESISE} -top {top} -run map_ffram:",
        "flatten",
        f"tee -o {top}.json stat -json",
        *last_steps,
    ]
    subprocess.run(["yosys", "-q", "-w", "Resizing cell port", "-p", "; ".join(steps)], cwd=folder, check=True)
    cells = json.loads((folder / f"{top}.json").read_text())["design"]["num_cells_by_type"]
    used: Counter[str] = Counter()
    for kind, count in cells.items():
        used.update({what: each * count for name, (what, each) in COSTS.items() if re.fullmatch(name, kind)})
    # A name that ends in _q is a row of registers.
    return used, [name for name in (folder / f"{top}.memories").read_text().split() if not name.endswith("_q")]


def print_paths(folder: Path) -> None:
    longest = re.findall(r"length=(\d+)", (folder / "path.txt").read_text())[0]
    print(f"\nThe multiplier's longest path: {longest} cells\ncells  DSP  LUT  CARRY4  into")
    for part, path in sorted(longest_paths(read_cells(folder / "netlist.json")).items()):
        print(f"{len(path):5}  {path.count('DSP48E2'):3}  {path.count('LUT'):3}  {path.count('CARRY4'):6}  {part}")


def main() -> int:
    sys.setrecursionlimit(50_000)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        # Yosys's commands cannot take a path with a space.
        (folder / "rtl").symlink_to(RTL)
        files = [Path("rtl", file) for file in (RTL / "files.f").read_text().split()]
        ports = (RTL / "field/fp_mul.sv").read_text().split("\n);")[0]
        (folder / "outline.sv").write_text(f"(* blackbox *)\n{ports}\n);\nendmodule\n")
        outlined = [Path("outline.sv") if file.name == "fp_mul.sv" else file for file in files]
        paths = ("tee -o path.txt ltp t:FD* t:SRL* %u %n", "write_json netlist.json")
        runs = (
            pool.submit(synthesise, folder, "fp_mul", files, *paths),
            pool.submit(synthesise, folder, "processor", outlined),
        )
        (multiplier, unmapped), (rest, more_unmapped) = (run.result() for run in runs)

        whole = rest + Counter({what: rest["multipliers"] * count for what, count in multiplier.items()})
        print(f"{'':12}{'multiplier':>12}{'the rest':>12}{'all':>12}{'U250':>12}")
        for what in ["multipliers", *U250, "latches"]:
            print(f"{what:12}{multiplier[what]:12,}{rest[what]:12,}{whole[what]:12,}{U250.get(what, ''):>12}")
        print_paths(folder)

    faults = [f"{memory} is not RAM" for memory in unmapped + more_unmapped]
    faults += [f"too many {what}" for what, most in (U250 | {"latches": 0}).items() if whole[what] > most]
    faults += ["the multipliers were not found"] * (rest["multipliers"] == 0)
    print(*faults, sep="\n", file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
