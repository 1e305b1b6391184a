"""`proverd plan`, as an operator runs it. planner/tests holds the figures themselves to theory."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest
from harness import ROOT, SMALL_BLS, run

HOST = """
[host]
cores = 4
speeds.bn254 = { ntt_ms = 4, msm_g1_ms = 80, msm_g2_ms = 200, pairing_ms = 1, multiplication_ns = 20 }
"""
CIRCUIT = """
[[circuit]]
name = "überweisung"
constraints = 10_000
per_second = 2
"""
PLAN = HOST + CIRCUIT
SVG = "{http://www.w3.org/2000/svg}"


def saved(folder: Path, text: str, encoding: str = "utf-8") -> Path:
    (folder / "plan.toml").write_bytes(text.encode(encoding))
    return folder / "plan.toml"


def report(plan: Path, *flags: str | Path) -> Any:
    return json.loads(run("plan", plan, "--json", *flags).stdout)


def unlabelled(value: Any) -> Iterator[float]:
    """The fractional numbers that do not say where they come from."""
    if isinstance(value, float):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from unlabelled(each)
    elif isinstance(value, dict) and value.get("source") not in ("stated", "measured", "modelled", "simulated"):
        yield from unlabelled(list(value.values()))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_saved_on_windows_gives_the_same_report(tmp_path: Path, encoding: str) -> None:
    plain = run("plan", saved(tmp_path, PLAN)).stdout
    assert "überweisung" in plain
    assert run("plan", saved(tmp_path, PLAN.replace("\n", "\r\n\r\n"), encoding)).stdout == plain


def test_only_the_seed_changes_a_run(tmp_path: Path) -> None:
    first, again, other = (report(saved(tmp_path, f"seed = {seed}{PLAN}")) for seed in (7, 7, 8))
    assert first == again
    assert first["latency_seconds"] != other["latency_seconds"]


def test_this_machine_is_measured_and_a_key_gives_its_sizes(tmp_path: Path) -> None:
    (tmp_path / "my key.zkey").write_bytes((SMALL_BLS.folder / "plonk/circuit.zkey").read_bytes())
    power = json.loads((SMALL_BLS.folder / "plonk/verification_key.json").read_text())["power"]
    plan = saved(tmp_path, '[[circuit]]\nname = "c"\nkey = "my key.zkey"\nper_second = 0.01')
    assert "--measure-seconds" in run("plan", plan, "--measure-seconds", "0", status=2).stderr
    found = report(plan, "--measure-seconds", "1")
    assert found["circuits"][0]["description"] == f"plonk, bls12-381, 2^{power} rows"
    assert {figure["source"] for figure in found["host_speeds"]["bls12-381"].values()} == {"measured"}
    assert list(unlabelled(found)) == []


def test_overload_is_an_answer(tmp_path: Path) -> None:
    plan = saved(tmp_path, PLAN.replace("per_second = 2", "per_second = 1e6"))
    assert "Overloaded" in run("plan", plan, "--svg", tmp_path / "chart.svg").stdout
    assert "Overloaded" in (tmp_path / "chart.svg").read_text()
    found = report(plan)
    assert (found["overloaded"], found["latency_seconds"]) == (True, None)


def test_a_name_stays_text_in_the_chart(tmp_path: Path) -> None:
    name = '</title><script>alert("&amp;")</script> ]]> 証明'
    report(saved(tmp_path, f"name = '{name}'{PLAN}"), "--svg", tmp_path / "chart.svg")
    chart = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert {element.tag.removeprefix(SVG) for element in chart.iter()} == {"svg", "title", "rect", "text", "polyline"}
    assert chart.findtext(f"{SVG}title") == chart.findtext(f"{SVG}text") == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAN.replace("cores", "corse"), "plan.toml: line 3 (`corse = 4`): unknown field `corse`"),
        (PLAN.replace("per_second = 2", "per_second = -inf"), "it must be from 0.001"),
        ('{"circuit": []}', "line 1"),
        (PLAN + "#" * 70_000, "over the limit"),
    ],
    ids=["unknown key", "bad rate", "JSON", "too long"],
)
def test_a_refused_plan_leaves_no_chart(tmp_path: Path, text: str, cause: str) -> None:
    done = run("plan", saved(tmp_path, text), "--svg", tmp_path / "chart.svg", status=2)
    assert cause in done.stderr
    assert (done.stdout, [path.name for path in tmp_path.iterdir()]) == ("", ["plan.toml"])


def test_the_chart_does_not_replace_the_plan(tmp_path: Path) -> None:
    plan = saved(tmp_path, PLAN)
    run("plan", plan, "--svg", plan, status=2)
    assert plan.read_text() == PLAN


def test_the_manuals_plan_carries_a_thousand_proofs_a_second() -> None:
    found = report(ROOT / "docs/plans/thousand.toml")
    assert found["throughput_per_second"]["value"] == pytest.approx(1000, rel=0.01)
    printed = re.search(r"Capacity +(\d+) proofs/s", (ROOT / "docs/planning.md").read_text())
    assert printed
    assert found["capacity_per_second"]["value"] == pytest.approx(int(printed[1]), rel=0.02), "run the example again"
