"""Generates the modules of `proverd.v1` while the package is built."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateApi(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        is_source_archive = Path(self.root, "PKG-INFO").exists()
        if is_source_archive:  # It has the modules, and lacks the .proto files.
            return
        protos = Path(self.root).parents[1] / "proto"
        outputs = [f"--{kind}_out={self.root}" for kind in ("python", "pyi", "grpc_python")]
        files = sorted(protos.glob("proverd/v1/*.proto"))
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}", *outputs, *files], check=True)
