"""Proofs from an input.json, with modules that five versions of circom compile, and one as circom 2.0.0 made them."""

import json

import pytest
from harness import ROOT, SMALL, SMALL_BLS, circom, eventually, failure, run, snarkjs
from proverd.v1 import prover_pb2 as prover
from proverd.v1 import prover_pb2_grpc

pytestmark = pytest.mark.slow

ORDER = 21888242871839275222246405745257275088548364400416034343698204186575808495617
SECRET = 340282366920938463463374607431768211297

GRID = """pragma circom 2.0.0;
template Square() { signal input x; signal output y; y <== x * x;
    assert(x != 13); }
template Grid() {
    signal input grid[2][3]; signal input none[0]; signal input key; signal output sum;
    log(key);
    component square = Square();
    square.x <== key;
    var total = 0;
    for (var i = 0; i < 6; i++) { total += (i + 1) * grid[i \\ 3][i % 3]; }
    sum <== total * square.y;
}
component main = Grid();"""

# Mode 1 never ends, mode 2 takes ever more memory, and mode 3 takes 20 MB and gives it back.
UNRULY = """pragma circom 2.0.0;
function spin(x) { while (x != 0) { x = x * x; } return x; }
function hoard(depth) { var room[50000]; if (depth == 0) { return 0; } return hoard(depth - 1) + room[0]; }
function behave(mode) {
    if (mode == 1) { return spin(mode); }
    if (mode == 2) { return hoard(-mode); }
    if (mode == 3) { return hoard(mode * 3); }
    return 0;
}
template Unruly() { signal input mode; signal output y; signal zero; zero <-- behave(mode); y <== zero * mode; }
component main = Unruly();"""

BUSES = """pragma circom 2.2.0;
bus Point() { signal x; signal y[2]; }
template Area() { input Point() ends[2]; signal output area; area <== ends[0].x * (ends[1].y[1] - ends[1].x); }
component main = Area();"""


def with_key(circuit):
    run("setup", circuit.r1cs, circuit.key)
    return circuit


def without_export(wasm, name):
    module = wasm.read_bytes()
    assert name in module
    wasm.write_bytes(module.replace(name, b"x" * len(name)))


def saved(folder, inputs, name="input.json"):
    (folder / name).write_text(json.dumps(inputs))
    return folder / name


@pytest.fixture(scope="module", params=["2.0.0", "2.0.3", "2.0.6", "2.0.8", "2.1", "2.2"])
def grid(request, tmp_path_factory):
    if request.param != "2.0.0":
        return with_key(circom(GRID, tmp_path_factory.mktemp("grid"), version=request.param))
    # npm has no circom that old. Its modules have the layout of 2.0.3's, and lack this one export.
    circuit = circom(GRID, tmp_path_factory.mktemp("grid"), version="2.0.3")
    without_export(circuit.wasm, b"getInputSize")
    return with_key(circuit)


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    return with_key(circom(UNRULY, tmp_path_factory.mktemp("unruly")))


def test_numbers_are_exact_and_arrays_may_be_flat(grid, outputs, tmp_path):
    values = [2**53 + 1, -5, ORDER + 2, 2**200, 0, 1]
    expected = sum((i + 1) * value for i, value in enumerate(values)) * SECRET**2 % ORDER
    for inputs in [values, [list(map(hex, values[:3])), list(map(str, values[3:]))]]:
        file = saved(tmp_path, {"key": SECRET, "grid": inputs, "none": []})
        done = run("prove", grid.key, file, *outputs, "--wasm", grid.wasm)
        assert json.loads(outputs[1].read_text()) == [str(expected)]
        assert str(SECRET) not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"grid": [1] * 6, "kye": 1}, 'no input signal "kye"'),
        ({"grid": [1] * 7}, '"grid" has a length of 7, but the circuit needs 6'),
        ({"grid": [1] * 5, "key": [1, 2]}, '"grid" has a length of 5'),
        ({"grid": [1] * 6}, "needs 7 input values, but 6 were given"),
        ({"grid": [1] * 5 + [1.5], "key": 1}, 'value 5 of the input signal "grid" is not a number'),
        ({"grid": [1] * 6, "key": 13}, "assertion of the circuit, in template Square_0, line 3"),
    ],
)
def test_bad_inputs_are_named(grid, outputs, tmp_path, inputs, words):
    assert words in run("prove", grid.key, saved(tmp_path, inputs), *outputs, "--wasm", grid.wasm, status=2).stderr
    assert not outputs[0].exists()


def test_a_bus_is_given_by_its_fields_or_whole(outputs, tmp_path):
    circuit = with_key(circom(BUSES, tmp_path / "buses"))
    for ends in [[{"x": 3, "y": [0, 0]}, {"y": [0, 9], "x": 2}], [3, 0, 0, 2, 0, 9]]:
        run("prove", circuit.key, saved(tmp_path, {"ends": ends}), *outputs, "--wasm", circuit.wasm)
        assert json.loads(outputs[1].read_text()) == ["21"]


def test_inputs_come_in_every_way_and_stay_secret(serve, factors, outputs, tmp_path):
    daemon, text = serve("--log", "trace"), (ROOT / "tests/fixtures/input.json").read_text()
    daemon.run("circuit", "add", "c", SMALL.folder / "plonk/circuit.zkey", "--wasm", factors.wasm)
    (tmp_path / "utf16.json").write_text(text.replace("\n", "\r\n"), encoding="utf-16")
    (tmp_path / "large.json").write_text(text.replace(",", "," + " " * (3 << 20)))
    for name in ["utf16.json", "large.json"]:
        for flags in [[], ["--priority", "1"]]:
            daemon.run("prove", "c", tmp_path / name, *outputs, *flags)
            assert snarkjs("plonk", "verify", SMALL.folder / "plonk/verification_key.json", SMALL.public, outputs[0])

    service = prover_pb2_grpc.ProverStub(daemon.channel)
    request = prover.ProveRequest(circuit={"name": "c"}, witness={"input_json": text})
    assert json.loads(service.Prove(request).proof.snarkjs.public_json) == json.loads(SMALL.public.read_text())
    request.witness.input_json = text.replace("201", "256")
    assert failure(lambda: service.Prove(request)) == ("INVALID_ARGUMENT", "ASSERTION_FAILED")
    parts = [{"request": {"circuit": {"name": "c"}}}, {"input_json_chunk": b"{"}, {"wtns_chunk": b"}"}]
    mixed = (prover.StreamProveRequest(**part) for part in parts)
    assert failure(lambda: list(service.StreamProve(mixed))) == ("INVALID_ARGUMENT", "BAD_REQUEST")

    assert daemon.metric("proverd_generator_compilations_total") == daemon.metric("proverd_key_loads_total") == 1
    assert daemon.metric('proverd_proof_phase_seconds_count{phase="generate"}') == 6
    files = [daemon.log, *(path for path in daemon.data.rglob("*") if path.is_file())]
    assert not any(str(SECRET).encode() in path.read_bytes() for path in files)


def test_a_generator_that_does_not_suit_its_key_is_refused(daemon, factors, unruly, outputs, tmp_path):
    def refusal(key, wasm):
        return daemon.run("circuit", "add", "c", key, "--wasm", wasm, status=2).stderr

    assert "another circuit" in refusal(SMALL.key, unruly.wasm)
    assert "is for the curve bn254" in refusal(SMALL_BLS.key, factors.wasm)
    assert "r1cs" in refusal(SMALL.key, SMALL.r1cs)
    assert "only verifies" in refusal(SMALL.verifying_key, factors.wasm)
    daemon.run("circuit", "add", "c", SMALL.key)
    assert "other files" in refusal(SMALL.key, factors.wasm)
    inputs = saved(tmp_path, {"small": 1, "other": 2, "tag": 3})
    for flags in [outputs, ["--detach"]]:
        assert "--wasm" in daemon.run("prove", "c", inputs, *flags, status=2).stderr
    assert "not be overwritten" in run("prove", SMALL.key, inputs, inputs, outputs[1], status=2).stderr


def test_a_module_that_loops_or_grows_fails_its_own_job_only(serve, unruly, outputs, tmp_path):
    daemon = serve("--generator-timeout", "2s", "--generator-memory", "64MiB")
    daemon.run("circuit", "add", "c", unruly.key, "--wasm", unruly.wasm)
    modes = [1, 0, 2, 3, 0]
    jobs = [daemon.run("prove", "c", saved(tmp_path, {"mode": mode}), "--detach").stdout.strip() for mode in modes]
    limits = {
        1: ("GENERATOR_TIMED_OUT", "time limit of 2s"),
        2: ("GENERATOR_OUT_OF_MEMORY", "memory limit of 64.0 MiB"),
    }
    for mode, job in zip(modes, jobs, strict=True):
        reason, words = limits.get(mode, (None, ""))
        assert words in daemon.run("job", "wait", job, status=2 if reason else 0).stderr
        assert (daemon.job(job).get("reason"), daemon.job(job)["attempts"]) == (reason, 1)
    daemon.run("prove", "c", saved(tmp_path, {"mode": 0}), *outputs)
    assert daemon.metric("proverd_key_evictions_total") == 0
    assert daemon.get("/readyz")[0] == 200 and daemon.metric("proverd_generator_compilations_total") == 1


def test_a_module_that_grows_leaves_half_of_a_small_budget(serve, unruly, outputs, tmp_path):
    daemon = serve("--memory-budget", "256MiB")
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs)
    refused = daemon.run("prove", unruly.key, saved(tmp_path, {"mode": 2}), *outputs, "--wasm", unruly.wasm, status=2)
    assert "memory limit of 64.0 MiB" in refused.stderr and daemon.metric("proverd_keys_resident") == 1


def test_a_stale_module_is_blamed_and_not_the_inputs(outputs, tmp_path):
    source = "template T() { signal input a; signal output y; y <== a * a%s; } component main = T();"
    old, new = circom(source % "", tmp_path / "old"), with_key(circom(source % " + 1", tmp_path / "new"))
    refused = run("prove", new.key, saved(tmp_path, {"a": 3}), *outputs, "--wasm", old.wasm, status=2)
    assert "from one compilation" in refused.stderr


def test_generating_overlaps_proving_and_outlasts_a_restart(serve, unruly, outputs, tmp_path):
    flags = ["--generator-timeout", "1h", "--concurrent-proofs", "1"]
    daemon = serve(*flags)
    job = daemon.run(
        "prove", unruly.key, saved(tmp_path, {"mode": 1}), "--wasm", unruly.wasm, "--detach"
    ).stdout.strip()
    eventually(lambda: daemon.job(job).get("phase") == "generate")
    daemon.run("job", "wait", daemon.submit(SMALL.key, SMALL))
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs)
    assert daemon.job(job)["phase"] == "generate"
    daemon.kill()

    daemon = serve(*flags)
    eventually(lambda: daemon.job(job).get("phase") == "generate")
    daemon.run("job", "cancel", job)
    # There is one slot, so this ends only if the cancelled module has stopped.
    daemon.run("prove", unruly.key, saved(tmp_path, {"mode": 0}), *outputs, "--wasm", unruly.wasm)


def test_a_value_is_what_snarkjs_takes_it_for(outputs, tmp_path):
    source = "template Echo() { signal input x[8]; signal output y[8]; y <== x; } component main = Echo();"
    circuit = with_key(circom(f"pragma circom 2.1.0; {source}", tmp_path / "echo"))
    inputs = tmp_path / "input.json"
    inputs.write_text('{"x": [true, false, "0b101", "0o17", "+2", " 7 ", 1e18, -2.50e1]}')
    run("prove", circuit.key, inputs, *outputs, "--wasm", circuit.wasm)
    ours = json.loads(outputs[1].read_text())
    assert snarkjs("groth16", "fullprove", inputs, circuit.wasm, circuit.key, *outputs)
    assert ours == json.loads(outputs[1].read_text())


@pytest.mark.parametrize("export", ["setInputSignal", "getInputSize"])
def test_a_module_that_could_never_prove_is_refused_at_registration(daemon, factors, tmp_path, export):
    (wasm := tmp_path / "circuit.wasm").write_bytes(factors.wasm.read_bytes())
    without_export(wasm, export.encode())
    assert export in daemon.run("circuit", "add", "c", SMALL.key, "--wasm", wasm, status=2).stderr


def test_replacing_a_key_keeps_the_files_that_fit_it_and_drops_none_unasked(daemon, factors, outputs, tmp_path):
    def replace(*words, status=0):
        return daemon.run("circuit", "add", "c", *words, "--replace", status=status).stderr

    def files():
        shown = json.loads(daemon.run("circuit", "show", "c", "--json").stdout)
        return [name.removesuffix("_sha256") for name in ("wasm_sha256", "r1cs_sha256") if name in shown]

    daemon.run("circuit", "add", "c", SMALL.key, "--wasm", factors.wasm, "--r1cs", SMALL.r1cs)
    run("setup", SMALL.r1cs, tmp_path / "next.zkey")
    replace(tmp_path / "next.zkey")
    assert files() == ["wasm", "r1cs"]
    for misfit in (SMALL_BLS.key, SMALL.verifying_key):
        assert "--drop-wasm --drop-r1cs" in replace(misfit, status=2)
    said = replace(SMALL_BLS.key, "--drop-wasm", status=2)
    assert "--drop-r1cs" in said and "--drop-wasm" not in said
    assert "--drop" not in replace(SMALL_BLS.key, "--wasm", factors.wasm, status=2)
    daemon.run("prove", "c", ROOT / "tests/fixtures/input.json", *outputs)
    replace(SMALL.key, "--drop-r1cs")
    assert files() == ["wasm"]
    replace(SMALL_BLS.key, "--drop-wasm")
    assert files() == []
