"""Three replicas on PostgreSQL and MinIO, with a worker that can be made to misbehave."""

import itertools
import subprocess
from contextlib import ExitStack, closing

from harness import Daemon, eventually
from services import Minio, Postgres, free_port, open_folder, running
from workers import TOKEN, Unreliable, Worker

KEY = {"PROVERD_WITNESS_KEY": "5a" * 32}


class Cluster(ExitStack):
    def open(self, logs, *flags):
        scratch = self.enter_context(open_folder())
        # The database and the replicas' caches share a small disk of their own, where one may be mounted.
        self.disk = scratch / "disk"
        self.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=400m,mode=755", "tmpfs", self.disk]
        self.has_own_disk = subprocess.run(mount, capture_output=True).returncode == 0
        if self.has_own_disk:
            self.callback(subprocess.run, ["umount", "--lazy", self.disk], check=True)
        self.postgres = self.enter_context(running(Postgres, self.disk / "postgres", logs / "postgres.log"))
        self.minio = self.enter_context(running(Minio, scratch / "minio", logs / "minio.log"))
        self.device = self.enter_context(closing(Unreliable(self.enter_context(closing(Worker(logs))))))

        self.logs, self.everyone, self.addresses = logs, [], [f"127.0.0.1:{free_port()}" for _ in range(3)]
        self.flags = ["--database-url", self.postgres.url, "--artifacts", "s3://proverd/a prefix", *flags]
        self.flags += ["--device", f"remote:{self.device.address}?secrets", "--device-timeout", "2s"]
        self.env = KEY | TOKEN | self.minio.client
        # All three meet an empty database at once.
        self.replicas = [self.launch(index) for index in range(3)]
        for replica in self.replicas:
            replica.wait_until_serving()
        return self

    def launch(self, index):
        data = self.disk / f"replica-{index}"
        replica = Daemon(self.logs, *self.flags, env=self.env, listen=self.addresses[index], data=data)
        self.callback(replica.kill)
        self.everyone.append(replica)
        return replica

    def restart(self, index):
        self.replicas[index].kill()
        replica = self.launch(index)
        replica.wait_until_serving()
        self.replicas[index] = replica

    def events(self, message):
        return list(itertools.chain.from_iterable(replica.events(message) for replica in self.everyone))

    def wait_until_busy(self, index):
        eventually(lambda: self.replicas[index].metric("proverd_jobs_running") > 0)
