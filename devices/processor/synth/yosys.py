"""Synthesises a module of the RTL for UltraScale+, and times it and every module in it."""

from __future__ import annotations

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from distinct import merge_equal_modules, source_name

RTL = Path(__file__).resolve().parents[1] / "rtl"
READ = "read_slang --ignore-assertions --keep-hierarchy --unroll-limit 100000"
SYNTHESISE = "synth_xilinx -family xcup -noiopad"
# Yosys has delays only for the cells of the 7 series.
READ_DELAYS = "read_verilog -lib -specify -overwrite +/xilinx/cells_sim.v"


@dataclass(frozen=True)
class Module:
    """What was found of a module, with the modules in it."""

    picoseconds: int  # of its longest path
    path: str  # the cells of that, as `sta` lists them
    cells: Counter[str]


@dataclass(frozen=True)
class Design:
    modules: dict[str, Module]  # of the variants of a module, the slowest
    unmapped_memories: list[str]


def run(folder: Path, steps: list[str]) -> None:
    (folder / "steps.ys").write_text("\n".join(steps))
    subprocess.run(["yosys", "-q", "-w", ".", "-s", "steps.ys"], cwd=folder, check=True)


def elaborate(folder: Path, top: str, replacements: dict[str, str]) -> list[str]:
    """Writes the design to design.il, and gives its modules."""
    files = (RTL / "files.f").read_text().split()
    for file in files:
        (folder / Path(file).name).write_text(replacements.get(file) or (RTL / file).read_text())
    run(folder, [f"{READ} --top {top} {' '.join(Path(file).name for file in files)}", "write_rtlil design.il"])

    design, modules = merge_equal_modules((folder / "design.il").read_text(), top)
    (folder / "design.il").write_text(design)
    return modules


def read_module(folder: Path, name: str) -> Module:
    timing = (folder / f"{name}.sta").read_text()
    found = re.search(r"Latest arrival time in \S+ is (\d+):\n(.*?)(?:\n\n|\Z)", timing, re.DOTALL)
    cells = json.loads((folder / f"{name}.json").read_text())["design"].get("num_cells_by_type", {})
    if found:
        return Module(int(found[1]), found[2], Counter(cells))
    # A module of only wires and RAMs has nothing to time.
    if "No timing paths found" not in timing:
        raise RuntimeError(f"the timing of {name} could not be read")
    return Module(0, "", Counter(cells))


def synthesise(folder: Path, top: str, replacements: dict[str, str]) -> Design:
    """Works in a new folder. The replacements are texts that take the place of some files of the RTL."""
    folder.mkdir()
    names = elaborate(folder, top, replacements)
    steps = [
        "read_rtlil design.il",
        f"{SYNTHESISE} -top {top} -run :map_ffram",
        "tee -o memories.txt select -list t:$mem*",
        f"{SYNTHESISE} -top {top} -run map_ffram:",
        READ_DELAYS,
        "design -save synthesised",
    ]
    for name in names:
        steps += ["design -load synthesised", f"hierarchy -top {name}", "flatten"]
        steps += [f"tee -o {name}.sta sta", f"tee -o {name}.json stat -json"]
    run(folder, steps)

    variants = [(source_name(name), read_module(folder, name)) for name in names]
    slowest_last = sorted(variants, key=lambda variant: variant[1].picoseconds)
    # A name that ends in _q is a row of registers.
    memories = [name for name in (folder / "memories.txt").read_text().split() if not name.endswith("_q")]
    return Design(dict(slowest_last), memories)
