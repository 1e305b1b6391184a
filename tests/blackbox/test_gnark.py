"""Proving for gnark: the Go module against a daemon, and the same files through the command line and the API."""

import json
import subprocess

import pytest
from harness import ROOT, SMALL, environment, failure, run
from packages import Packages, readme_block, shell
from proverd.v1 import prover_pb2, prover_pb2_grpc
from test_security import issue

MODULE = ROOT / "clients/go/gnark"
FOLDER = ROOT / "tests/fixtures/gnark-proving/bn254-2"
FLAGS = ["--format", "gnark", "--curve", "bn254"]
R1CS = ["--r1cs", FOLDER / "circuit.gr1c"]
UPLOADS = 'proverd_rpcs_total{code="Ok",method="proverd.v1.Circuits/WriteUpload"}'


def build_tests(folder, *flags):
    """Returns a function that runs the module's tests, or those that match a pattern, against a daemon."""
    program = folder / "tests"
    subprocess.run(["go", "test", "-c", "-o", program, *flags], cwd=MODULE, check=True)

    def run_tests(daemon, pattern=".", **variables):
        settings = {"PROVERD_SERVER": daemon.address} | {name: str(value) for name, value in variables.items()}
        command = [program, "-test.v", "-test.run", pattern]
        done = subprocess.run(command, env=environment(settings), capture_output=True, text=True, timeout=600)
        assert done.returncode == 0 and "--- PASS" in done.stdout, done.stdout + done.stderr

    return run_tests


@pytest.fixture(scope="module")
def go_tests(tmp_path_factory):
    return build_tests(tmp_path_factory.mktemp("gnark"))


@pytest.fixture
def key(tmp_path):
    path = tmp_path / "circuit.key"
    path.write_bytes((FOLDER / "vk.bin").read_bytes() + (FOLDER / "pk.bin").read_bytes())
    return path


@pytest.mark.slow
def test_the_modules_own_tests_pass(go_tests, daemon):
    go_tests(daemon)
    subprocess.run(["go", "test", "."], cwd=MODULE.parent, check=True)


@pytest.mark.long
def test_they_pass_with_the_newest_gnark(daemon, tmp_path):
    for name in ("go.mod", "go.sum"):
        (tmp_path / name).write_bytes((MODULE / name).read_bytes())
    modfile = f"-modfile={tmp_path / 'go.mod'}"
    subprocess.run(["go", "get", "-t", modfile, "github.com/consensys/gnark@v0.16.3", "."], cwd=MODULE, check=True)
    build_tests(tmp_path, modfile, "-mod=mod")(daemon)


@pytest.mark.slow
def test_a_proof_with_a_commitment_passes_gnarks_contract_in_an_evm(go_tests, daemon, tmp_path):
    go_tests(daemon, "ExportForSolidity", TEST_OUTPUT=tmp_path)
    proof = (tmp_path / "proof.bin").read_bytes()
    commitment, knowledge = proof[256:320], proof[320:]
    calls = [
        proof + (30).to_bytes(32, "big"),
        proof + (31).to_bytes(32, "big"),
        proof[:256] + knowledge + commitment + (30).to_bytes(32, "big"),
    ]
    command = ["node", ROOT / "tests/blackbox/evm.cjs", tmp_path / "verifier.sol", *map(bytes.hex, calls)]
    assert subprocess.check_output(command, text=True, timeout=300).split() == ["passes", "revert", "revert"]


@pytest.mark.slow
def test_the_files_are_sent_once_and_outlast_both_processes(go_tests, serve, tmp_path):
    first = serve()
    go_tests(first, "KeptKey", TEST_OUTPUT=tmp_path)
    assert first.metric(UPLOADS) == 2
    first.kill()
    second = serve()
    go_tests(second, "KeptKey", TEST_OUTPUT=tmp_path)
    assert second.metric(UPLOADS) == 0 and second.metric('proverd_proofs_total{outcome="proved"}') == 1
    assert len(json.loads(second.run("circuit", "list", "--json").stdout)) == 1


@pytest.mark.slow
def test_a_token_that_may_only_prove_is_enough(go_tests, serve):
    daemon = serve("--auth", "tokens")
    go_tests(daemon, "KeptKey|AJobCanBeRepeated", PROVERD_TOKEN=issue(daemon, "team", "prove"))


@pytest.mark.slow
def test_the_rtl_makes_a_proof_with_commitments(go_tests, serve):
    run("rtl", "build")
    daemon = serve("--device", "rtl")
    go_tests(daemon, "PinnedDevice", TEST_DEVICE="rtl")
    for operator in ("ntt", "msm-g1", "msm-g2"):
        assert daemon.metric(f'proverd_device_cycles_total{{device="rtl-0",operator="{operator}"}}') > 0


@pytest.mark.slow
def test_the_readme_installs_outside_the_checkout_and_proves(daemon, tmp_path):
    repository = Packages(tmp_path).repository
    project = tmp_path / "user"
    project.mkdir()
    (project / "main.go").write_text(readme_block("go/gnark", "go"))
    shell(f"go mod init user\n{readme_block('go/gnark', 'sh')}", project, REPOSITORY=repository.as_uri())
    assert shell("go run .", project, PROVERD_SERVER=daemon.address).splitlines()[-1] == "<nil>"


def test_the_command_line_proves_from_the_files(key, outputs):
    proof, public = outputs
    for name in ("rfc9380", "keccak256", "sha256"):
        run("prove", key, FOLDER / f"{name}.wtns", proof, public, *FLAGS, *R1CS, "--hash", name)
        run("verify", FOLDER / "vk.bin", public, proof, *FLAGS, "--hash", name)
    wrong_hash = run("prove", key, FOLDER / "sha256.wtns", *outputs, *FLAGS, *R1CS, status=2)
    assert "another hash" in wrong_hash.stderr
    alone = run("prove", FOLDER / "pk.bin", FOLDER / "rfc9380.wtns", *outputs, *FLAGS, *R1CS, status=2)
    assert "verifying key" in alone.stderr
    assert "will not be overwritten" in run("prove", SMALL.key, SMALL.witness, key, public, status=2).stderr


def test_a_request_may_choose_its_hash_unless_the_circuit_names_one(daemon, key):
    daemon.run("circuit", "add", "any", key, *FLAGS, *R1CS)
    daemon.run("circuit", "add", "sha", key, *FLAGS, *R1CS, "--hash", "sha256")
    daemon.run("circuit", "add", "circom", SMALL.key)

    def prove(name, solved_with, **fields):
        witness = {"wtns": (FOLDER / f"{solved_with}.wtns").read_bytes()}
        request = prover_pb2.ProveRequest(circuit={"name": name}, witness=witness, **fields)
        return prover_pb2_grpc.ProverStub(daemon.channel).Prove(request).proof

    keccak = {"commitment_hash": "COMMITMENT_HASH_KECCAK256"}
    assert len(prove("any", "keccak256", encoding="PROOF_ENCODING_EVM", **keccak).evm.proof) == 256 + 3 * 64
    assert prove("sha", "sha256").HasField("gnark")
    for name in ("sha", "circom"):
        assert failure(lambda name=name: prove(name, "keccak256", **keccak))[1] == "PROTOCOL_MISMATCH"


def test_a_commitment_is_gnarks_and_its_values_stay_secret(serve, key):
    daemon = serve("--log", "trace")
    daemon.run("circuit", "add", "c", key, *FLAGS, *R1CS)
    daemon.run("circuit", "add", "circom", SMALL.key)
    values = (FOLDER / "commitment-1.values").read_bytes()

    def commit(name, index, *chunks):
        first = prover_pb2.CommitRequest(circuit={"name": name}, index=index, values_chunk=chunks[0])
        rest = [prover_pb2.CommitRequest(values_chunk=chunk) for chunk in chunks[1:]]
        *_, last = prover_pb2_grpc.ProverStub(daemon.channel).Commit(iter([first, *rest]))
        return last.point

    assert commit("c", 1, values[:5], b"", values[5:]) == (FOLDER / "commitment-1.point").read_bytes()
    for arguments, reason in [
        (("c", 1, values[:32]), "WITNESS_LENGTH_MISMATCH"),
        (("c", 1, values, values, values), "WITNESS_LENGTH_MISMATCH"),
        (("c", 2, values), "OUT_OF_RANGE"),
        (("circom", 0, values), "PROTOCOL_MISMATCH"),
    ]:
        assert failure(lambda arguments=arguments: commit(*arguments)) == ("INVALID_ARGUMENT", reason)

    mask = values[-32:]
    spellings = [mask, mask[::-1], mask.hex().encode(), str(int.from_bytes(mask, "big")).encode()]
    for path in [daemon.log, *filter(lambda path: path.is_file(), daemon.data.rglob("*"))]:
        assert not any(spelling in path.read_bytes() for spelling in spellings), path
