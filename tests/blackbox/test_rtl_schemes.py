"""A small case of each secret-key scheme on the simulated processor, which must give what the CPU gives."""

import json

import pytest
from harness import run
from schemes import FIXTURES, JUBJUB_BASE, jubjub_hex, printed, reported, saved

pytestmark = pytest.mark.slow

MASTER = FIXTURES / "ibe/master.key"


@pytest.fixture(scope="module", autouse=True)
def simulator():
    run("rtl", "build")


def on_rtl(operators, *words):
    report = reported(*words, "--device", "rtl")
    assert report["ran"] == {operator: ["rtl"] for operator in operators}
    assert all(report["clock"][operator]["cycles"] > 0 for operator in operators)
    return report.get("result")


@pytest.mark.parametrize(
    "operators, words",
    [
        (["secret-mul"], ["bls", "sign", MASTER, "abcd"]),
        (["map-to-g1", "secret-mul"], ["bls", "sign", MASTER, "abcd", "--keys-in", "g2"]),
        (["map-to-g1"], ["bls", "hash", "abcd", "--group", "g1"]),
    ],
    ids=["sign-in-g2", "sign-in-g1", "hash"],
)
def test_bls(operators, words):
    assert on_rtl(operators, *words) == printed(*words)


@pytest.mark.parametrize(
    "words",
    [["--group", "jubjub", jubjub_hex(JUBJUB_BASE)], ["--group", "g1", "--curve", "bn254"]],
    ids=["jubjub", "bn254"],
)
def test_mul(tmp_path, words):
    scalar = saved(tmp_path / "scalar", "0c" + "9d" * 30 + "0c")
    assert on_rtl(["secret-mul"], "mul", scalar, *words) == printed("mul", scalar, *words)


def test_ibe(tmp_path):
    public, key = printed("bls", "public-key", MASTER, "--keys-in", "g2"), FIXTURES / "ibe/alice.key"
    plain, sealed = saved(tmp_path / "plain", "by the processor"), tmp_path / "sealed"
    operators = ["secret-mul", "secret-pairing"]
    on_rtl(["map-to-g1", *operators], "ibe", "encrypt", public, plain, sealed, "--identity", "alice@example.com")
    assert printed("ibe", "decrypt", key, sealed, "-") == "by the processor"
    on_rtl(operators, "ibe", "decrypt", key, FIXTURES / "ibe/alice.age", tmp_path / "opened")
    assert (tmp_path / "opened").read_text() == "For Alice only.\n"


def test_ipe(tmp_path):
    master, key, ciphertext = (tmp_path / name for name in ("master", "key", "ciphertext"))
    run("ipe", "setup", master, "--length", 2)
    on_rtl(["secret-mul"], "ipe", "key", master, saved(tmp_path / "x", "3 -5"), key)
    on_rtl(["secret-mul"], "ipe", "encrypt", master, saved(tmp_path / "y", "7 11"), ciphertext)
    assert on_rtl(["secret-pairing"], "ipe", "decrypt", key, ciphertext) == 3 * 7 - 5 * 11


def test_blinding_costs_cycles_and_changes_no_result():
    words = ["ipe", "decrypt", FIXTURES / "ipe/x.key", FIXTURES / "ipe/y.ciphertext", "--device", "rtl", "--json"]
    settings = [{}, {"PROVERD_COUNTERMEASURES": "blind-pairings"}]
    plain, blinded = (json.loads(printed(*words, env=env)) for env in settings)
    assert plain["result"] == blinded["result"] == 3 * 92 - 14 * 65 - 15 * 35
    assert blinded["clock"]["secret-pairing"]["cycles"] > 2 * plain["clock"]["secret-pairing"]["cycles"]
