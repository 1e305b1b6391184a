"""A circuit's keys after they have been replaced, and the log's record of who did that."""

import hashlib
import json

import pytest
from harness import SMALL, eventually, run
from stored import storage
from test_http import CLAIM
from test_security import issue
from web import Web

FIRST = hashlib.sha256(SMALL.key.read_bytes()).hexdigest()
OLD_PROOF = [SMALL.public, SMALL.proof]


@pytest.fixture(scope="module")
def later_keys(tmp_path_factory):
    """Two more keys of SMALL's circuit, by their digests."""
    paths = [tmp_path_factory.mktemp("key") / "later.zkey" for _ in range(2)]
    for path in paths:
        run("setup", SMALL.r1cs, path)
    return {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in paths}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def start(request, serve):
    with storage(request.param) as (data, env, _):
        yield lambda *flags: serve(*flags, data=data, env=env)


def earlier(daemon):
    shown = json.loads(daemon.run("circuit", "show", "c", "--json").stdout)
    return [key["key_sha256"] for key in shown.get("earlier_keys", [])]


def test_old_proofs_verify_under_their_digest_until_it_is_pruned(start, later_keys, outputs):
    daemon = start()
    second, third = later_keys
    daemon.run("circuit", "add", "c", SMALL.key, "--r1cs", SMALL.r1cs)
    for key in [later_keys[second], later_keys[third], later_keys[third]]:
        daemon.run("circuit", "add", "c", key, "--replace")
    daemon.kill()

    daemon = start()
    assert earlier(daemon) == [second, FIRST]
    assert f"{FIRST}, from 20" in daemon.run("circuit", "show", "c").stdout
    for circuit, status in [("c", 1), (f"c@{third}", 1), (f"c@{second}", 1), (f"c@{FIRST.upper()}", 0)]:
        daemon.run("verify", circuit, *OLD_PROOF, status=status)
    assert Web(daemon).verify(f"c@{FIRST}", CLAIM).body == {"verdict": "valid", "key_sha256": FIRST}
    assert not json.loads(daemon.run("circuit", "show", f"c@{FIRST}", "--json").stdout)["can_prove"]
    exported = json.loads(daemon.run("circuit", "export", f"c@{FIRST}").stdout)
    assert exported["vk_delta_2"] == json.loads(SMALL.verifying_key.read_text())["vk_delta_2"]
    for words, cause in [
        (["prove", f"c@{FIRST}", SMALL.witness, *outputs], "only verifies"),
        (["verify", f"c@{FIRST[:12]}", *OLD_PROOF], "64"),
        (["verify", f"other@{FIRST}", *OLD_PROOF], "no circuit named other"),
        (["circuit", "prune", f"c@{third}"], "present key"),
        (["circuit", "prune", f"c@{'0' * 64}"], "lists its keys"),
    ]:
        assert cause in daemon.run(*words, status=2).stderr

    daemon.run("circuit", "prune", f"c@{FIRST}")
    daemon.run("verify", f"c@{FIRST}", *OLD_PROOF, status=2)
    daemon.run("circuit", "add", "c", later_keys[second], "--replace")
    assert earlier(daemon) == [third]
    daemon.run("circuit", "remove", "c")
    daemon.run("circuit", "add", "c", SMALL.key)
    assert earlier(daemon) == []


@pytest.mark.slow
def test_an_earlier_key_outlasts_the_retention_of_files(serve, later_keys):
    daemon = serve("--artifact-retention", "10s")
    daemon.run("circuit", "add", "c", SMALL.key, "--r1cs", SMALL.r1cs)
    daemon.run("circuit", "add", "c", next(iter(later_keys.values())), "--replace", "--drop-r1cs")
    assert len(daemon.stored_files()) == 3
    eventually(lambda: len(daemon.stored_files()) < 3)
    daemon.run("verify", f"c@{FIRST}", *OLD_PROOF)
    assert len(daemon.stored_files()) == 2


def test_the_log_names_the_token_behind_each_change(serve, later_keys):
    daemon = serve("--auth", "tokens")
    second, _ = later_keys
    adder, other = issue(daemon, "payments", "admin"), issue(daemon, "payments", "admin")
    for token, words, change, key in [
        (adder, ["add", "c", SMALL.key], "added", FIRST),
        (other, ["add", "c", later_keys[second], "--replace"], "replaced", second),
        (adder, ["prune", f"c@{FIRST}"], "pruned", FIRST),
        (other, ["remove", "c"], "removed", None),
    ]:
        daemon.run("circuit", *words, env={"PROVERD_TOKEN": token})
        [line] = daemon.events(f"circuit {change}")
        assert (line["tenant"], line["circuit"], line.get("key")) == ("payments", "c", key)
        assert line["by"] == f"token {token.split('_')[1]}" and line["peer"].startswith("127.0.0.1:")
        assert token.split("_")[2] not in daemon.log.read_text()
