"""`proverd witness`, held against snarkjs, which runs circom's own arithmetic."""

import json
import stat

import pytest
from harness import ROOT, SMALL, circom, run, snarkjs
from schemes import piped

ORDERS = {
    "bn128": 21888242871839275222246405745257275088548364400416034343698204186575808495617,
    "bls12381": 52435875175126190479447740508185965837690552500527637822603658699938581184513,
    "bls12377": 8444461749428370424248824938781546531375899335154063827935233455917409239041,
}
RUNTIMES = [
    ("2.0.3", "bn128"),
    *((version, prime) for version in ("2.0.6", "2.0.8", "2.1", "2.2") for prime in ("bn128", "bls12381")),
    ("2.2", "bls12377"),
]
BINARY_OPERATORS = ["+", "-", "*", "/", "**", "==", "!=", "<", "<=", ">", ">=", "<<", ">>", "&", "|", "^", "&&", "||"]
EXPRESSIONS = [
    *(f"a {operator} b" for operator in BINARY_OPERATORS),
    *("b == 0 ? 0 : a \\ b", "b == 0 ? 0 : a % b", "-a", "~a", "!a", "a ? 5 : 7"),
    *("a * a", "a - a", "a / a", "a ** a", "a >> a", "forms[(a % 7 + offset) - offset]"),
]


def edge_values(order):
    bits = order.bit_length()
    small = [0, 1, 2, 3, 30, 31, 32, 63, 64, 65, bits - 1, bits, 256, 46341]
    large = [2**31 - 1, 2**31, 2**32, 2**64 - 1, 2**64, 2**127 - 1, 2 ** (bits - 1) - 1, order // 2, 3**150]
    return sorted({sign * value % order for value in small + large for sign in (1, -1)})


def operator_circuit(values):
    """Each expression on each pair of values, as inputs, as results of arithmetic, and as constants.

    An operator may change the form of its operands, so each gets fresh copies. Its results are folded into one output.
    """
    count = len(values)
    constants = " ".join(f"forms[{2 * count + index}] = {value};" for index, value in enumerate(values))
    steps = "\n".join(
        f"a = forms[i]; b = forms[j]; result = {expression}; folded[{index}] = folded[{index}] * offset + result;"
        for index, expression in enumerate(EXPRESSIONS)
    )
    return f"""pragma circom 2.0.0;
function fold(x) {{
    var offset = {5**100}; var a; var b; var result; var forms[{3 * count}]; var folded[{len(EXPRESSIONS)}];
    for (var k = 0; k < {len(EXPRESSIONS)}; k++) {{ folded[k] = 0; }}
    for (var k = 0; k < {count}; k++) {{ forms[k] = x[k]; forms[{count} + k] = (x[k] + offset) - offset; }}
    {constants}
    // The first input is 0, which keeps the compiler from running the loops itself.
    for (var i = x[0]; i < {3 * count}; i++) {{ for (var j = x[0]; j < {3 * count}; j++) {{ {steps} }} }}
    return folded;
}}
template Operators() {{
    signal input x[{count}]; signal output y[{len(EXPRESSIONS)}];
    var folded[{len(EXPRESSIONS)}] = fold(x);
    for (var k = 0; k < {len(EXPRESSIONS)}; k++) {{ y[k] <-- folded[k]; }}
}}
component main {{ public [x] }} = Operators();"""


def saved(folder, inputs):
    (folder / "input.json").write_text(json.dumps(inputs))
    return folder / "input.json"


def runtime_of(daemon, circuit):
    run("setup", circuit.r1cs, circuit.key)
    daemon.run("circuit", "add", "c", circuit.key, "--wasm", circuit.wasm)
    return json.loads(daemon.run("circuit", "show", "c", "--json").stdout)["wasm_runtime"]


def both_witnesses(circuit, inputs):
    theirs = circuit.folder / "snarkjs.wtns"
    assert snarkjs("wtns", "calculate", circuit.wasm, inputs, theirs)
    run("witness", circuit.wasm, inputs, circuit.witness)
    return circuit.witness.read_bytes(), theirs.read_bytes()


@pytest.mark.parametrize(("version", "prime"), RUNTIMES)
@pytest.mark.slow
def test_every_operator_gives_what_circoms_own_code_gives(daemon, tmp_path, version, prime):
    values, flags = edge_values(ORDERS[prime]), [] if prime == "bn128" else ["--prime", prime]
    circuit = circom(operator_circuit(values), tmp_path / "operators", *flags, version=version)
    # No .zkey can have BLS12-377, so there is no circuit to ask.
    assert prime == "bls12377" or runtime_of(daemon, circuit) == "native"
    ours, theirs = both_witnesses(circuit, saved(tmp_path, {"x": list(map(str, values))}))
    first_output = 76 + 32
    outputs = {text: slice(at := first_output + 32 * index, at + 32) for index, text in enumerate(EXPRESSIONS)}
    assert [expression for expression, place in outputs.items() if ours[place] != theirs[place]] == []
    assert ours == theirs


@pytest.mark.parametrize("version", ["2.0.3", "2.2"])
def test_arrays_of_constants_are_fresh_in_every_run_of_a_template(tmp_path, version):
    """The arrays repeat constants, and two templates share one. Each run changes its own copy."""
    big, other = 3**150, ORDERS["bn128"] - 5
    arrays = [[big, 7, big, other, 7, 2**40], [big, 7, big, other, 7, 2**41]]
    source = f"""pragma circom 2.0.0;
function scrambled(x, values) {{
    var sum = 0;
    values[x % 6] += {big} >> x;
    for (var i = 0; i < 6; i++) {{ sum = sum * x + values[i]; }}
    return sum;
}}
template Part(salt, values) {{ signal input x; signal output y; y <-- scrambled(x + salt, values); }}
template Whole() {{
    signal input x; signal output y[6];
    var arrays[2][6] = {arrays};
    component parts[6];
    for (var i = 0; i < 6; i++) {{ parts[i] = Part(i % 3, arrays[i % 2]); parts[i].x <== x + i; y[i] <== parts[i].y; }}
}}
component main = Whole();"""
    ours, theirs = both_witnesses(circom(source, tmp_path, version=version), saved(tmp_path, {"x": 11}))
    assert ours == theirs


@pytest.mark.parametrize("operator", ["\\", "%"])
def test_an_integer_division_by_zero_is_refused_as_by_snarkjs(tmp_path, operator):
    source = f"template T() {{ signal input a, b; signal output y; y <-- a {operator} b; }} component main = T();"
    circuit = circom(source, tmp_path / "division")
    for dividend in (7, 2**100):
        words = circuit.wasm, saved(tmp_path, {"a": str(dividend), "b": 0}), circuit.witness
        assert "divide by zero" in run("witness", *words, status=2).stderr and not circuit.witness.exists()
        assert not snarkjs("wtns", "calculate", *words[:2], tmp_path / "snarkjs.wtns")


def test_a_runtime_that_is_not_known_runs_as_it_is(daemon, tmp_path):
    circuit = circom("template T() { signal input a; signal output y; y <-- ~a; } component main = T();", tmp_path)
    # Its bit operations now keep one bit less.
    module, mask = circuit.wasm.read_bytes(), b"\x42" + b"\xff" * 8 + b"\x3f"
    assert module.count(mask) == 1
    circuit.wasm.write_bytes(module.replace(mask, mask[:-1] + b"\x1f"))
    assert runtime_of(daemon, circuit) == "module"
    ours, theirs = both_witnesses(circuit, saved(tmp_path, {"a": 0}))
    assert ours == theirs and int.from_bytes(ours[108:140], "little") == 2**253 - 1


@pytest.mark.parametrize(
    ("version", "calls", "lines"),
    [
        ("2.0.3", "log(a); log(-1);", ["12", str(ORDERS["bn128"] - 1)]),
        ("2.2", 'log("a is", a, a * a); log(); log("a\\1bb");', ["a is 12 144", "", "a b"]),
    ],
)
def test_the_log_is_shown_even_when_an_assertion_fails(tmp_path, version, calls, lines):
    source = f"pragma circom 2.0.0; template T() {{ signal input a; {calls} assert(a != 12); }} component main = T();"
    circuit = circom(source, tmp_path, version=version)
    done = run("witness", circuit.wasm, saved(tmp_path, {"a": 12}), circuit.witness, status=2)
    *logged, error = done.stderr.splitlines()
    assert logged == lines and "assertion" in error and not done.stdout


def test_a_witness_is_private_and_replaces_only_a_witness(factors, tmp_path):
    inputs, witness = saved(tmp_path, json.loads((ROOT / "tests/fixtures/input.json").read_text())), tmp_path / "w"
    for _ in range(2):
        run("witness", factors.wasm, inputs, witness)
    assert (
        witness.read_bytes()
        == SMALL.witness.read_bytes()
        == piped(inputs.read_bytes(), "witness", factors.wasm, "-", "-")
    )
    assert stat.S_IMODE(witness.stat().st_mode) == 0o600
    for precious in (inputs, factors.wasm):
        assert "not be overwritten" in run("witness", factors.wasm, inputs, precious, status=2).stderr
    assert "JSON" in run("witness", inputs, factors.wasm, witness, status=2).stderr


def test_a_module_of_another_field_is_refused_as_such(tmp_path):
    circuit = circom("template T() { signal input a; } component main = T();", tmp_path, "--prime", "pallas")
    assert "another field" in run("witness", circuit.wasm, saved(tmp_path, {"a": 1}), "-", status=2).stderr


def test_a_module_is_compiled_once_and_again_if_its_code_is_damaged(factors, outputs, tmp_path):
    inputs, env = ROOT / "tests/fixtures/input.json", {"XDG_CACHE_HOME": str(tmp_path / "cache")}

    def entry_after(*words):
        run(*words, env=env)
        [entry] = (tmp_path / "cache/proverd/generators").iterdir()
        return entry, entry.stat().st_ino

    entry, inode = entry_after("witness", factors.wasm, inputs, tmp_path / "w")
    assert entry_after("prove", SMALL.key, inputs, *outputs, "--wasm", factors.wasm) == (entry, inode)
    whole = entry.read_bytes()
    entry.write_bytes(whole[:5000] + bytes(100) + whole[5100:])
    entry_after("witness", factors.wasm, inputs, tmp_path / "w")
    assert entry.read_bytes() == whole and (tmp_path / "w").read_bytes() == SMALL.witness.read_bytes()
