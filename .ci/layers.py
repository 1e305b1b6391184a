"""Fails if the modules of a crate import each other in a ring.

A folder counts as one module to its siblings. Its `mod.rs` counts as one more sibling of the files beside it, so a file
may use what `mod.rs` defines only if `mod.rs` does not use that file. The source is searched, not parsed.
"""

import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Names = tuple[str, ...]

COMMENT = re.compile(r"//.*")
INLINE_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
USE = re.compile(r"^ *(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def paths_of_use(tree: str) -> Iterator[Names]:
    """The paths that a `use` names: `a::{b, c::d}` gives a::b and a::c::d."""
    prefixes: list[Names] = [()]
    path: Names = ()
    for token in re.findall(r"\w+|[{},]", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token in ",}":
            if path:
                yield prefixes[-1] + path
            if token == "}":
                prefixes.pop()
        path = () if token in "{,}" else (*path, token)


class Crate:
    """The modules of one `src` folder, and the paths that each names."""

    def __init__(self, folder: Path) -> None:
        self.uses: dict[Names, list[Names]] = {}
        self.exports: dict[Names, Names] = {}
        for file in folder.rglob("*.rs"):
            module = file.relative_to(folder).with_suffix("").parts
            if module[0] not in ("main", "bin") and module[-1] != "tests":
                self.read(module[:-1] if module[-1] in ("mod", "lib") else module, file.read_text())

    def read(self, module: Names, text: str) -> None:
        code = INLINE_TESTS.sub("", COMMENT.sub("", text))
        self.uses[module] = [tuple(path.split("::")) for path in PATH.findall(USE.sub("", code))]
        for visibility, tree in USE.findall(code):
            for path in paths_of_use(tree):
                if not visibility:
                    self.uses[module].append(path)
                elif path[0] != path[-1]:  # A module exports its own macro by its bare name.
                    self.exports[(*module, path[-1])] = path

    def resolve(self, module: Names, path: Names) -> Names:
        """The module that defines what `path` names in `module`. For another crate's item, that is `module`."""
        for name in path:
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.uses:
                module = (*module, name)
            elif (*module, name) in self.exports:
                return self.resolve(module, self.exports[(*module, name)])
            elif name != "self":
                break
        return module

    def imports_among_siblings(self) -> dict[Names, set[Names]]:
        """Each import, lifted to the two siblings that hold its ends."""
        imports = defaultdict(set)
        for module, paths in self.uses.items():
            for target in {self.resolve(module, path) for path in paths} - {module}:
                source, sink = (*module, "mod.rs"), (*target, "mod.rs")
                depth = next(depth for depth in range(len(source)) if source[depth] != sink[depth]) + 1
                imports[source[:depth]].add(sink[:depth])
        return imports


def main() -> None:
    workspace = tomllib.loads(Path("Cargo.toml").read_text())["workspace"]
    rings = []
    for member in workspace["members"]:
        try:
            TopologicalSorter(Crate(Path(member, "src")).imports_among_siblings()).prepare()
        except CycleError as error:
            ring = " -> ".join("/".join(module) for module in reversed(error.args[1]))
            rings.append(f"{member}: these import each other: {ring}")
    if rings:
        sys.exit("\n".join(rings))


if __name__ == "__main__":
    main()
