"""The first proofs of the README and of docs/rapidsnark.md, as they are written."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BINARY, ROOT, SMALL, snarkjs
from test_http import INPUTS, PUBLIC, shell, snarkjs_accepts


@pytest.mark.parametrize("page", ["README.md", "docs/rapidsnark.md"])
def test_the_commands_give_proofs_that_snarkjs_accepts(page, daemon, factors, tmp_path):
    for path in (SMALL.key, SMALL.witness, SMALL.verifying_key, factors.wasm):
        shutil.copy(path, tmp_path)
    (tmp_path / "input.json").write_text(json.dumps(INPUTS))
    (tmp_path / "proverd").symlink_to(Path(BINARY).resolve())
    text = (ROOT / page).read_text().partition("## What it does")[0]
    blocks = [block for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) if block.startswith("proverd")]

    script = f"PATH=.{os.pathsep}$PATH\n{''.join(blocks)}"
    script = script.replace("proverd serve &", f"export PROVERD_SERVER={daemon.address}")
    made = json.loads(shell(script.replace("127.0.0.1:50051", daemon.address), tmp_path).splitlines()[-1])
    assert snarkjs("groth16", "verify", SMALL.verifying_key, tmp_path / "public.json", tmp_path / "proof.json")
    assert json.loads((tmp_path / "public.json").read_text()) == made["public"] == PUBLIC
    assert snarkjs_accepts(made, tmp_path)
