"""Test data that others publish, and that this repository does not carry."""

import os
from pathlib import Path

from harness import ROOT

DATA = Path(os.environ.get("TEST_DATA") or ROOT.parent / "shared").resolve()
VECTORS = DATA / "vectors"
FIXTURES = DATA / "fixtures"

NO_VECTORS = "the public test vectors are missing; TEST_DATA names a folder that has vectors/"
NO_FIXTURES = "the third-party fixtures are missing; TEST_DATA names a folder that has fixtures/"
