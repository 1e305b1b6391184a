"""PostgreSQL's TLS settings, with libpq as the judge of what each should do."""

import shutil
import subprocess
import time

import grpc
import pytest
from certificates import certificate, signed
from cluster import KEY
from harness import SMALL, environment, eventually, run
from proverd.v1 import jobs_pb2, jobs_pb2_grpc
from services import Postgres, open_folder, postgres_program, running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder():
    with open_folder() as scratch:
        yield scratch


@pytest.fixture(scope="module")
def authorities(folder):
    return {name: certificate(folder, name) for name in ("ours", "theirs")}


def show(postgres, identity):
    """Makes the server offer TLS, and nothing else, with this certificate."""
    data = postgres.command[postgres.command.index("-D") + 1]
    for file, name in zip(identity, ("server.crt", "server.key"), strict=True):
        shutil.copyfile(file, data / name)
        shutil.chown(data / name, data.owner())
        (data / name).chmod(0o600)
    (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 trust\n")
    (data / "postgresql.auto.conf").write_text("ssl = on\n")
    postgres.crash()
    postgres.start()


@pytest.fixture(scope="module")
def postgres(folder):
    with running(Postgres, folder / "postgres", folder / "log") as server:
        yield server


@pytest.fixture(scope="module")
def identity(folder, authorities):
    """It is for 127.0.0.1, and not for localhost."""
    return signed(folder, "server", authorities["ours"])


def both_connect(url, env):
    psql = [postgres_program("psql"), "-X", "-d", url, "-c", "SELECT 1"]
    expected = subprocess.run(psql, env=environment(env), capture_output=True).returncode == 0
    run("tenant", "list", "--database-url", url, env=env, status=0 if expected else 2)
    return expected


def test_a_server_is_trusted_exactly_when_libpq_trusts_it(postgres, authorities, identity, tmp_path):
    show(postgres, identity)
    ours, theirs = (str(authorities[name][0]) for name in ("ours", "theirs"))
    by_name = postgres.url.replace("127.0.0.1", "localhost")
    (tmp_path / ".postgresql").mkdir()
    shutil.copyfile(theirs, tmp_path / ".postgresql/root.crt")
    for url, env, expected in [
        (f"{postgres.url}?sslmode=require", {}, True),
        (f"{by_name}?sslmode=require&sslrootcert={ours}", {}, True),
        (f"{postgres.url}?sslmode=require&sslrootcert={theirs}", {}, False),
        (postgres.url, {"PGSSLMODE": "require", "PGSSLROOTCERT": theirs}, False),
        (f"{postgres.url}?sslmode=require", {"HOME": str(tmp_path)}, False),
        # That the system trusts an authority does not make it the database's.
        (f"{postgres.url}?sslmode=verify-ca&sslrootcert={theirs}", {"SSL_CERT_FILE": ours}, False),
        (f"{postgres.url}?sslmode=verify-ca", {"SSL_CERT_FILE": ours}, False),
        (f"{postgres.url}?sslmode=verify-full&sslrootcert={ours}", {}, True),
        (f"{by_name}?sslmode=verify-full&sslrootcert={ours}", {}, False),
        (postgres.url, {"PGSSLMODE": "requier"}, False),
        (f"{postgres.url}?sslmode=require&channel_binding=require", {}, False),
    ]:
        assert both_connect(url, env) == expected, (url, env)
    run("tenant", "list", "--database-url", f"{postgres.url}?sslrootcert=system", env={"SSL_CERT_FILE": ours})
    run("tenant", "list", "--database-url", f"{postgres.url}?sslrootcert=system", status=3)


def test_a_self_signed_server_may_be_its_own_authority(postgres, folder):
    own = certificate(folder, "own", "-addext", "subjectAltName=IP:127.0.0.1")
    show(postgres, own)
    assert both_connect(f"{postgres.url}?sslmode=verify-full&sslrootcert={own[0]}", {})
    assert not both_connect(
        f"{postgres.url}?sslmode=verify-full&sslrootcert={own[0]}".replace("127.0.0.1", "localhost"), {}
    )


def test_a_daemon_works_over_tls_through_a_restart_and_logs_no_password(
    serve, postgres, authorities, identity, tmp_path, outputs
):
    show(postgres, identity)
    url = f"{postgres.url}?sslmode=verify-full&sslrootcert={authorities['ours'][0]}"
    (passwords := tmp_path / "pgpass").write_text("127.0.0.1:hunter2\n")
    passwords.chmod(0o600)
    env = KEY | {"PROVERD_ARTIFACTS": f"file://{tmp_path}/artifacts", "PGPASSFILE": str(passwords)}
    daemon = serve("--database-url", url, env=env)
    daemon.run("circuit", "add", "c", SMALL.key)
    show(postgres, identity)
    eventually(lambda: daemon.get("/readyz")[0] == 200)
    daemon.run("job", "wait", daemon.submit("c", SMALL), *outputs)

    refusal = run("serve", "--database-url", f"{url}&sslpassword=hunter2", "--data-dir", tmp_path, env=env, status=2)
    assert "sslpassword" in refusal.stderr and "hunter2" not in refusal.stderr + daemon.log.read_text()


@pytest.mark.parametrize("is_relayed", [False, True], ids=["direct", "relayed"])
def test_a_restart_only_delays_calls(serve, postgres, authorities, identity, tmp_path, is_relayed):
    show(postgres, identity)
    trust = f"sslmode=verify-full&sslrootcert={authorities['ours'][0]}" if is_relayed else "sslmode=require"
    env = KEY | {"PROVERD_ARTIFACTS": f"file://{tmp_path}/artifacts"}
    daemon = serve("--database-url", f"{postgres.url}?{trust}", env=env)
    list_jobs = jobs_pb2_grpc.JobsStub(daemon.channel).ListJobs

    def interruptions():
        return len(daemon.events("the database's notifications were interrupted"))

    eventually(lambda: postgres.sql("SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"))
    # Every connection has just been used, so none would be pinged for having been idle.
    for _ in range(20):
        list_jobs(jobs_pb2.ListJobsRequest())
    before = interruptions()
    postgres.crash()
    eventually(lambda: interruptions() > before)

    calls = [list_jobs.future(jobs_pb2.ListJobsRequest()) for _ in range(8)]
    time.sleep(0.3)
    postgres.start()
    assert [call.code() for call in calls] == 8 * [grpc.StatusCode.OK]
    assert len(daemon.events("a connection to the database failed")) < 20
