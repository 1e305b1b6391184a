"""Settings, durability and shutdown."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import SLOWLY, SMALL, SMALL_BLS, eventually, run, snarkjs

ANY_PORTS = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]


def test_a_flag_beats_its_variable_which_beats_the_file(serve, tmp_path):
    config = tmp_path / "proverd.toml"
    config.write_bytes(b'\xef\xbb\xbf# sizes\r\nthreads = 3\r\n\r\nmemory-budget = "2GiB"\r\ndevice = ["cpu"]\r\n')
    for flags, env, threads in [
        ([], {}, 3),
        ([], {"PROVERD_THREADS": "4"}, 4),
        (["--threads=5"], {"PROVERD_THREADS": "4"}, 5),
    ]:
        daemon = serve("--config", config, *flags, env=env)
        assert f"{threads} threads" in daemon.run("devices").stdout
        assert daemon.started["memory_budget"] == "2.0 GiB"
        daemon.kill()


def test_bad_settings_are_named_before_anything_is_served(daemon, tmp_path):
    def refusal(*flags, **env):
        return run("serve", *flags, env={"PROVERD_DATA_DIR": str(tmp_path / "other")} | env, status=2).stderr

    config = tmp_path / "proverd.toml"
    config.write_text("thread = 1\nlisten-on = 2\n")
    assert '"listen-on", "thread"' in refusal("--config", config)
    config.write_text('threads = "many"\n')
    assert "proverd.toml: invalid value 'many'" in refusal("--config", config)
    assert "unit" in refusal("--memory-budget", "8")
    # Refused while the settings are checked, so this address is never bound.
    both = refusal("--listen", "0.0.0.0:0", "--device", "fpga")
    assert "--allow-unauthenticated" in both and "--device" in both
    assert "hunter2" not in refusal(*ANY_PORTS, "--database-url", "mysql://user:hunter2@localhost/db")
    assert "64 hex digits" in refusal(*ANY_PORTS, PROVERD_WITNESS_KEY="short")
    (tmp_path / "token").write_text("short\n")
    assert "needs --auth tokens" in refusal("--admin-token-file", tmp_path / "token")
    assert "16 characters" in refusal("--admin-token-file", tmp_path / "token", "--auth", "tokens")
    assert "--otlp-endpoint must be" in refusal("--otlp-endpoint", "udp://localhost:4317")
    assert "another proverd" in refusal(*ANY_PORTS, "--data-dir", daemon.data)
    assert daemon.address in refusal("--listen", daemon.address, "--http", "127.0.0.1:0")


def test_work_that_can_never_fit_is_refused(serve, slow, outputs):
    daemon = serve("--memory-budget", "160MiB")
    assert "--memory-budget" in daemon.run("circuit", "add", "slow", slow.key, status=2).stderr
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs)


@pytest.mark.slow
def test_jobs_survive_a_kill_with_their_witnesses_sealed_and_their_key_pinned(serve, slow, outputs):
    first = serve(*SLOWLY, "--log", "trace")
    first.run("circuit", "add", "c", slow.key)
    jobs = [first.submit("c", slow, "--request-id", f"request {i}") for i in range(3)]
    first.run("circuit", "add", "c", SMALL_BLS.verifying_key, "--replace")
    eventually(lambda: any(first.job(job)["state"] == "running" for job in jobs))
    first.kill()

    secret = slow.witness.read_bytes()[76 + 32 * 50 :][:32]
    for path in [first.log, *(path for path in first.data.rglob("*") if path.is_file())]:
        content = path.read_bytes()
        assert secret not in content and str(int.from_bytes(secret, "little")).encode() not in content
    assert (first.data / "witness.key").stat().st_mode & 0o077 == 0
    wrong_key = run("serve", *ANY_PORTS, "--data-dir", first.data, env={"PROVERD_WITNESS_KEY": "ab" * 32}, status=2)
    assert "another witness key" in wrong_key.stderr

    second = serve()
    for job in jobs:
        second.run("job", "wait", job, *outputs)
        run("verify", slow.key, slow.public, outputs[0])
    assert second.submit("c", slow, "--request-id", "request 1") == jobs[1]
    assert (
        "request id"
        in second.run("prove", "c", SMALL.witness, "--detach", "--request-id", "request 1", status=2).stderr
    )
    kept = slow.key.stat().st_size + SMALL_BLS.verifying_key.stat().st_size
    eventually(lambda: sum(path.stat().st_size for path in second.stored_files()) == kept)


@pytest.mark.slow
def test_priority_deadline_and_cancel(serve, slow):
    daemon = serve(*SLOWLY)
    daemon.run("circuit", "add", "slow", slow.key)
    daemon.run("circuit", "add", "small", SMALL.key)
    blockers = [daemon.submit("slow", slow, "--priority", "1000") for _ in range(20)]
    low, high = (daemon.submit("small", SMALL, "--priority", priority) for priority in ("-5", "5"))
    late = daemon.submit("small", SMALL, "--deadline", "1s")
    assert "deadline" in daemon.run("job", "wait", late, status=3).stderr

    eventually(lambda: any(daemon.job(job).get("phase") == "compute" for job in blockers))
    for job in reversed(blockers):
        daemon.run("job", "cancel", job)
    assert "cancelled" in daemon.run("job", "wait", blockers[-1], status=2).stderr
    daemon.run("job", "wait", low)
    succeeded = eventually(lambda: [e["job"] for e in daemon.events("job ended") if e["job"] in (low, high)][1:])
    assert succeeded == [low]
    assert [job["id"] for job in json.loads(daemon.run("job", "list", "--state", "failed", "--json").stdout)] == [late]


@pytest.mark.slow
def test_sigterm_finishes_the_running_job_and_keeps_the_rest(serve, slow, outputs):
    first = serve(*SLOWLY, "--drain-timeout", "10m")
    first.run("circuit", "add", "slow", slow.key)
    running, queued = first.submit("slow", slow), first.submit("slow", slow)
    waiter = first.start("job", "wait", queued, *outputs)
    eventually(lambda: first.job(running).get("phase") == "compute")
    first.process.send_signal(signal.SIGTERM)
    eventually(lambda: first.get("/readyz")[0] == 503)
    assert first.get("/healthz")[0] == 200
    assert "shutting down" in first.run("prove", "slow", slow.witness, *outputs, status=3).stderr
    assert first.process.wait(300) == 0
    assert [event["job"] for event in first.events("job ended")] == [running]

    serve(listen=first.address)
    assert waiter.wait(300) == 0
    assert snarkjs("zkey", "export", "verificationkey", slow.key, slow.verifying_key)
    assert snarkjs("groth16", "verify", slow.verifying_key, slow.public, outputs[0])


@pytest.mark.slow
def test_a_drain_that_times_out_hands_the_job_back(serve, slow):
    first = serve(*SLOWLY, "--drain-timeout", "0s")
    first.run("circuit", "add", "slow", slow.key)
    job = first.submit("slow", slow)
    eventually(lambda: first.job(job).get("phase") == "compute")
    first.process.send_signal(signal.SIGTERM)
    assert first.process.wait(300) == 0
    second = serve()
    assert json.loads(second.run("job", "wait", job, "--json").stdout)["attempts"] == 2


def test_each_phase_has_a_span_and_a_metric(serve, outputs):
    daemon = serve("--log", "debug")
    daemon.run("prove", SMALL.key, SMALL.witness, *outputs)
    phases = ["load-key", "witness", "evaluate", "compute", "blind", "check"]
    assert [event["span"]["phase"] for event in daemon.events("close") if "phase" in event["span"]] == phases
    assert [daemon.metric(f'proverd_proof_phase_seconds_count{{phase="{phase}"}}') for phase in phases] == [1] * 6


def test_the_key_of_an_ended_job_s_witness_leaves_the_disk(serve, slow):
    daemon = serve(*SLOWLY)
    job = daemon.submit(slow.key, slow)
    with closing(sqlite3.connect(daemon.data / "proverd.db")) as database:
        [(sealed_key,)] = database.execute("SELECT sealed_key FROM uploads WHERE sealed_key IS NOT NULL")
    daemon.run("job", "cancel", job)
    eventually(lambda: not any(sealed_key in path.read_bytes() for path in daemon.data.glob("proverd.db*")))
