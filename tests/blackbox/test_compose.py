"""The object store of the Compose file, run as that file runs it."""

import os
import shutil
import subprocess

import pytest
import yaml
from harness import ROOT, SMALL
from services import Server, running

pytestmark = pytest.mark.long

SERVICES = yaml.safe_load((ROOT / "deploy/compose/compose.yaml").read_text())["services"]
STORE = SERVICES["seaweedfs"]
DIRECT = {"NO_PROXY": "127.0.0.1,localhost", "no_proxy": "127.0.0.1,localhost"}


class SeaweedFS(Server):
    """It has the file's own ports, since the file's health check names them."""

    def __init__(self, folder):
        self.log = folder / "seaweedfs.log"
        arguments = [word.replace("/data", str(folder)) for word in STORE["command"]]
        self.command = ["weed", *arguments, "-ip.bind=127.0.0.1"]
        self.options = {"env": os.environ | STORE["environment"] | DIRECT, "cwd": folder}
        self.start()

    def is_ready(self):
        check = subprocess.run(STORE["healthcheck"]["test"], shell=True, capture_output=True, **self.options)
        return check.returncode == 0


@pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not installed")
def test_a_daemon_keeps_its_files_in_the_store_of_the_compose_file(serve, outputs, tmp_path):
    assert f" {STORE['image'].split(':')[1]} " in subprocess.check_output(["weed", "version"], text=True)
    settings = SERVICES["proverd"]["environment"]
    env = {name: value for name, value in settings.items() if name.startswith(("AWS_", "PROVERD_ARTIFACTS"))}
    env["AWS_ENDPOINT"] = env["AWS_ENDPOINT"].replace("seaweedfs", "127.0.0.1")
    (tmp_path / "store").mkdir()
    with running(SeaweedFS, tmp_path / "store"):
        first = serve(env=env | DIRECT)
        first.run("circuit", "add", "c", SMALL.key)
        first.kill()
        shutil.rmtree(first.data / "cache")

        second = serve(env=env | DIRECT)
        second.run("job", "wait", second.submit("c", SMALL), *outputs)
        assert not second.events("the store has no conditional PUT, so each write looks for its file first")
