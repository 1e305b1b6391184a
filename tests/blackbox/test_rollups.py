"""The receipts of zkVMs and other rollups' files, through the command line and the API."""

import hashlib
import json
import re
import shlex

import pytest
from harness import ROOT, SMALL, failure, run
from proverd.v1 import verifier_pb2 as verifier
from proverd.v1 import verifier_pb2_grpc
from third_party import FIXTURES, NO_FIXTURES

FOLDER = ROOT / "tests/fixtures/rollups"
PROGRAM, VK_ROOT, CONTROL_ID, OTHER = (f"0x{number:064x}" for number in (0x1111, 0x2222, 0x3333, 0x4444))
OUTPUT = b"the program's output"
KEYS = {
    "sp1-groth16-v5": ["vk.bin", "--format", "sp1"],
    "sp1-plonk-v6": ["vk.bin", "--format", "sp1", "--vk-root", VK_ROOT],
    "risc0": ["vk.json", "--format", "risc0", "--control-root", VK_ROOT, "--control-id", CONTROL_ID],
}


def key(name):
    file, *flags = KEYS[name]
    return [FOLDER / name / file, *flags]


def receipt(name):
    return FOLDER / name / "receipt.json"


def statement(name, output=OUTPUT):
    digest = int.from_bytes(hashlib.sha256(output).digest(), "big") % 2 ** (256 if name == "risc0" else 253)
    return {"program": PROGRAM, "public_values_digest": f"0x{digest:064x}"}


@pytest.mark.parametrize("name", KEYS)
def test_a_verdict_names_the_program_and_its_output_wherever_it_is_given(name, daemon, tmp_path):
    true = json.loads(receipt(name).read_text())
    false = true | {"journal" if name == "risc0" else "publicValues": "0x00"}
    (tmp_path / "batch").write_text(f"{json.dumps(true | {'id': 'first'})}\n{json.dumps(false)}\n")
    daemon.run("circuit", "add", "c", *key(name))
    for command, circuit in [(run, key(name)), (daemon.run, key(name)), (daemon.run, ["c"])]:
        answer = json.loads(command("verify", *circuit, "--receipt", receipt(name), "--json").stdout)
        assert answer.items() >= ({"verdict": "valid"} | statement(name)).items()
        lines = command("verify-batch", *circuit, tmp_path / "batch", "--json", status=1).stdout.splitlines()
        assert list(map(json.loads, lines)) == [
            {"line": 1, "id": "first", "verdict": "valid"} | statement(name),
            {"line": 2, "verdict": "invalid"} | statement(name, b"\0"),
        ]


def test_circuits_with_one_key_each_keep_their_own_program(serve):
    name = "sp1-plonk-v6"
    daemon = serve()
    daemon.run("circuit", "add", "ours", *key(name), "--program", PROGRAM)
    daemon.run("circuit", "add", "theirs", *key(name), "--program", OTHER)
    daemon.run("circuit", "add", "theirs", *key(name), "--replace")
    assert "--program" in daemon.run("circuit", "add", "theirs", *key("risc0"), "--replace", status=2).stderr
    daemon.kill()

    daemon = serve()
    daemon.run("verify", "ours", "--receipt", receipt(name))
    assert f"only {OTHER} is trusted" in daemon.run("verify", "theirs", "--receipt", receipt(name), status=2).stderr
    shown = json.loads(daemon.run("circuit", "show", "theirs", "--json").stdout)
    assert shown.items() >= {"format": "sp1", "system": "plonk", "program": OTHER, "vk_root": VK_ROOT}.items()
    said = daemon.run("verify", "theirs", "--program", PROGRAM, "--receipt", receipt(name), status=2).stderr
    assert "not registered with that --program" in said
    said = daemon.run("verify-batch", "ours", receipt(name), "--format", "gnark", status=2).stderr
    assert "leave out --format" in said


def test_the_api_takes_the_values_or_their_digest(daemon):
    name = "sp1-groth16-v5"
    daemon.run("circuit", "add", "c", *key(name))
    fields = {field: bytes.fromhex(text[2:]) for field, text in json.loads(receipt(name).read_text()).items()}
    given = {"program": fields["vkey"], "proof": fields["proof"]}

    def verify(encoding, **changes):
        request = verifier.VerifyRequest(circuit={"name": "c"}, proof={encoding: given | changes})
        return verifier_pb2_grpc.VerifierStub(daemon.channel).Verify(request)

    for output in [{"public_values": OUTPUT}, {"public_values_sha256": hashlib.sha256(OUTPUT).digest()}]:
        response = verify("sp1", **output)
        assert response.verdict == verifier.VERDICT_VALID
        assert f"0x{response.statement.public_values_digest.hex()}" == statement(name)["public_values_digest"]
    assert verify("sp1").verdict == verifier.VERDICT_INVALID
    for encoding, changes, reason in [
        ("sp1", {"proof": bytes(260)}, "SELECTOR_MISMATCH"),
        ("sp1", {"proof": b""}, "TRUNCATED"),
        ("sp1", {"program": b"short"}, "MALFORMED"),
        ("risc0", {}, "PROTOCOL_MISMATCH"),
    ]:
        assert failure(lambda: verify(encoding, **changes)) == ("INVALID_ARGUMENT", reason)  # noqa: B023


def test_a_file_in_the_wrong_place_is_named_with_the_flag_that_reads_it(tmp_path):
    sp1, risc0 = receipt("sp1-groth16-v5"), receipt("risc0")
    as_gnark = [FOLDER / "sp1-groth16-v5/vk.bin", "--format", "gnark", "--curve", "bn254"]
    (tmp_path / "proof.hex").write_text(json.loads(sp1.read_text())["proof"])
    call, lines = tmp_path / "call.hex", tmp_path / "lines.jsonl"
    call.write_text("0x41493c60" + "00" * 320)
    lines.write_text(f"{json.dumps(json.loads(sp1.read_text()))}\n" * 2)
    of_serde = tmp_path / "serde.json"
    of_serde.write_text('{"inner": {"Groth16": {"seal": [1]}}, "journal": {"bytes": [2]}}')
    bellman = [FOLDER / "bellman" / name for name in ("vk.bin", "proof.bin")]
    for words, advice in [
        ([*as_gnark, "--receipt", sp1], "--format sp1"),
        ([*as_gnark, SMALL.public, tmp_path / "proof.hex"], "--receipt"),
        ([*key("sp1-groth16-v5"), SMALL.public, sp1], "--receipt"),
        ([*key("sp1-groth16-v5"), "--calldata", sp1], "--receipt"),
        ([*key("sp1-groth16-v5"), "--receipt", risc0], "--format risc0"),
        ([*key("sp1-groth16-v5"), "--receipt", SMALL.proof], "a proof.json is given after"),
        ([FOLDER / "risc0/vk.json", "--receipt", risc0], "--format risc0"),
        ([*key("sp1-groth16-v5"), "--receipt", call], "--calldata"),
        ([*key("sp1-groth16-v5"), SMALL.public, call], "--calldata"),
        ([*key("sp1-groth16-v5"), "--receipt", lines], "verify-batch"),
        ([*key("sp1-groth16-v5"), sp1], "--receipt"),
        ([*key("risc0"), "--receipt", of_serde], "encode_seal"),
        ([*key("risc0"), "--calldata", SMALL.proof], "a proof.json is given after"),
        ([*key("risc0"), "--calldata", call], "--format sp1"),
        ([FOLDER / "sp1-plonk-v6/vk.bin", "--format", "bellman", "--receipt", sp1], "--format sp1"),
        ([FOLDER / "sp1-groth16-v5/vk.bin", *key("risc0")[1:], "--receipt", sp1], "--format sp1"),
        ([FOLDER / "risc0/vk.json", "--format", "sp1", "--receipt", risc0], "--format risc0"),
        ([risc0, SMALL.public, SMALL.proof], "--receipt"),
        ([bellman[0], SMALL.public, bellman[1]], "bellman"),
    ]:
        assert advice in run("verify", *words, status=2).stderr, words
    lines.write_text('{"commitment": "0x", "proof": "0x"}')
    for batch, advice in [(sp1, "--receipt"), (call, "--calldata"), (lines, "kzg verify-batch")]:
        assert advice in run("verify-batch", *key("sp1-groth16-v5"), batch, status=2).stdout


def test_bellmans_and_fflonks_files_verify_on_a_daemon(daemon, tmp_path):
    (tmp_path / "public.json").write_text("[42]")
    daemon.run("circuit", "add", "b", FOLDER / "bellman/circuit.params", "--format", "bellman")
    daemon.run("verify", "b", tmp_path / "public.json", FOLDER / "bellman/proof.bin")
    fflonk = FOLDER / "fflonk"
    daemon.run("circuit", "add", "f", fflonk / "verification_key.json")
    daemon.run("verify", "f", fflonk / "public.json", fflonk / "proof.json")
    assert "only verif" in daemon.run("prove", "f", SMALL.witness, "--detach", status=2).stderr


@pytest.mark.skipif(not FIXTURES.is_dir(), reason=NO_FIXTURES)
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("wild/*/case.json")), ids=lambda path: path.parent.name)
def test_the_makers_own_files_get_their_answers(path):
    statuses = {"valid": 0, "invalid": 1, "refused": 2}
    for check in json.loads(path.read_text())["checks"]:
        allowed = [statuses[answer] for answer in check["expect"].split("|")]
        done = run(*shlex.split(check["run"]), status=allowed, cwd=path.parent)
        assert re.search(check.get("says", ""), (done.stdout + done.stderr).strip(), re.IGNORECASE), check
