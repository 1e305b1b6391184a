import os
import subprocess
import sys

import pytest
from chromium import open_browser
from circuits import Circuit, write_squarings
from harness import ROOT, Daemon, circom, run

# The client is generated as a user would do it, with nothing but grpcio-tools.
GENERATED = ROOT / "target/python-client"
GENERATED.mkdir(parents=True, exist_ok=True)
OUTPUTS = [f"--python_out={GENERATED}", f"--grpc_python_out={GENERATED}"]
PROTOS = sorted((ROOT / "proto").glob("proverd/v1/*.proto"))
subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}", *OUTPUTS, *PROTOS], check=True)
sys.path.insert(0, str(GENERATED))


def pytest_terminal_summary(terminalreporter):
    """Tells `tests/run` what was skipped, so that it can end with the list."""
    with open(os.environ.get("TEST_SKIPPED_LOG", os.devnull), "a") as log:
        for report in terminalreporter.stats.get("skipped", []):
            _, _, reason = report.longrepr
            print(f"{report.nodeid.partition('[')[0]}: {reason.removeprefix('Skipped: ')}", file=log)


@pytest.fixture
def serve(tmp_path):
    """Starts daemons on one data directory, and kills those that are left."""
    started = []

    def start(*flags, **options):
        started.append(Daemon(tmp_path, *flags, **options))
        started[-1].wait_until_serving()
        return started[-1]

    yield start
    for daemon in started:
        daemon.kill()
        assert "panicked" not in daemon.log.read_text()


@pytest.fixture
def daemon(serve):
    return serve()


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/proof.json", tmp_path / "out/public.json"


def squarings(folder, count):
    circuit = Circuit(folder)
    write_squarings(circuit, count)
    run("setup", circuit.r1cs, circuit.key)
    return circuit


@pytest.fixture(scope="session")
def medium(tmp_path_factory):
    """Its key is larger than one message and than one stored part."""
    return squarings(tmp_path_factory.mktemp("medium"), 20_000)


@pytest.fixture(scope="session")
def slow(tmp_path_factory):
    """Its witness is larger than one message."""
    return squarings(tmp_path_factory.mktemp("slow"), 140_000)


@pytest.fixture(scope="session")
def factors(tmp_path_factory):
    """SMALL compiled anew, for its witness generator. The public signals are small·other and tag."""
    return circom((ROOT / "tests/fixtures/circuit.circom").read_text(), tmp_path_factory.mktemp("factors"))


@pytest.fixture
def browser(monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    with open_browser() as browser:
        yield browser
