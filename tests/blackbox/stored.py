"""What a daemon has stored, kept so that every later version can be made to open it.

`python stored.py` adds this version's, on SQLite and on PostgreSQL. The tokens and keys in them guard nothing.
"""

import json
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager

from harness import ROOT, SMALL, SMALL_BLS, Daemon, eventually, run
from services import QUIETLY, Postgres, open_folder, postgres_program, running

STORED = ROOT / "tests/fixtures/stored"
KEEP_EVERYTHING = ["--job-retention", "100years", "--artifact-retention", "100years"]
# G1's generator on BN254, and 2.
DOUBLING = f"{1:064x}{2:064x}{2:064x}"
PLONK = SMALL_BLS.folder / "plonk"


@contextmanager
def storage(backend):
    """A data directory, the environment that names the database, and its server if it has one."""
    with open_folder() as scratch, ExitStack() as stack:
        if backend == "sqlite":
            yield scratch / "data", {}, None
        else:
            postgres = stack.enter_context(running(Postgres, scratch / "postgres", scratch / "log"))
            env = {"PROVERD_DATABASE_URL": postgres.url, "PROVERD_ARTIFACTS": f"file://{scratch}/data/artifacts"}
            yield scratch / "data", env | {"PROVERD_WITNESS_KEY": "5a" * 32}, postgres


def select(data, postgres, statement):
    """The rows of a query on either database, as psql prints them."""
    if postgres:
        return postgres.sql(statement)
    with closing(sqlite3.connect(data / "proverd.db")) as database:
        return ["|".join(map(str, row)) for row in database.execute(statement)]


def assert_usage_is_counted(data, postgres):
    """Checks the counts that quotas rest on against the tables themselves, in one snapshot."""
    differences = """
        SELECT tenant, SUM(queued), SUM(running), SUM(bytes) FROM (
            SELECT tenant, -queued_jobs AS queued, -running_jobs AS running, -stored_bytes AS bytes FROM tenant_usage
            UNION ALL SELECT tenant, 1, 0, 0 FROM jobs WHERE state = 'queued'
            UNION ALL SELECT tenant, 0, 1, 0 FROM jobs WHERE state = 'running'
            UNION ALL SELECT tenant, 0, 0, length(result) FROM jobs WHERE state = 'succeeded'
            UNION ALL SELECT tenant, 0, 0, size FROM uploads
        ) AS amounts GROUP BY tenant"""
    assert {row.split("|", 1)[1] for row in select(data, postgres, differences)} == {"0|0|0"}


def listings(daemon, env):
    """All that the command line shows of the store."""
    shown = {kind: daemon.run(kind, "list", "--json", env=env) for kind in ("circuit", "job")}
    shown |= {kind: run(kind, "list", "--json", "--data-dir", daemon.data, env=env) for kind in ("token", "tenant")}
    listed = {kind: json.loads(done.stdout) for kind, done in shown.items()}
    for circuit in listed["circuit"]:
        circuit.pop("resident", None)
    return listed


def fill(daemon, env):
    """Leaves something in every table, and gives the names by which to find it."""

    def administer(*words):
        return run(*words, "--data-dir", daemon.data, env=env).stdout.strip()

    administer("tenant", "set", "rollup", "--share", "3", "--max-queued-jobs", "7", "--max-stored", "1GiB")
    revoked = administer("token", "issue", "--tenant", "default", "--role", "admin")
    administer("token", "revoke", listings(daemon, env)["token"][0]["id"])
    token = administer("token", "issue", "--tenant", "default", "--role", "admin")

    daemon.run("circuit", "add", "groth16", SMALL.key, "--r1cs", SMALL.r1cs)
    daemon.run("circuit", "add", "plonk", PLONK / "verification_key.json")
    (terms := daemon.data.with_name("terms")).write_text(DOUBLING)
    jobs = {
        "proved": daemon.submit("groth16", SMALL, "--request-id", "once", "--device", "cpu"),
        "summed": daemon.run("msm", "--curve", "bn254", "--group", "g1", terms, "--detach").stdout.strip(),
        # The simulator is too slow to end any of these before it is drained.
        "cancelled": daemon.submit("groth16", SMALL, "--device", "rtl"),
        "failed": daemon.submit("groth16", SMALL, "--device", "rtl", "--deadline", "1s"),
        "queued": daemon.submit("groth16", SMALL, "--device", "rtl"),
    }
    daemon.run("devices", "--drain", "rtl-0")
    daemon.run("job", "cancel", jobs["cancelled"])
    eventually(lambda: [job for job in jobs if daemon.job(jobs[job])["state"] in ("queued", "running")] == ["queued"])
    return {"token": token, "revoked": revoked, "jobs": jobs, "listings": listings(daemon, env)}


def keep(backend, folder):
    with storage(backend) as (data, env, postgres):
        daemon = Daemon(data.parent, "--device", "rtl", "--concurrent-proofs", "1", *KEEP_EVERYTHING, env=env)
        try:
            daemon.wait_until_serving()
            contents = fill(daemon, env)
        finally:
            daemon.process.terminate()
            daemon.process.wait()
        shutil.copytree(data, folder / "data", ignore=shutil.ignore_patterns("*.lock"))
        (folder / "contents.json").write_text(json.dumps(contents, indent=1) + "\n")
        if postgres:
            dump = subprocess.run([postgres_program("pg_dump"), "--inserts", "--no-owner", postgres.url], **QUIETLY)
            # Which settings and psql commands there are depends on PostgreSQL's version.
            lines = [line for line in dump.stdout.splitlines() if line and not line.startswith(("--", "SET ", "\\"))]
            (folder / "database.sql").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    version = run("--version").stdout.split()[-1]
    for backend in ("sqlite", "postgres"):
        keep(backend, STORED / version / backend)
