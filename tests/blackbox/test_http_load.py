"""Greedy callers, slow clients and sick storage, met over HTTP. The other files of tests meet them over gRPC."""

import collections
import json
import select
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from bucket import FaultyBucket
from cluster import KEY
from harness import SLOWLY, SMALL, SMALL_BLS, eventually, run
from services import Minio, Postgres, open_folder, running
from test_database import Database, Link
from test_fairness import hung_reads
from test_http import CLAIM, INPUTS, WITNESS
from test_security import issue
from test_slow_clients import MIB, calls_ended, memory_mib
from web import BINARY_BODY, Web, answer_on

pytestmark = pytest.mark.slow

PADDED_CLAIM = json.dumps(CLAIM).encode() + b" " * (2 * MIB)


def tenant(daemon, name, *files):
    """A caller of a new tenant, which has SMALL as its circuit `c`."""
    token = issue(daemon, name, "admin")
    daemon.run("circuit", "add", "c", SMALL.key, *files, env={"PROVERD_TOKEN": token})
    return Web(daemon, token)


def do_small_things(web):
    assert web.verify("c", CLAIM).body["verdict"] == "valid"
    assert web.prove("c", WITNESS, BINARY_BODY).status == 200


def is_answered(connection):
    return bool(select.select([connection.sock], [], [], 0)[0])


def statuses(call, count):
    with ThreadPoolExecutor(count) as threads:
        return collections.Counter(answer.status for answer in threads.map(lambda _: call(), range(count)))


def test_a_call_does_not_wait_behind_a_queue_of_jobs(serve, slow):
    daemon = serve(*SLOWLY)
    daemon.run("circuit", "add", "c", SMALL.key)
    daemon.run("circuit", "add", "large", slow.key)
    web = Web(daemon)
    jobs = [web.submit("large", slow.witness.read_bytes(), BINARY_BODY).body["id"] for _ in range(12)]
    do_small_things(web)
    assert web.job(jobs[-1], wait="0s").body["state"] == "queued"


def test_a_flood_of_proofs_and_of_waits_holds_up_no_other_tenant(serve, factors):
    daemon = serve("--auth", "tokens", "--memory-budget", "16GiB", *SLOWLY)
    greedy, modest = tenant(daemon, "greedy", "--wasm", factors.wasm), tenant(daemon, "modest")
    run("tenant", "set", "greedy", "--max-running-jobs", "0", "--data-dir", daemon.data)
    # An unknown token makes the daemon read its tenants again.
    Web(daemon, "unknown").job("none")
    job = greedy.submit("c", INPUTS).body["id"]

    with ExitStack() as stack:
        waits = [stack.enter_context(closing(greedy.start("GET", f"/v1/jobs/{job}?wait=10m"))) for _ in range(300)]
        proofs = [
            stack.enter_context(closing(greedy.start("POST", "/v1/circuits/c:prove", INPUTS))) for _ in range(400)
        ]
        do_small_things(modest)
        assert modest.job(modest.submit("c", WITNESS, BINARY_BODY).body["id"]).body["state"] == "succeeded"
        assert not any(map(is_answered, waits)) and not all(map(is_answered, proofs))


def test_quotas_bind_exactly(serve, tmp_path, medium):
    quotas = ["--max-running-jobs", "0", "--data-dir", tmp_path / "data"]
    run("tenant", "set", "counted", "--max-queued-jobs", "10", *quotas)
    witness = medium.witness.read_bytes()
    room = SMALL.key.stat().st_size + medium.key.stat().st_size + 3 * len(witness)
    run("tenant", "set", "weighed", "--max-stored", str(room), *quotas)
    daemon = serve("--auth", "tokens", "--memory-budget", "8GiB")

    counted, weighed = tenant(daemon, "counted"), tenant(daemon, "weighed")
    assert statuses(lambda: counted.submit("c", WITNESS, BINARY_BODY), 50) == {200: 10, 429: 40}
    token = weighed.headers["Authorization"].split()[1]
    daemon.run("circuit", "add", "medium", medium.key, env={"PROVERD_TOKEN": token})
    assert statuses(lambda: weighed.submit("medium", witness, BINARY_BODY), 10) == {200: 3, 400: 7}


@pytest.mark.parametrize(
    ("path", "method"), [("c:verify", "Verifier/Verify"), ("c:prove", "Prover/Prove"), ("c/jobs", "Jobs/SubmitJob")]
)
def test_bodies_that_stall_stay_within_the_budget_and_give_way(serve, factors, path, method):
    daemon = serve("--memory-budget", "256MiB")
    daemon.run("circuit", "add", "c", SMALL.key, "--wasm", factors.wasm)
    web = Web(daemon)
    one_byte_more = {"Content-Length": str(len(PADDED_CLAIM) + 1)}
    whole = PADDED_CLAIM if path == "c:verify" else json.dumps(INPUTS).encode() + b" " * (2 * MIB)

    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(closing(web.start("POST", f"/v1/circuits/{path}", PADDED_CLAIM, one_byte_more)))
        assert calls_ended(daemon, method, "ResourceExhausted") > 150
        eventually(lambda: web.call("POST", f"/v1/circuits/{path}", whole).status == 200)
        assert memory_mib(daemon, "VmHWM") < 256


def test_connections_that_stop_within_a_head_shut_out_nobody(serve):
    daemon = serve("--memory-budget", "256MiB")
    daemon.run("circuit", "add", "c", SMALL.key)
    web = Web(daemon)
    with ExitStack() as stack:
        for _ in range(900):
            connection = stack.enter_context(closing(web.connect()))
            connection.connect()
            connection.sock.sendall(b"POST /v1/circuits/c:verify HTTP/1.1\r\nPadding: " + b"x" * 30_000)
        do_small_things(web)
        assert memory_mib(daemon, "VmHWM") < 256


def test_a_damaged_key_gives_no_verdict(serve):
    first = serve()
    first.run("circuit", "add", "c", SMALL.key)
    first.kill()
    [stored] = first.stored_files()
    stored.write_bytes(stored.read_bytes()[:-1] + b"\xff")
    web = Web(serve())
    assert web.verify("c", CLAIM).failure == web.prove("c", WITNESS, BINARY_BODY).failure == (503, "STORAGE_FAULT")


@pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")
def test_calls_that_wait_for_the_bucket_hold_up_no_other(serve, tmp_path):
    with running(Minio, tmp_path / "minio", tmp_path / "minio.log") as minio, closing(FaultyBucket(minio)) as bucket:
        first = serve(env=bucket.client)
        first.run("circuit", "add", "c", SMALL.key)
        first.run("circuit", "add", "unloaded", SMALL_BLS.key)
        first.kill()
        shutil.rmtree(first.data / "cache")
        web = Web(serve("--threads", "2", env=bucket.client))
        do_small_things(web)

        with hung_reads(bucket) as reads:
            witness = SMALL_BLS.witness.read_bytes()
            paths = ["/v1/circuits/unloaded:prove", "/v1/circuits/unloaded/jobs"] * 4
            stuck = [web.start("POST", path, witness, BINARY_BODY) for path in paths]
            eventually(lambda: reads)
            do_small_things(web)
            assert not any(map(is_answered, stuck))
        assert {answer_on(connection).status for connection in stuck} == {200}


def test_a_frozen_or_read_only_database_is_a_fault_to_retry(serve, tmp_path):
    with ExitStack() as stack:
        scratch = stack.enter_context(open_folder())
        database = Database(stack.enter_context(running(Postgres, scratch / "postgres", scratch / "log")))
        link = stack.enter_context(closing(Link(database.postgres.port)))
        daemon = serve("--database-url", database.url_at(link.port), "--artifacts", f"file://{tmp_path}/files", env=KEY)
        daemon.run("circuit", "add", "c", SMALL.key)
        web = Web(daemon)

        link.flowing.clear()
        assert web.submit("c", WITNESS, BINARY_BODY).failure == (503, "STORAGE_FAULT")
        link.flowing.set()
        eventually(lambda: web.submit("c", WITNESS, BINARY_BODY).status == 200)

        database.postgres.sql(f"ALTER DATABASE {database.name} SET default_transaction_read_only = on")
        for pid in database.sessions("true"):
            database.postgres.sql(f"SELECT pg_terminate_backend({pid})")
        eventually(lambda: daemon.get("/readyz") == (503, "database read-only\n"))
        assert web.submit("c", WITNESS, BINARY_BODY).failure == (503, "STORAGE_FAULT")
        do_small_things(web)
