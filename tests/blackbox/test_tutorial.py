"""The commands of docs/tutorial.md, run in order on a clean copy of examples/tutorial."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BINARY, ROOT, environment

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/tutorial.md").read_text()
FOLDER = "examples/tutorial"


@dataclass(frozen=True)
class Step:
    """A block of commands, and what the page says that they print, if it says."""

    commands: str
    output: str | None


def steps():
    pattern = r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?"
    return [Step(match[1], match[2]) for match in re.finditer(pattern, PAGE, re.S)]


def copy_tutorial(clone):
    """Copies only the files that a clone has, and not what a reader has made beside them."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", FOLDER]
    (clone / FOLDER).mkdir(parents=True)
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        shutil.copy(ROOT / name, clone / name)


def run_step(step, folder, variables):
    done = subprocess.run(
        ["sh", "-ec", step.commands],
        cwd=folder,
        env=environment(variables),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, f"{step.commands}\n{done.stdout}{done.stderr}"
    if step.output is not None:
        assert done.stdout == step.output, step.commands


@pytest.mark.parametrize(("language", "name"), [("circom", "factors.circom"), ("json", "input.json")])
def test_the_page_shows_the_files_as_they_are(language, name):
    assert f"```{language}\n{(ROOT / FOLDER / name).read_text()}```" in PAGE


def test_the_contract_accepts_the_proofs_and_rejects_a_changed_signal(serve, tmp_path):
    clone = tmp_path / "clone"
    copy_tutorial(clone)
    folder = clone / FOLDER

    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "proverd").symlink_to(Path(BINARY).resolve())
    variables = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "npm_config_prefer_offline": "true",
        "npm_config_audit": "false",
    }

    # The first step changes from the root of the clone to the tutorial's folder.
    installation, *later_steps = steps()
    run_step(installation, clone, variables)
    for step in later_steps:
        if step.commands.startswith("proverd serve"):
            # The page's daemon has the default ports. This one has free ones, so later steps are told its address.
            _, _, flag, data = shlex.split(step.commands)
            assert flag == "--data-dir"
            variables["PROVERD_SERVER"] = serve(data=folder / data).address
        else:
            run_step(step, folder, variables)

    # The comparisons above would pass on a page that had lost its outputs.
    shown = "".join(step.output or "" for step in later_steps)
    assert re.findall(r"verifyProof returned (\w+)", shown) == ["true", "false", "true"]
    assert "PROVERD_SERVER" in variables
