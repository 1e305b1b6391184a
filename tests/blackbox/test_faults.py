"""Mixed jobs on three replicas, through one fault after another in a seeded order.

FAULT_ROUNDS is how often each fault comes, and FAULT_SEED picks the order and the victims.
"""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from circuits import BN254_ORDER, Circuit, write_squarings
from cluster import Cluster
from harness import ROOT, SLOWLY, SMALL, SMALL_BLS, eventually, run
from proverd.v1 import jobs_pb2 as jobs
from proverd.v1 import jobs_pb2_grpc
from test_pairings import EIP, encode, pairs, word

pytestmark = pytest.mark.slow

if not shutil.which("minio"):
    pytest.skip("minio is not installed", allow_module_level=True)

ROUNDS, SEED = int(os.environ.get("FAULT_ROUNDS", 1)), int(os.environ.get("FAULT_SEED", 1))
JOBS_FOR_EACH_FAULT, LEASE_SECONDS = 32, 2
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


FAULTS = [kill, freeze, outage("postgres"), outage("minio"), full_disk]
FAULTS += [bad_device("hangs", "hung"), bad_device("lies", "wrong result")]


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
    rng, wide = random.Random(SEED), Circuit(tmp_path)
    write_squarings(wide, 3000)
    run("setup", wide.r1cs, wide.key)
    circuits = {"wide": wide, "small": SMALL, "bls": SMALL_BLS}
    work, submitted = kinds_of_work(circuits.items()), []
    with Cluster() as cluster, ThreadPoolExecutor(6) as clients:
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

        for fault in rng.sample(FAULTS * ROUNDS, len(FAULTS) * ROUNDS):
            for _ in range(JOBS_FOR_EACH_FAULT):
                submit(*rng.choice(work))
            fault(cluster, rng.randrange(3), keep_busy)
        ids = [acknowledged.result().id for acknowledged, _ in submitted]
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
