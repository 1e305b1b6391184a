"""Generates the API's messages and stubs when the package is built."""

import subprocess
import sys

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithStubs(build_py):
    def run(self) -> None:
        super().run()
        outputs = [f"--python_out={self.build_lib}", f"--grpc_python_out={self.build_lib}"]
        files = [f"proverd/v1/{name}.proto" for name in ("common", "devices", "engine")]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-Iproto", *outputs, *files], check=True)


setup(cmdclass={"build_py": BuildWithStubs})
