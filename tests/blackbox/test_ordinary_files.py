"""Files as other tools leave them, and `-` in place of a file."""

import json

import pytest
from harness import ROOT, SMALL, run, snarkjs
from schemes import piped, refusal, saved

KEY, PUBLIC, PROOF = SMALL.verifying_key, SMALL.public, SMALL.proof
PLONK = SMALL.folder / "plonk"


def changed(folder, file, change):
    fields = json.loads(file.read_text())
    change(fields)
    return saved(folder / file.name, json.dumps(fields))


@pytest.mark.parametrize("padding", [b"\0", b"\0" * 5000, b"\0\0\n"])
def test_rapidsnarks_padding_changes_nothing(tmp_path, padding):
    public, proof = (saved(tmp_path / file.name, file.read_bytes() + padding) for file in (PUBLIC, PROOF))
    run("verify", KEY, public, proof)
    assert "NUL" in refusal("verify", KEY, public, saved(proof, PROOF.read_bytes()[:200] + padding))
    assert "NUL" in refusal("verify", KEY, public, saved(proof, bytes(800)))


def test_a_refusal_names_the_real_cause(tmp_path, outputs):
    assert "write []" in refusal("verify", KEY, saved(tmp_path / "null", "null\n"), PROOF)
    for coordinates in ([0], [1], [0, 1], [0, 1, 2]):
        key = changed(
            tmp_path, KEY, lambda key, some=coordinates: [key["vk_beta_2"][index].reverse() for index in some]
        )
        assert "swap the halves" in refusal("verify", key, PUBLIC, PROOF)

    old = changed(tmp_path, PLONK / "proof.json", lambda proof: proof.update(eval_r="1"))
    assert "snarkjs before 0.7" in refusal("verify", PLONK / KEY.name, PLONK / PUBLIC.name, old)
    calldata = saved(tmp_path / "calldata", f'0x{"00" * 800},["0x01"]')
    assert "snarkjs before 0.7" in refusal("verify", PLONK / KEY.name, "--calldata", calldata)
    key, proof = (changed(tmp_path, file, lambda fields: fields.update(protocol="groth")) for file in (KEY, PROOF))
    assert "snarkjs 0.1" in refusal("verify", key, PUBLIC, PROOF)
    assert "snarkjs 0.1" in refusal("verify", KEY, PUBLIC, proof)

    graph = saved(tmp_path / "graph.bin", b"wtns.graph.001" + bytes(range(200)))
    assert "circom-witnesscalc" in refusal("prove", SMALL.key, graph, *outputs)
    assert "circom-witnesscalc" in refusal("prove", SMALL.key, SMALL.witness, *outputs, "--wasm", graph)


def test_a_dash_is_the_standard_input_or_output_for_any_file(daemon, tmp_path, outputs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in (KEY, PUBLIC, PROOF):
        words = ["-" if each == file else each for each in (KEY, PUBLIC, PROOF)]
        assert piped(file.read_bytes(), "verify", *words) == b"valid\n"
    assert "only one" in refusal("verify", KEY, "-", "-")

    saved(outputs[0], piped(SMALL.witness.read_bytes(), "prove", SMALL.key, "-", "-", outputs[1]))
    assert snarkjs("groth16", "verify", KEY, outputs[1], outputs[0])
    assert "--json" in refusal("prove", SMALL.key, SMALL.witness, "-", outputs[1], "--json")

    key, server = piped(SMALL.r1cs.read_bytes(), "setup", "-", "-"), ["--server", daemon.address]
    piped(key, *server, "circuit", "add", "c", "-")
    job = piped(SMALL.witness.read_bytes(), *server, "prove", "c", "-", "--detach").decode().strip()
    public = piped(b"any-token\n", *server, "--token-file", "-", "job", "wait", job, outputs[0], "-")
    assert json.loads(public) == json.loads(PUBLIC.read_text())

    plan = (ROOT / "docs/plans/thousand.toml").read_bytes()
    assert piped(plan, "plan", "-", "--svg", "-", "--measure-seconds", 1).rstrip().endswith(b"</svg>")
    assert not (tmp_path / "-").exists()
