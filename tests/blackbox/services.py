"""PostgreSQL, MinIO and other servers on loopback, for as long as a test needs them.

`python services.py COMMAND...` runs the command with a server's URL in TEST_POSTGRES.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url, headers=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, headers=headers or {}), timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def answers(url):
    try:
        return fetch(url)[0] == 200
    except OSError:
        return False


def postgres_program(name):
    debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return debians[-1] if debians else name


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


class Server:
    options, sudden_end = {}, signal.SIGKILL

    def start(self):
        with self.log.open("a") as sink:
            self.process = subprocess.Popen(self.command, stdout=sink, stderr=sink, **self.options)
        deadline = time.monotonic() + 120
        while not self.is_ready():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def crash(self):
        self.process.send_signal(self.sudden_end)
        self.process.wait()


class Postgres(Server):
    # It takes its children with it, and writes no checkpoint.
    sudden_end = signal.SIGQUIT

    def __init__(self, folder, log):
        self.port, self.log = free_port(), log
        self.url = f"postgres://proverd@127.0.0.1:{self.port}/postgres"
        self.options, user = {"cwd": "/"}, []
        folder.mkdir()
        if os.geteuid() == 0:
            # Popen could change the user too, but only after a fork that gRPC's threads do not survive.
            user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
            shutil.chown(folder, "postgres")
        settings = ["-A", "trust", "-U", "proverd", "--no-sync", "--wal-segsize=1"]
        subprocess.run([*user, postgres_program("initdb"), "-D", folder, *settings], **self.options, **QUIETLY)
        self.command = [*user, postgres_program("postgres"), "-D", folder, "-h", "127.0.0.1", "-p", str(self.port)]
        self.command += ["-k", "", "-c", "max_connections=300", "-c", "max_wal_size=64MB"]
        self.start()

    def is_ready(self):
        return subprocess.run([postgres_program("pg_isready"), "-q", "-d", self.url]).returncode == 0

    def sql(self, statement, check=True):
        command = [postgres_program("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", self.url, "-c", statement]
        return subprocess.run(command, **QUIETLY | {"check": check}).stdout.splitlines()


class PgBouncer(Server):
    """A pooler in front of `postgres`, with its default settings, and so in session mode."""

    def __init__(self, postgres, folder, log):
        self.port, self.log = free_port(), log
        self.url = f"postgres://proverd@127.0.0.1:{self.port}/postgres"
        (folder / "users.txt").write_text('"proverd" ""\n')
        settings = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]"]
        settings += ["listen_addr = 127.0.0.1", f"listen_port = {self.port}", "unix_socket_dir ="]
        settings += ["auth_type = trust", f"auth_file = {folder / 'users.txt'}"]
        (folder / "pgbouncer.ini").write_text("\n".join(settings) + "\n")
        # It refuses to run as root.
        user = ["--user", "postgres"] if os.geteuid() == 0 else []
        self.command = [pgbouncer_program(), *user, folder / "pgbouncer.ini"]
        self.start()

    is_ready = Postgres.is_ready


class Minio(Server):
    def __init__(self, folder, log):
        self.bucket, self.log, address = folder / "data/proverd", log, f"127.0.0.1:{free_port()}"
        self.bucket.mkdir(parents=True)
        self.command = ["minio", "server", "--address", address, "--certs-dir", folder / "certs", folder / "data"]
        self.command += ["--console-address", f"127.0.0.1:{free_port()}"]
        offline = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        account = {"MINIO_ROOT_USER": "dummy", "MINIO_ROOT_PASSWORD": "dummydummy"}
        self.options = {"env": os.environ | offline | account}
        # With keys given, a client asks no metadata service for them.
        self.client = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummydummy", "AWS_ALLOW_HTTP": "true"}
        self.client |= {"AWS_ENDPOINT": f"http://{address}", "NO_PROXY": "127.0.0.1"}
        self.start()

    def is_ready(self):
        return answers(f"{self.client['AWS_ENDPOINT']}/minio/health/cluster")


QUIETLY = {"check": True, "capture_output": True, "text": True}


@contextmanager
def open_folder():
    """One that the postgres user can reach too."""
    with tempfile.TemporaryDirectory(prefix="proverd-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextmanager
def running(kind, *arguments):
    server = kind(*arguments)
    try:
        yield server
    finally:
        server.crash()


if __name__ == "__main__":
    with open_folder() as scratch, running(Postgres, scratch / "postgres", scratch / "log") as postgres:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"TEST_POSTGRES": postgres.url}).returncode)
