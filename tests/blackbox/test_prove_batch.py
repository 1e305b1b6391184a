"""`prove-batch`, in-process and on a daemon."""

import hashlib
import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
from harness import BINARY, SMALL, environment, run
from test_http import snarkjs_accepts

SECRET = "340282366920938463463374607431768211297"


def inputs(tag, small=3):
    return json.dumps({"small": small, "other": SECRET, "tag": tag})


def public(tag):
    return [str(3 * int(SECRET)), str(tag)]


def answers(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(params=["in-process", "daemon"])
def circuit(request, serve, factors):
    """The words that name the circuit, and where it runs."""
    files = [SMALL.key, "--wasm", factors.wasm]
    if request.param == "in-process":
        return files
    daemon = serve()
    daemon.run("circuit", "add", "c", *files)
    return ["c", "--server", daemon.address]


def test_each_line_gets_its_proof_or_its_refusal_in_order(circuit, tmp_path):
    refused = {3: "{}", 7: inputs(7, small=256), 8: inputs(8)[:-9], 20: "no JSON at all"}
    lines = [refused.get(number, inputs(number)) for number in range(1, 31)]
    (tmp_path / "inputs").write_text("\r\n".join([*lines, "", inputs(32)]), encoding="utf-16")
    done = run("prove-batch", *circuit, tmp_path / "inputs", status=2)

    made = [answer for answer in answers(done) if "proof" in answer]
    assert [answer["public"] for answer in made] == [public(n) for n in [*range(1, 31), 32] if n not in refused]
    reasons = {answer["line"]: answer["reason"] for answer in answers(done) if "reason" in answer}
    assert reasons == {3: "INPUT_MISMATCH", 7: "ASSERTION_FAILED", 8: "MALFORMED", 20: "WRONG_FILE_KIND"}
    assert answers(done)[2]["line"] == 3 and SECRET not in done.stdout + done.stderr
    assert snarkjs_accepts(made[-1], tmp_path)
    (tmp_path / "proofs").write_text("\n".join(map(json.dumps, made)))
    assert run("verify-batch", SMALL.verifying_key, tmp_path / "proofs").stdout == "valid\n" * len(made)


def test_a_pipe_is_answered_line_by_line(circuit):
    command = [BINARY, "prove-batch", *circuit, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(None), text=True, **pipes) as process:
        for tag in range(3):
            print(inputs(tag), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["public"] == public(tag)
    assert process.returncode == 0


def test_an_array_is_read_too_and_a_terminal_gets_a_bar(factors, tmp_path):
    (tmp_path / "inputs").write_text(json.dumps([json.loads(inputs(tag)) for tag in range(3)], indent=2))
    screen, terminal = pty.openpty()
    command = [BINARY, "prove-batch", SMALL.key, "--wasm", factors.wasm, tmp_path / "inputs", "--parallel", "1"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=environment({"TERM": "xterm"}))
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert [answer["public"] for answer in answers(done)] == [public(tag) for tag in range(3)]
    assert b"proving [" in shown


def test_a_problem_that_every_line_would_meet_ends_the_command(daemon, factors, tmp_path):
    (tmp_path / "inputs").write_text("\n".join(map(inputs, range(100))))
    (tmp_path / "empty").write_text("\n")
    for words, cause in [
        (["unknown", tmp_path / "inputs"], "from line 1 on: there is no circuit named unknown"),
        ([SMALL.key, tmp_path / "inputs"], "--wasm"),
        ([SMALL.key, "--wasm", factors.wasm, tmp_path / "empty"], "is empty"),
    ]:
        done = daemon.run("prove-batch", *words, status=2)
        assert done.stdout == "" and cause in done.stderr


def test_with_json_a_proof_names_its_key(daemon, factors, tmp_path):
    (tmp_path / "inputs").write_text(inputs(1))
    [made] = answers(daemon.run("prove-batch", SMALL.key, "--wasm", factors.wasm, tmp_path / "inputs", "--json"))
    assert made["key_sha256"] == hashlib.sha256(SMALL.key.read_bytes()).hexdigest()


def test_prove_prints_a_line_that_verify_batch_reads(outputs, tmp_path):
    line = run("prove", SMALL.key, SMALL.witness, *outputs, "--json").stdout
    assert [json.loads(line)[name] for name in ("proof", "public")] == [json.loads(f.read_text()) for f in outputs]
    (tmp_path / "line").write_text(line)
    assert run("verify-batch", SMALL.verifying_key, tmp_path / "line").stdout == "valid\n"
