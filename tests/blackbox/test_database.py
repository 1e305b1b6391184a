"""PostgreSQL as something that tenants share, and that fails."""

import json
import re
import socket
import subprocess
import threading
import uuid
from contextlib import closing, contextmanager, suppress

import grpc
import pytest
from cluster import KEY
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import SMALL, Daemon, eventually, failure, run
from proverd.v1 import jobs_pb2, jobs_pb2_grpc, verifier_pb2, verifier_pb2_grpc
from services import PgBouncer, Postgres, open_folder, pgbouncer_program, postgres_program, running

pytestmark = pytest.mark.slow

PROOF = {"snarkjs": {"proof_json": SMALL.proof.read_text(), "public_json": SMALL.public.read_text()}}
JOB = jobs_pb2.SubmitJobRequest(prove={"circuit": {"name": "c"}, "witness": {"wtns": SMALL.witness.read_bytes()}})
HEALTHY = ("serving", (200, "ready\n"), "SERVING", 1, ["serving"])


class Database:
    """A new, empty database on a server."""

    def __init__(self, postgres):
        self.postgres, self.name = postgres, f"test_{uuid.uuid4().hex}"
        postgres.sql(f"CREATE DATABASE {self.name}")
        self.url = self.url_at(postgres.port)

    def url_at(self, port, user="proverd"):
        return f"postgres://{user}@127.0.0.1:{port}/{self.name}"

    sql = Postgres.sql

    def sessions(self, condition):
        return self.postgres.sql(f"SELECT pid FROM pg_stat_activity WHERE datname = '{self.name}' AND {condition}")

    @contextmanager
    def transaction(self, statement):
        """Runs the statement, and holds its locks until the block ends."""
        command = [postgres_program("psql"), "-Xq", "-d", self.url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as session:
            print(f"BEGIN; {statement}; SELECT 'holding';", file=session.stdin, flush=True)
            eventually(lambda: self.sessions("state = 'idle in transaction' AND query LIKE '%holding%'"))
            yield


class Link:
    """Carries connections to a port. While it is frozen it drops nothing and closes nothing."""

    def __init__(self, target, freeze_at=None):
        self.target, self.freeze_at = target, freeze_at
        self.flowing = threading.Event()
        self.flowing.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target))
                for ends in [(client, server), (server, client)]:
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if self.freeze_at and self.freeze_at in data:
                    self.flowing.clear()
                self.flowing.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.flowing.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


@pytest.fixture(scope="module")
def postgres():
    with open_folder() as scratch, running(Postgres, scratch / "postgres", scratch / "log") as server:
        yield server


@pytest.fixture
def database(postgres):
    return Database(postgres)


@pytest.fixture
def shared(tmp_path):
    """The variables of a replica, but for its database."""
    return KEY | {"PROVERD_ARTIFACTS": f"file://{tmp_path}/artifacts"}


def probes(daemon):
    """What the status page, readiness, gRPC health and the metrics say."""
    status = health_pb2_grpc.HealthStub(daemon.channel).Check(health_pb2.HealthCheckRequest()).status
    return (
        json.loads(daemon.get("/status.json")[1])["state"],
        daemon.get("/readyz"),
        health_pb2.HealthCheckResponse.ServingStatus.Name(status),
        daemon.metric("proverd_database_up"),
        re.findall(r'^proverd_health{state="(.*)"} 1$', daemon.get("/metrics")[1], re.MULTILINE),
    )


def unhealthy(cause):
    return (cause, (503, f"{cause}\n"), "NOT_SERVING", 0, [cause])


def ready_but(cause):
    return (cause, (200, f"ready, {cause}\n"), "SERVING", 1, [cause])


def submit(daemon):
    return jobs_pb2_grpc.JobsStub(daemon.channel).SubmitJob(JOB).id


def test_a_tenant_whose_statements_are_stuck_holds_up_nobody_else(serve, database, shared):
    daemon = serve("--database-url", database.url, "--auth", "tokens", env=shared)

    def new_tenant(name):
        issued = run("token", "issue", "--tenant", name, "--role", "admin", "--database-url", database.url)
        env = {"PROVERD_TOKEN": issued.stdout.strip()}
        daemon.run("circuit", "add", "c", SMALL.key, env=env)
        return env, [("authorization", f"Bearer {env['PROVERD_TOKEN']}")]

    jobs = jobs_pb2_grpc.JobsStub(daemon.channel)
    run("tenant", "set", "greedy", "--max-running-jobs", "0", "--database-url", database.url)
    _, greedy = new_tenant("greedy")
    cancel = jobs_pb2.CancelJobRequest(job_id=jobs.SubmitJob(JOB, metadata=greedy).id)
    with database.transaction("SELECT 1 FROM jobs FOR UPDATE"):
        # Hanging up must not win the tenant more connections than waiting does.
        for _ in range(3):
            for call in [jobs.CancelJob.future(cancel, metadata=greedy, timeout=0.2) for _ in range(20)]:
                call.exception()
        stuck = [jobs.CancelJob.future(cancel, metadata=greedy) for _ in range(100)]
        eventually(lambda: len(database.sessions("wait_event_type = 'Lock'")) >= 4)

        env, modest = new_tenant("modest")
        daemon.run("job", "wait", jobs.SubmitJob(JOB, metadata=modest).id, env=env)
        assert len(database.sessions("wait_event_type = 'Lock'")) <= 4
    for call in stuck:
        call.exception()
    assert jobs.CancelJob(cancel, metadata=greedy).state == jobs_pb2.JOB_STATE_CANCELLED


def test_proofs_are_made_and_verified_while_the_table_of_jobs_is_locked(serve, database, shared, outputs):
    daemon = serve("--database-url", database.url, env=shared)
    daemon.run("circuit", "add", "c", SMALL.key)
    jobs = jobs_pb2_grpc.JobsStub(daemon.channel)
    with database.transaction("LOCK TABLE jobs"):
        stuck = [jobs.ListJobs.future(jobs_pb2.ListJobsRequest()) for _ in range(100)]
        eventually(lambda: len(database.sessions("wait_event_type = 'Lock'")) >= 6)
        daemon.run("verify", "c", SMALL.public, SMALL.proof)
        daemon.run("prove", "c", SMALL.witness, *outputs)
        assert not any(call.done() for call in stuck)
        eventually(lambda: probes(daemon) == ready_but("database failing"))


def test_every_probe_tells_of_a_frozen_database_and_a_batch_waits_for_it_once(serve, database, shared):
    with closing(Link(database.postgres.port)) as link:
        daemon = serve("--database-url", database.url_at(link.port), env=shared)
        daemon.run("circuit", "add", "c", SMALL.key)
        link.flowing.clear()
        # A wait for each item would take over an hour.
        requests = [{"circuit": {"name": f"c{number}"}, "proof": PROOF} for number in range(1000)]
        batch = verifier_pb2.BatchVerifyRequest(requests=requests)
        results = verifier_pb2_grpc.VerifierStub(daemon.channel).BatchVerify(batch, timeout=120).results
        assert {result.problem.reason for result in results} == {"STORAGE_FAULT"}
        eventually(lambda: probes(daemon) == unhealthy("database down"))

        link.flowing.set()
        eventually(lambda: probes(daemon) == HEALTHY)
        daemon.run("job", "wait", submit(daemon))


def test_a_replica_leaves_a_read_only_server(serve, database, shared):
    daemon = serve("--database-url", database.url, env=shared)
    daemon.run("circuit", "add", "c", SMALL.key)
    # A session keeps the setting that it began with, as one to an old primary stays there.
    database.postgres.sql(f"ALTER DATABASE {database.name} SET default_transaction_read_only = on")
    for pid in database.sessions("true"):
        database.postgres.sql(f"SELECT pg_terminate_backend({pid})")
    eventually(lambda: probes(daemon) == unhealthy("database read-only"))
    assert failure(lambda: submit(daemon)) == ("UNAVAILABLE", "STORAGE_FAULT")
    daemon.run("verify", "c", SMALL.public, SMALL.proof)

    database.postgres.sql(f"ALTER DATABASE {database.name} RESET default_transaction_read_only")
    eventually(lambda: probes(daemon) == HEALTHY)
    eventually(lambda: jobs_pb2_grpc.JobsStub(daemon.channel).SubmitJob.future(JOB).code() == grpc.StatusCode.OK)


@pytest.mark.parametrize(("error", "cause"), [("disk_full", "database full"), ("io_error", "database failing")])
def test_a_database_whose_disk_refuses_writes_is_not_down(serve, database, shared, error, cause):
    daemon = serve("--database-url", database.url, env=shared)
    daemon.run("circuit", "add", "c", SMALL.key)
    database.sql(f"""
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {error}; END $$;
        CREATE TRIGGER refuse BEFORE INSERT ON jobs EXECUTE FUNCTION refuse();
    """)

    def probes_after_a_submission():
        assert failure(lambda: submit(daemon)) == ("UNAVAILABLE", "STORAGE_FAULT")
        return probes(daemon)

    eventually(lambda: probes_after_a_submission() == ready_but(cause))


@contextmanager
def starting_on_a_frozen_database(folder, database, shared):
    with closing(Link(database.postgres.port, freeze_at=b"pg_advisory_lock")) as link:
        daemon = Daemon(folder, "--database-url", database.url_at(link.port), env=shared)
        try:
            eventually(lambda: not link.flowing.is_set())
            yield daemon
        finally:
            daemon.kill()


def test_a_start_obeys_a_signal(tmp_path, database, shared):
    with starting_on_a_frozen_database(tmp_path, database, shared) as daemon:
        daemon.process.terminate()
        assert daemon.process.wait(120) == 0


@pytest.mark.long
def test_a_start_gives_up_on_a_frozen_database(tmp_path, database, shared):
    with starting_on_a_frozen_database(tmp_path, database, shared) as daemon:
        assert daemon.process.wait(120) == 3
        assert "does not answer" in daemon.log.read_text()


@pytest.mark.skipif(not pgbouncer_program(), reason="pgbouncer is not installed")
def test_a_replica_works_through_pgbouncer(serve, database, shared, tmp_path):
    with open_folder() as scratch, running(PgBouncer, database.postgres, scratch, tmp_path / "pooler.log") as pooler:
        daemon = serve("--database-url", database.url_at(pooler.port), env=shared)
        daemon.run("circuit", "add", "c", SMALL.key)
        daemon.run("job", "wait", submit(daemon))
        eventually(lambda: probes(daemon) == HEALTHY)
        assert daemon.events("the database's notifications were interrupted") == []


def test_only_a_migration_needs_the_right_to_create_tables(serve, database, shared):
    database.sql("CREATE ROLE clerk LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    as_clerk = ["--database-url", database.url_at(database.postgres.port, "clerk")]
    assert "could not be brought up to date" in run("token", "list", *as_clerk, status=2).stderr

    run("token", "issue", "--role", "verify", "--label", "the first", "--database-url", database.url)
    database.sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO clerk")
    assert "the first" in run("token", "list", *as_clerk).stdout

    database.sql("GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO clerk")
    daemon = serve(*as_clerk, env=shared)
    daemon.run("circuit", "add", "c", SMALL.key)
    daemon.run("job", "wait", submit(daemon))

    database.sql("INSERT INTO _sqlx_migrations VALUES (1000, 'later', now(), true, '', 0)")
    assert "a newer proverd" in run("token", "list", *as_clerk, status=2).stderr
