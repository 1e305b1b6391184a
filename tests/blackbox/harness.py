"""Runs the binary, and daemons of it on loopback."""

import json
import os
import subprocess
import time
from pathlib import Path

import grpc
import pytest
from circuits import Circuit
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from services import fetch

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TEST_BINARY", str(ROOT / "target/debug/proverd"))
CHART = ROOT / "deploy/helm/proverd"
SMALL = Circuit(ROOT / "tests/fixtures/bn254")
SMALL_BLS = Circuit(ROOT / "tests/fixtures/bls12-381")
# With these, a proof of the `slow` circuit takes long enough to be caught in the act.
SLOWLY = ["--threads", "1", "--cpu-arithmetic", "portable", "--concurrent-proofs", "1"]


def environment(extra):
    return {name: value for name, value in os.environ.items() if not name.startswith(("PROVERD_", "AWS_"))} | (
        extra or {}
    )


def run(*words, status=0, env=None, cwd=None):
    command = [BINARY, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(env), cwd=cwd, timeout=300)
    assert done.returncode in (status if isinstance(status, list) else [status]), done.stderr
    return done


def snarkjs(*words):
    command = [ROOT / "tests/node_modules/.bin/snarkjs", *words]
    return subprocess.run(command, capture_output=True, timeout=300).returncode == 0


def circom(source, folder, *flags, version="2.2"):
    """Compiles the text into `folder`, with its generator as `circuit.wasm`."""
    folder.mkdir(exist_ok=True)
    (folder / "circuit.circom").write_text(source)
    compiler = ["node", ROOT / f"tests/node_modules/circom-{version}/cli.js"]
    done = subprocess.run(
        [*compiler, "circuit.circom", "--r1cs", "--wasm", "--O1", *flags], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    (folder / "circuit_js/circuit.wasm").rename(folder / "circuit.wasm")
    return Circuit(folder)


def eventually(condition):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def failure(call):
    """The status code and the reason with which a call fails."""
    with pytest.raises(grpc.RpcError) as caught:
        call()
    info = error_details_pb2.ErrorInfo()
    assert any(detail.Unpack(info) for detail in rpc_status.from_call(caught.value).details)
    return caught.value.code().name, info.reason


class Daemon:
    def __init__(self, folder, *flags, env=None, listen="127.0.0.1:0", data=None):
        self.data, self.log = data or folder / "data", folder / f"{time.monotonic_ns()}.log"
        ports = ["--listen", listen, "--http", "127.0.0.1:0"]
        command = [BINARY, "serve", *ports, "--data-dir", self.data, "--log-format", "json", *flags]
        with self.log.open("w") as sink:
            self.process = subprocess.Popen(command, stdout=sink, stderr=sink, env=environment(env))

    def wait_until_serving(self):
        eventually(lambda: self.process.poll() is not None or '"serving"' in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()
        self.started = eventually(lambda: self.events("serving"))[0]
        self.address = self.started["grpc"]
        self.channel = grpc.insecure_channel(
            self.address, [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 500)]
        )

    def events(self, message):
        lines = [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]
        return [line for line in lines if line["message"] == message]

    def run(self, *words, **options):
        return run("--server", self.address, *words, **options)

    def start(self, *words):
        return subprocess.Popen([BINARY, "--server", self.address, *map(str, words)], env=environment(None))

    def submit(self, name, circuit, *flags):
        return self.run("prove", name, circuit.witness, "--detach", *flags).stdout.strip()

    def job(self, job_id):
        return json.loads(self.run("job", "show", job_id, "--json").stdout)

    def get(self, path, headers=None):
        return fetch(f"http://{self.started['http']}{path}", headers)

    def metric(self, series):
        values = dict(line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines())
        return float(values.get(series, 0))

    def stored_files(self):
        return [path for path in (self.data / "artifacts").rglob("*") if path.is_file()]

    def kill(self):
        self.process.kill()
        self.process.wait()
