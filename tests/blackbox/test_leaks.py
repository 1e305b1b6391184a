"""With no options, no token or key crosses a network in the clear, and no secret reaches a core dump."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, SMALL, children, environment, eventually, run
from services import free_port
from workers import TOKEN

# An address for documentation, which no machine can bind. So nothing listens beyond loopback, even if a check fails.
UNBINDABLE = ["--listen", "192.0.2.1:1"]
TO_THE_FUTURE = ["quicknet", SMALL.public, "/dev/null", "--round", 10**12]


def seemingly_remote(daemon):
    """The daemon's own address on loopback, in a spelling that only the resolver knows for that."""
    return daemon.address.replace("127.0.0.1", "127.1")


def test_a_daemon_or_a_worker_takes_tokens_beyond_loopback_only_over_tls(tmp_path):
    serve = ["serve", "--auth", "tokens", "--http", "127.0.0.1:0", "--data-dir", tmp_path]
    for words in (serve, ["worker"]):
        assert "--allow-plaintext" in run(*words, *UNBINDABLE, env=TOKEN, status=2).stderr
        assert "cannot be used" in run(*words, *UNBINDABLE, "--allow-plaintext", env=TOKEN, status=2).stderr
    (config := tmp_path / "config").write_text("allow-plaintext = true")
    assert "cannot be used" in run(*serve, *UNBINDABLE, "--config", config, status=2).stderr
    worker = ["--listen", "127.0.0.1:0", "--device", f"remote:http://127.1:{free_port()}"]
    assert "workers' token" in run(*serve, *worker, env=TOKEN, status=2).stderr


def test_the_command_line_sends_no_secret_in_the_clear(daemon):
    server = ["--server", seemingly_remote(daemon)]
    run(*server, "circuit", "list")
    for words, env in [(["circuit", "list"], {"PROVERD_TOKEN": "secret"}), (["ibe", "encrypt", *TO_THE_FUTURE], {})]:
        assert "in the clear" in run(*server, *words, env=env, status=2).stderr
        run(*server, *words, "--allow-plaintext", env=env)
        run(*server, *words, env=env | {"PROVERD_ALLOW_PLAINTEXT": "1"})


def test_a_file_key_goes_only_to_a_daemon_that_the_command_names(daemon):
    calls = 'proverd_rpcs_total{code="Ok",method="proverd.v1.Pairings/EncryptToIdentity"}'
    run("ibe", "encrypt", *TO_THE_FUTURE, env={"PROVERD_SERVER": daemon.address})
    daemon.run("ibe", "encrypt", *TO_THE_FUTURE)
    assert eventually(lambda: daemon.metric(calls)) == 1


def is_dumpable(pid):
    """The kernel gives the /proc files of a process that is not to root's group."""
    return Path(f"/proc/{pid}/status").stat().st_gid != 0


@pytest.mark.slow
def test_no_process_that_holds_secrets_can_be_dumped(tmp_path):
    run("rtl", "build")
    run("tensor", "install")
    in_another_group = ["setpriv", "--regid=65534", "--clear-groups"] if os.getegid() == 0 else []
    address = f"127.0.0.1:{free_port()}"
    flags = ["--listen", address, "--http", "127.0.0.1:0", "--data-dir", tmp_path, "--device", "rtl,tensor"]
    daemon = subprocess.Popen([*in_another_group, BINARY, "serve", *flags], env=environment(None))
    ordinary = subprocess.Popen([*in_another_group, "cat"], stdin=subprocess.PIPE)
    try:
        eventually(lambda: len(children(daemon.pid)) == 2)
        everyone = [daemon.pid, *children(daemon.pid)]
        # A child is not dumpable until it has run its own program either, so that must have happened.
        eventually(lambda: not any(b"\0serve\0" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in everyone[1:]))
        eventually(lambda: not any(map(is_dumpable, everyone)))
        assert is_dumpable(ordinary.pid)
    finally:
        for process in (daemon, ordinary):
            process.kill()
            process.wait()
