"""Mixed jobs on three replicas, through one fault after another in a seeded order.

The usual run has each fault that is quick to make, once. The long run adds sick storage, and takes 10,000 jobs through
them all. FAULT_ROUNDS is how often each fault comes in it, and FAULT_SEED picks the order and the victims.
"""

import errno
import json
import math
import os
import random
import shutil
import signal
import subprocess
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property

import grpc
import pytest
from bucket import FaultyBucket
from circuits import BN254_ORDER, Circuit, write_squarings
from cluster import Cluster
from harness import ROOT, SLOWLY, SMALL, SMALL_BLS, children, eventually, run
from proverd.v1 import jobs_pb2 as jobs
from proverd.v1 import jobs_pb2_grpc
from test_pairings import EIP, encode, pairs, word

pytestmark = pytest.mark.slow

if not shutil.which("minio"):
    pytest.skip("minio is not installed", allow_module_level=True)

ROUNDS, SEED = int(os.environ.get("FAULT_ROUNDS", 3)), int(os.environ.get("FAULT_SEED", 1))
LEASE_SECONDS = 2
# Longer than a lease, and than a replica waits for the database before it stops being ready.
SICK_SECONDS = 8
# More jobs are submitted only once no more than this many are unfinished.
MAX_BACKLOG = 300
TRANSIENT = {"UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED"}

# Records every write to a job's result, whatever the daemon believes that it did.
AUDIT = """
CREATE TABLE endings (id TEXT);
CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO endings VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER note_ending AFTER UPDATE ON jobs FOR EACH ROW
    WHEN (NEW.ended_at IS NOT NULL OR OLD.ended_at IS NOT NULL) EXECUTE FUNCTION note_ending();
"""


def kill(cluster, victim, keep_busy):
    for index in (victim, (victim + 1) % 3):
        keep_busy(lambda index=index: cluster.replicas[index].metric("proverd_jobs_running") > 0)
        cluster.restart(index)


def freeze(cluster, victim, keep_busy):
    """It thaws once a job that it held has been finished by another replica."""
    replica = cluster.replicas[victim]
    while True:
        keep_busy(lambda: replica.metric("proverd_jobs_running") > 0)
        replica.process.send_signal(signal.SIGSTOP)
        running = "', '".join(cluster.postgres.sql("SELECT id FROM jobs WHERE state = 'running'"))
        states = f"SELECT state, attempt > 1 FROM jobs WHERE id IN ('{running}')"
        eventually(lambda states=states: not any(row[:3] in ("run", "que") for row in cluster.postgres.sql(states)))
        replica.process.send_signal(signal.SIGCONT)
        if any(row.endswith("|t") for row in cluster.postgres.sql(states)):
            return


def outage(server):
    def fault(cluster, victim, keep_busy):
        keep_busy(lambda: cluster.replicas[victim].metric("proverd_jobs_running") > 0)
        getattr(cluster, server).crash()
        time.sleep(1.5 * LEASE_SECONDS)
        getattr(cluster, server).start()

    return fault


def full_disk(cluster, victim, keep_busy):
    if not cluster.has_own_disk:
        return warnings.warn("no small disk could be mounted, so none was filled", stacklevel=1)
    keep_busy(lambda: cluster.replicas[victim].metric("proverd_jobs_running") > 0)
    before = cluster.postgres.log.read_text().count("No space left")
    with pytest.raises(OSError) as full, (cluster.disk / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(1 << 16)):
            pass
    assert full.value.errno == errno.ENOSPC
    # The database soon needs room that it has not set aside.
    more = "CREATE TABLE spill AS SELECT generate_series(1, 1000000)"
    cluster.postgres.sql(more, check=False)
    time.sleep(LEASE_SECONDS)
    assert cluster.postgres.log.read_text().count("No space left") > before
    (cluster.disk / "ballast").unlink()
    eventually(lambda: cluster.postgres.process.poll() is not None or cluster.postgres.is_ready())
    if cluster.postgres.process.poll() is not None:
        cluster.postgres.start()


def bad_device(conduct, finding):
    def fault(cluster, victim, keep_busy):
        # A new replica has not timed the device yet, and so is sure to try it.
        cluster.restart(victim)
        replica = cluster.replicas[victim]
        eventually(lambda: replica.events("device ready"))
        before = sum(finding in event["fault"] for event in cluster.events("device quarantined"))
        cluster.device.conduct = conduct
        keep_busy(lambda: sum(finding in event["fault"] for event in cluster.events("device quarantined")) > before)
        cluster.device.conduct = "honest"

    return fault


def frozen_database(cluster, victim, keep_busy):
    keep_busy(lambda: cluster.replicas[victim].metric("proverd_jobs_running") > 0)
    postmaster = cluster.postgres.process.pid
    os.kill(postmaster, signal.SIGSTOP)
    # It starts no more children now, and leaves those that end as zombies, so each of these ids stays its own.
    backends = children(postmaster)
    try:
        for pid in backends:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(SICK_SECONDS)
    finally:
        for pid in [*backends, postmaster]:
            os.kill(pid, signal.SIGCONT)


def read_only_database(cluster, victim, keep_busy):
    """As after a failover to a standby: connections break, and those that are made for a while can never write."""
    keep_busy(lambda: cluster.replicas[victim].metric("proverd_jobs_running") > 0)
    cluster.postgres.sql("ALTER ROLE proverd SET default_transaction_read_only = on")
    others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
    cluster.postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    time.sleep(SICK_SECONDS)
    cluster.postgres.sql("BEGIN READ WRITE; ALTER ROLE proverd RESET default_transaction_read_only; COMMIT")


def hung_bucket(cluster, victim, keep_busy):
    keep_busy(lambda: cluster.replicas[victim].metric("proverd_jobs_running") > 0)
    cluster.minio.process.send_signal(signal.SIGSTOP)
    time.sleep(SICK_SECONDS)
    cluster.minio.process.send_signal(signal.SIGCONT)


def throttled_bucket(cluster, victim, keep_busy):
    """It takes witnesses and lists them, but gives none back."""
    before = cluster.bucket.failed
    cluster.bucket.fault = lambda method, path: 503 if method == "GET" and "list-type" not in path else None
    keep_busy(lambda: cluster.bucket.failed > before)
    time.sleep(SICK_SECONDS)
    cluster.bucket.fault = lambda method, path: None


def damaged_key(cluster, victim, keep_busy):
    """The bucket loses a key, and a replica's copy of it rots. Sending the key again mends both."""
    keep_busy(lambda: cluster.replicas[victim].metric("proverd_jobs_running") > 0)
    [upload] = cluster.postgres.sql("SELECT key_upload FROM circuits WHERE name = 'wide'")
    key = Circuit(cluster.logs).key
    cluster.replicas[victim].kill()
    [stored] = cluster.minio.bucket.glob(f"*/{upload}")
    shutil.rmtree(stored)
    (cluster.replicas[victim].data / "cache" / upload).write_bytes(key.read_bytes()[::-1])
    cluster.restart(victim)
    assert "damaged" in cluster.replicas[victim].run("circuit", "export", "wide", status=3).stderr
    time.sleep(LEASE_SECONDS)
    eventually(lambda: cluster.replicas[victim].start("circuit", "add", "wide", key, "--replace").wait() == 0)


class ThrottledCluster(Cluster):
    """Its replicas reach MinIO through a proxy that can fail their requests."""

    @cached_property
    def bucket(self):
        return self.enter_context(closing(FaultyBucket(self.minio)))

    def launch(self, index):
        self.env["AWS_ENDPOINT"] = self.bucket.client["AWS_ENDPOINT"]
        return super().launch(index)


FAULTS = [kill, freeze, outage("postgres"), outage("minio"), full_disk]
FAULTS += [bad_device("hangs", "hung"), bad_device("lies", "wrong result")]
SICK_STORAGE = [frozen_database, read_only_database, hung_bucket, throttled_bucket, damaged_key]


def kinds_of_work(circuits):
    """Each is a request, and a check of the job that it ends as."""

    def prove(name, witness):
        return {"prove": {"circuit": {"name": name}, "witness": {"wtns": witness}}}

    spoiled = bytearray(SMALL.witness.read_bytes())
    spoiled[-32] ^= 1
    minus_one, terms = word(BN254_ORDER - 1), encode("bn254", "g1", 3) + word(5)
    ntt = {"curve": "CURVE_BN254", "values": {"data": word(9) + word(4)}, "root_of_unity": minus_one}
    fifteen = encode("bn254", "g1", 15)
    return [
        *((prove(name, made.witness.read_bytes()), lambda job: job.HasField("prove")) for name, made in circuits),
        (prove("small", bytes(spoiled)), lambda job: job.problem.reason == "WITNESS_UNSATISFIED"),
        ({"pairing": EIP | {"pairs": {"data": pairs("bn254", (6, 5), (-2, 15))}}}, lambda job: job.pairing.is_one),
        ({"msm": EIP | {"group": "GROUP_G1", "terms": {"data": terms}}}, lambda job: job.msm.point == fifteen),
        ({"ntt": ntt}, lambda job: job.ntt.values.data == word(13) + word(5)),
    ]


def on_any_replica(cluster, first, method, request):
    for turn in range(first, first + 2000):
        try:
            return getattr(jobs_pb2_grpc.JobsStub(cluster.replicas[turn % 3].channel), method)(request, timeout=5)
        except grpc.RpcError as error:
            assert error.code().name in TRANSIENT, error
            time.sleep(0.1)
    pytest.fail("no replica ever answered")


def test_no_acknowledged_job_is_lost_and_none_ends_twice_or_wrongly(tmp_path):
    run_jobs_through(FAULTS, 32 * len(FAULTS), Cluster(), tmp_path)


@pytest.mark.long
def test_ten_thousand_jobs_outlast_every_fault_and_sick_storage(tmp_path):
    run_jobs_through((FAULTS + SICK_STORAGE) * ROUNDS, 10_000, ThrottledCluster(), tmp_path)


def run_jobs_through(faults, job_count, cluster, tmp_path):
    rng, wide = random.Random(SEED), Circuit(tmp_path)
    write_squarings(wide, 3000)
    run("setup", wide.r1cs, wide.key)
    circuits = {"wide": wide, "small": SMALL, "bls": SMALL_BLS}
    work, submitted = kinds_of_work(circuits.items()), []
    with cluster, ThreadPoolExecutor(6) as clients:
        cluster.open(tmp_path, *SLOWLY, "--job-lease", f"{LEASE_SECONDS}s")
        cluster.postgres.sql(AUDIT)
        for name, circuit in circuits.items():
            cluster.replicas[0].run("circuit", "add", name, circuit.key)
        keys = {name: json.loads(cluster.replicas[1].run("circuit", "export", name).stdout) for name in circuits}

        def submit(request, check):
            request = jobs.SubmitJobRequest(request_id=str(len(submitted)), **request)
            submitted.append((clients.submit(on_any_replica, cluster, len(submitted), "SubmitJob", request), check))

        def keep_busy(until):
            def holds_or_gets_more_work():
                if not (holds := until()) and cluster.postgres.sql("SELECT 1 FROM jobs WHERE state = 'queued'") == []:
                    submit(*work[0])
                return holds

            eventually(holds_or_gets_more_work)

        def wait_for_backlog(size):
            """Only a backlog that stops shrinking is a failure, so this holds on a slow machine too."""

            def backlog():
                return len(submitted) - int(cluster.postgres.sql("SELECT count(DISTINCT id) FROM endings")[0])

            while (left := backlog()) > size:
                eventually(lambda left=left: time.sleep(0.2) or backlog() < left)

        for fault in rng.sample(faults, len(faults)):
            for _ in range(math.ceil(job_count / len(faults))):
                submit(*rng.choice(work))
            fault(cluster, rng.randrange(3), keep_busy)
            if len(submitted) > MAX_BACKLOG:
                wait_for_backlog(MAX_BACKLOG)
        ids = [acknowledged.result().id for acknowledged, _ in submitted]
        wait_for_backlog(0)
        eventually(lambda: cluster.postgres.sql("SELECT id FROM jobs WHERE ended_at IS NULL LIMIT 1") == [])

        assert sorted(cluster.postgres.sql("SELECT id FROM endings")) == sorted(set(ids)) == sorted(ids)
        ended = [on_any_replica(cluster, turn, "GetJob", jobs.GetJobRequest(job_id=id)) for turn, id in enumerate(ids)]
        assert [job for job, (_, check) in zip(ended, submitted, strict=True) if not check(job)] == []
        assert not any("panicked" in replica.log.read_text() for replica in cluster.everyone)

    proofs = [(job.circuit_name, job.prove.proof.snarkjs) for job in ended if job.HasField("prove")]
    assert all(json.loads(made.public_json) == json.loads(circuits[name].public.read_text()) for name, made in proofs)
    lines = [
        json.dumps({"key": keys[name], "proof": json.loads(made.proof_json), "public": json.loads(made.public_json)})
        for name, made in proofs
    ]
    verdicts = subprocess.check_output([ROOT / "target/debug/examples/judge"], input="\n".join(lines), text=True)
    assert verdicts.split() == ["true"] * len(proofs)
    print(f"{len(ids)} jobs, {len(proofs)} proofs, {sum(job.attempts > 1 for job in ended)} attempted again")
