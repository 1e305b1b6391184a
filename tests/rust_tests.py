"""Runs the Rust tests of the crates under some folders.

`cargo test --package` would choose other features for the dependencies, and so compile them all again. This builds
the whole workspace, as `tests/run` does, and runs only the test programs that were asked for.
"""

import json
import subprocess
import sys
from pathlib import Path

BUILD = ["cargo", "test", "--workspace", "--tests", "--locked", "--no-run", "--message-format=json-render-diagnostics"]


def built_test_programs() -> list[tuple[Path, str]]:
    """Each test program of the workspace, after the folder of its crate."""
    output = subprocess.run(BUILD, stdout=subprocess.PIPE, text=True, check=True).stdout
    messages = [json.loads(line) for line in output.splitlines()]
    return sorted(
        (Path(message["manifest_path"]).parent, message["executable"])
        for message in messages
        if message["reason"] == "compiler-artifact" and message["profile"]["test"]
    )


def main(folders: list[Path]) -> None:
    programs = built_test_programs()
    for folder in folders:
        chosen = [(crate, program) for crate, program in programs if crate.is_relative_to(folder.resolve())]
        if not chosen:
            sys.exit(f"error: there is no crate under {folder}")
        for crate, program in chosen:
            print(f"Running {Path(program).name} in {crate}", flush=True)
            if subprocess.run([program], cwd=crate).returncode != 0:
                sys.exit(1)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
