"""The command line, judged by snarkjs."""

import json
import os
import pty
import shutil
import signal
import subprocess

import pytest
from harness import BINARY, SLOWLY, SMALL, SMALL_BLS, environment, eventually, run, snarkjs

BOTH_CURVES = pytest.mark.parametrize("circuit", [SMALL, SMALL_BLS], ids=["bn254", "bls12-381"])


def test_the_demo_runs_anywhere_and_leaves_nothing(tmp_path):
    env = {"TMPDIR": str(tmp_path), "HOME": str(tmp_path), "PROVERD_DATABASE_URL": f"sqlite://{tmp_path}/real.db"}
    output = run("demo", env=env, cwd=tmp_path).stdout
    assert "the proof is valid" in output and "the proof is invalid" in output
    assert not list(tmp_path.iterdir())


@BOTH_CURVES
def test_proving_in_process_takes_the_arguments_of_snarkjs(circuit, outputs, tmp_path):
    done = run(
        "prove", circuit.key, circuit.witness, *outputs, "--json", "--device", "cpu", env={"HOME": str(tmp_path)}
    )
    assert json.loads(done.stdout)["ran"]["msm-g2"] == ["cpu"]
    assert snarkjs("groth16", "verify", circuit.verifying_key, circuit.public, outputs[0])
    assert outputs[1].read_text().strip() == circuit.public.read_text().strip()
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(outputs)


@BOTH_CURVES
def test_snarkjs_proves_with_a_key_from_setup(circuit, outputs, tmp_path):
    key, verifying_key = tmp_path / "dev.zkey", tmp_path / "dev.json"
    assert "development only" in run("setup", circuit.r1cs, key).stderr
    assert snarkjs("groth16", "prove", key, circuit.witness, *outputs)
    assert snarkjs("zkey", "export", "verificationkey", key, verifying_key)
    assert snarkjs("groth16", "verify", verifying_key, circuit.public, outputs[0])
    assert run("verify", key, circuit.public, outputs[0]).stdout == "valid\n"


def test_the_four_outcomes_have_their_exit_statuses(daemon, tmp_path):
    false_claim = tmp_path / "public.json"
    false_claim.write_text("[1, 2]")
    for runner in (run, daemon.run):
        assert runner("verify", SMALL.verifying_key, SMALL.public, SMALL.proof).stdout == "valid\n"
        assert runner("verify", SMALL.verifying_key, false_claim, SMALL.proof, status=1).stdout == "invalid\n"
        assert "right order" in runner("verify", SMALL.verifying_key, SMALL.proof, SMALL.public, status=2).stderr
        assert "absent.json" in runner("verify", tmp_path / "absent.json", SMALL.public, SMALL.proof, status=2).stderr
    daemon.kill()
    assert "proverd serve" in daemon.run("verify", "name", SMALL.public, SMALL.proof, status=3).stderr


def test_a_bad_witness_names_its_constraint_and_changes_no_output(daemon, medium, outputs, tmp_path):
    witness, values = tmp_path / "bad.wtns", bytearray(medium.witness.read_bytes())
    # Wire 1000 is the result of constraint 997.
    values[76 + 32 * 1000] ^= 1
    witness.write_bytes(values)
    outputs[0].write_text("an earlier proof")
    daemon.run("circuit", "add", "medium", medium.key, "--r1cs", medium.r1cs)
    job = daemon.run("prove", "medium", witness, "--detach").stdout.strip()
    for refused in (
        run("prove", medium.key, witness, *outputs, "--r1cs", medium.r1cs, status=2),
        daemon.run("prove", "medium", witness, *outputs, status=2),
        daemon.run("job", "wait", job, *outputs, status=2),
    ):
        assert "constraint 997 " in refused.stderr
    assert daemon.job(job)["attempts"] == 1
    assert [path.read_text() for path in outputs[0].parent.iterdir()] == ["an earlier proof"]


def test_arguments_in_the_wrong_order_destroy_nothing(outputs, tmp_path):
    key = shutil.copy(SMALL.key, tmp_path)
    assert "not be overwritten" in run("prove", key, SMALL.witness, key, outputs[1], status=2).stderr
    assert "not be overwritten" in run("setup", SMALL.r1cs, key, status=2).stderr
    verifying_key = shutil.copy(SMALL.verifying_key, tmp_path)
    assert "not be overwritten" in run("prove", key, SMALL.witness, verifying_key, outputs[1], status=2).stderr
    assert "curve" in run("prove", key, SMALL.witness, *outputs, "--r1cs", SMALL_BLS.r1cs, status=2).stderr
    assert "wtns" in run("prove", SMALL.witness, key, *outputs, status=2).stderr
    assert "a file each" in run("prove", key, SMALL.witness, outputs[0], outputs[0], status=2).stderr
    assert "absent" in run("prove", key, SMALL.witness, outputs[0], tmp_path / "absent/public.json", status=2).stderr
    assert (tmp_path / "circuit.zkey").read_bytes() == SMALL.key.read_bytes()
    assert not list(outputs[0].parent.iterdir())


def test_pipes_serve_as_files(outputs):
    command = [BINARY, "prove", SMALL.key, "/dev/stdin", outputs[0], "/dev/stdout"]
    done = subprocess.run(
        command, input=SMALL.witness.read_bytes(), capture_output=True, env=environment(None), check=True
    )
    assert json.loads(done.stdout) == json.loads(SMALL.public.read_text())


def test_a_command_that_waits_on_a_pipe_can_be_stopped(outputs, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    client = subprocess.Popen([BINARY, "prove", SMALL.key, tmp_path / "pipe", *outputs], env=environment(None))
    with (tmp_path / "pipe").open("wb"):
        client.terminate()
        assert client.wait(60) in (130, -signal.SIGTERM)
    assert not list(outputs[0].parent.iterdir())


def test_a_circuit_is_added_replaced_and_removed(daemon, outputs, tmp_path):
    for _ in range(2):
        assert json.loads(daemon.run("circuit", "add", "c", SMALL.key, "--json").stdout)["curve"] == "bn254"
    assert json.loads(daemon.run("circuit", "export", "c").stdout) == json.loads(SMALL.verifying_key.read_text())
    # circom leaves a program of the circuit's name in the directory.
    (tmp_path / "c").write_bytes(b"\x7fELF")
    daemon.run("prove", "c", SMALL.witness, *outputs, cwd=tmp_path)

    assert "--replace" in daemon.run("circuit", "add", "c", SMALL_BLS.key, status=2).stderr
    assert (
        "curve" in daemon.run("circuit", "add", "c", SMALL_BLS.key, "--r1cs", SMALL.r1cs, "--replace", status=2).stderr
    )
    daemon.run("verify", "c", SMALL.public, SMALL.proof)
    daemon.run("circuit", "add", "c", SMALL_BLS.verifying_key, "--replace")
    daemon.run("verify", "c", SMALL_BLS.public, SMALL_BLS.proof)
    assert "verifying key" in daemon.run("prove", "c", SMALL_BLS.witness, *outputs, status=2).stderr
    assert daemon.run("circuit", "list").stdout.splitlines()[1].split()[:4] == ["c", "ready", "groth16", "bls12-381"]
    daemon.run("circuit", "remove", "c")
    daemon.run("verify", "c", SMALL_BLS.public, SMALL_BLS.proof, status=2)


def test_a_key_file_is_sent_once_and_loaded_once(daemon, medium, tmp_path):
    files = [(tmp_path / f"proof{i}.json", tmp_path / f"public{i}.json") for i in range(4)]
    clients = [daemon.start("prove", medium.key, medium.witness, *pair) for pair in files]
    assert [client.wait(300) for client in clients] == [0] * 4
    writes = 'proverd_rpcs_total{code="Ok",method="proverd.v1.Circuits/WriteUpload"}'
    before = daemon.metric(writes)
    daemon.run("prove", medium.key, medium.witness, *files[0])
    assert 0 < before == daemon.metric(writes)
    assert daemon.metric("proverd_key_loads_total") == 1
    assert sum(path.stat().st_size for path in daemon.stored_files()) == medium.key.stat().st_size


def test_a_key_without_a_contribution_warns_or_is_refused(serve, outputs):
    key = SMALL.folder / "uncontributed.zkey"
    assert "contribution" in run("prove", key, SMALL.witness, *outputs).stderr
    run("prove", key, SMALL.witness, *outputs, env={"PROVERD_REQUIRE_CONTRIBUTION": "1"}, status=2)
    strict = serve("--require-contribution")
    assert "contribution" in strict.run("circuit", "add", "c", key, status=2).stderr
    assert "contribution" in strict.run("prove", key, SMALL.witness, *outputs, status=2).stderr
    assert strict.run("circuit", "list", "--json").stdout == "[]\n"
    assert strict.run("circuit", "add", "c", SMALL.key).stderr == ""


def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(serve, slow, outputs):
    daemon, (terminal, screen) = serve(*SLOWLY), pty.openpty()
    command = [BINARY, "--server", daemon.address, "prove", slow.key, slow.witness, *outputs]
    client = subprocess.Popen(command, stderr=screen, env=environment({"TERM": "xterm"}))
    os.close(screen)
    shown = b""
    while b"compute" not in shown:
        shown += os.read(terminal, 4096)
    client.send_signal(signal.SIGINT)
    assert client.wait(60) == 130
    assert b"sending the key" in shown and not list(outputs[0].parent.iterdir())
    eventually(lambda: daemon.metric('proverd_device_programs_total{device="cpu-0",outcome="cancelled"}'))


@pytest.mark.parametrize("operator", ["ntt", "msm-g1", "msm-g2", "pairing"])
def test_bench_checks_its_result(operator):
    report = json.loads(run("bench", operator, "--curve", "bls12-377", "--log-n", "6", "--json").stdout)
    assert report["checked"] is True and report["ran"] == {operator: ["cpu"]}


def test_bash_completes_commands_flags_and_their_values():
    def complete(*words):
        call = f"COMP_WORDS=({' '.join(words)}) COMP_CWORD={len(words) - 1}; _proverd proverd {words[-1]} {words[-2]}"
        script = f"{run('completions', 'bash').stdout}\n{call}; echo ${{COMPREPLY[*]}}"
        return subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout.split()

    assert complete("proverd", "ver") == ["verify", "verify-batch"]
    assert complete("proverd", "circuit", "add", "--rep") == ["--replace"]
    assert complete("proverd", "serve", "--auth", "t") == ["tokens"]
    assert all("verify-batch" in run("completions", shell).stdout for shell in ("zsh", "fish"))
