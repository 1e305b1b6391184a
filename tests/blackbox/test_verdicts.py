"""A verdict can be acted on: none under a key that anyone can forge, and no `invalid` for a true proof."""

import json

import pytest
from harness import ROOT, SMALL, failure, run, snarkjs
from proverd.v1 import verifier_pb2 as verifier
from proverd.v1 import verifier_pb2_grpc
from py_ecc import optimized_bn128 as bn128
from schemes import saved

ALLOW = "--allow-forgeable-key"
GNARK = ["--format", "gnark", "--curve", "bn254"]
PLONK = ROOT / "tests/fixtures/gnark-plonk/bn254-2"
WITH_COMMITMENT = json.loads((ROOT / "tests/fixtures/gnark.json").read_text())[1]


def read_g1(coordinates):
    return tuple(bn128.FQ(int(value)) for value in coordinates)


def written_g1(point):
    return ["0", "1", "0"] if bn128.is_inf(point) else [*(str(value.n) for value in bn128.normalize(point)), "1"]


def forgery(folder, copied, onto):
    """A key with one point copied onto another, and a proof of a made-up statement from that key alone."""
    key = json.loads(SMALL.verifying_key.read_text())
    key[f"vk_{onto}_2"] = key[f"vk_{copied}_2"]
    public = [666] * key["nPublic"]
    alpha, statement = read_g1(key["vk_alpha_1"]), bn128.Z1
    for point, value in zip(key["IC"], [1, *public], strict=True):
        statement = bn128.add(statement, bn128.multiply(read_g1(point), value))
    a, b, c = {
        ("gamma", "delta"): (alpha, "beta", bn128.neg(statement)),
        ("gamma", "beta"): (bn128.add(alpha, statement), "gamma", bn128.Z1),
        ("beta", "delta"): (statement, "gamma", bn128.neg(alpha)),
    }[copied, onto]
    proof = {"pi_a": written_g1(a), "pi_b": key[f"vk_{b}_2"], "pi_c": written_g1(c), "protocol": "groth16"}
    files = {"key": key, "public": list(map(str, public)), "proof": proof}
    return [saved(folder / f"{name}.json", json.dumps(value)) for name, value in files.items()]


@pytest.mark.parametrize(("copied", "onto"), [("gamma", "delta"), ("gamma", "beta"), ("beta", "delta")])
def test_a_forgery_that_snarkjs_accepts_is_refused(tmp_path, copied, onto):
    files = forgery(tmp_path, copied, onto)
    assert snarkjs("groth16", "verify", *files)
    said = run("verify", *files, status=2).stderr
    assert "forge" in said and ALLOW in said
    assert "forge" in run("verify", *files, ALLOW).stderr
    run("verify", *files, ALLOW, env={"PROVERD_REQUIRE_CONTRIBUTION": "1"}, status=2)


def test_a_circuit_or_a_daemon_allows_a_forgeable_key_only_when_told_to(serve, tmp_path):
    key, public, proof = forgery(tmp_path, "gamma", "beta")
    daemon = serve()
    assert "forge" in daemon.run("circuit", "add", "plain", key).stderr
    daemon.run("circuit", "add", "toy", key, ALLOW)
    daemon.run("verify", "toy", public, proof)
    daemon.run("verify", key, public, proof, ALLOW)
    for words in (["plain"], [key], ["plain", ALLOW]):
        assert ALLOW in daemon.run("verify", *words, public, proof, status=2).stderr
    assert "--replace" in daemon.run("circuit", "add", "plain", key, ALLOW, status=2).stderr

    service = verifier_pb2_grpc.VerifierStub(daemon.channel)
    files = {"snarkjs": {"proof_json": proof.read_text(), "public_json": public.read_text()}}
    requests = [verifier.VerifyRequest(circuit={"name": name}, proof=files) for name in ("plain", "toy")]
    assert failure(lambda: service.Verify(requests[0])) == ("INVALID_ARGUMENT", "FORGEABLE_KEY")
    refused, allowed = service.BatchVerify(verifier.BatchVerifyRequest(requests=requests)).results
    assert (refused.problem.reason, allowed.response.verdict) == ("FORGEABLE_KEY", verifier.VERDICT_VALID)
    daemon.kill()
    serve(ALLOW).run("verify", "plain", public, proof)


def test_a_circuit_remembers_its_hash_and_a_batch_answers_each_line_as_if_alone(daemon, tmp_path):
    key = saved(tmp_path / "key", WITH_COMMITMENT["key"])
    lines = [{"proof": WITH_COMMITMENT[name], "public": [13, 42]} for name in ("proof", "keccak256_proof")]
    lines.append(lines[1] | {"public": [13, 43]})
    batch = saved(tmp_path / "batch", "".join(json.dumps(line) + "\n" for line in lines * 5))

    def answers(name, status):
        printed = daemon.run("verify-batch", name, batch, "--json", status=status).stdout.splitlines()
        return [answer.get("reason", answer["verdict"]) for answer in map(json.loads, printed)]

    daemon.run("circuit", "add", "plain", key, *GNARK)
    daemon.run("circuit", "add", "solidity", key, *GNARK, "--hash", "keccak256")
    assert answers("plain", 2) == ["valid", "HASH_NOT_NAMED", "invalid"] * 5
    daemon.run("circuit", "add", "solidity", key, *GNARK, "--replace")
    assert answers("solidity", 1) == ["invalid", "valid", "invalid"] * 5
    assert json.loads(daemon.run("circuit", "show", "solidity", "--json").stdout)["hash"] == "keccak256"
    assert "circuit add" in daemon.run("verify-batch", "plain", batch, "--hash", "keccak256", status=2).stderr


def test_a_plonk_proof_with_other_hashes_names_both_flags(daemon):
    words = ["verify", PLONK / "vk.bin", PLONK / "public.bin", PLONK / "keccak-everywhere.bin", *GNARK]
    flags = "--hash keccak256 --transcript keccak256"
    for command in (run, daemon.run):
        assert flags in command(*words, status=2).stderr
        command(*words, *flags.split())
        command(*words, "--transcript", "sha256", status=1)
