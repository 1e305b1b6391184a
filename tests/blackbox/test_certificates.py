"""Certificates that are renewed while the daemon runs."""

import os
import shutil
import ssl
import tempfile
from contextlib import closing
from pathlib import Path

from certificates import certificate, signed
from harness import SMALL, eventually
from workers import Worker

RENEWED = "the TLS files were read again"
REFUSED = "the changed TLS files are unusable; the old ones stay in use"


class Secret:
    """A folder as Kubernetes mounts one: its files are links through `..data`, which moves in one step."""

    def __init__(self, folder, identity, authority):
        self.folder = folder
        self.files = [folder / name for name in ("tls.crt", "tls.key", "ca.crt")]
        folder.mkdir()
        self.swap(identity, authority)
        for path in self.files:
            path.symlink_to(f"..data/{path.name}")

    def swap(self, identity, authority):
        version = Path(tempfile.mkdtemp(dir=self.folder))
        for source, path in zip([*identity, authority[0]], self.files, strict=True):
            shutil.copy(source, version / path.name)
        (self.folder / "..next").symlink_to(version.name)
        os.replace(self.folder / "..next", self.folder / "..data")

    def flags(self, *names):
        return [word for pair in zip(names, self.files, strict=False) for word in pair]


def shown_by(daemon):
    host, port = daemon.address.split(":")
    return ssl.get_server_certificate((host, int(port)))


def test_a_renewed_certificate_is_used_and_a_broken_one_is_not(serve, tmp_path):
    authority = certificate(tmp_path, "authority")
    first, second = (signed(tmp_path, name, authority) for name in ("first", "second"))
    secret = Secret(tmp_path / "secret", first, authority)
    daemon = serve(*secret.flags("--tls-cert", "--tls-key"))
    assert shown_by(daemon) == first[0].read_text()

    half_written = tmp_path / "half.pem"
    half_written.write_text(second[0].read_text()[:300])
    for count, broken in enumerate([(second[0], first[1]), (half_written, second[1])], 1):
        secret.swap(broken, authority)
        eventually(lambda count=count: len(daemon.events(REFUSED)) >= count)
        assert shown_by(daemon) == first[0].read_text()

    secret.swap(second, authority)
    eventually(lambda: shown_by(daemon) == second[0].read_text())
    daemon.run("devices", "--server-ca", authority[0])


def test_a_daemon_its_worker_and_its_clients_move_to_a_new_authority(serve, tmp_path, outputs):
    old, new = certificate(tmp_path, "old"), certificate(tmp_path, "new")
    of_old, of_new = signed(tmp_path, "of-old", old), signed(tmp_path, "of-new", new)
    secret = Secret(tmp_path / "secret", of_old, old)
    serving = secret.flags("--tls-cert", "--tls-key", "--tls-client-ca")
    calling = secret.flags("--worker-client-cert", "--worker-client-key", "--worker-ca")
    # This worker knows only the new authority, so the daemon cannot reach it at first.
    worker_flags = ["--tls-cert", of_new[0], "--tls-key", of_new[1], "--tls-client-ca", new[0]]
    with closing(Worker(tmp_path, *worker_flags, env={})) as worker:
        daemon = serve(*serving, *calling, "--device", f"remote:https://{worker.address}?secrets")
        assert not daemon.events("device ready")
        secret.swap(of_new, new)
        eventually(lambda: len(daemon.events(RENEWED)) >= 2 and daemon.events("device ready"))

        def showing(identity):
            return ["--server-ca", new[0], "--client-cert", identity[0], "--client-key", identity[1]]

        daemon.run("prove", SMALL.key, SMALL.witness, *outputs, *showing(of_new))
        daemon.run("devices", *showing(of_old), status=3)
