"""A real nginx in front of a daemon, with the settings of docs/proxies.md but for its timeout."""

import os
import re
import shutil
import signal
import socket

from harness import ROOT
from services import Server, free_port

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
TEMPORARY_FOLDERS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


class Nginx(Server):
    # Its one process takes this as the order to stop at once.
    sudden_end = signal.SIGTERM

    def __init__(self, folder, upstream, timeout):
        self.port, self.log = free_port(), folder / "nginx.log"
        self.address = f"127.0.0.1:{self.port}"
        location = re.search(r"location / \{.*?\}", (ROOT / "docs/proxies.md").read_text(), re.DOTALL)[0]
        location = location.replace("127.0.0.1:50051", upstream)
        location = re.sub(r"grpc_read_timeout \w+", f"grpc_read_timeout {timeout}", location)
        folders = "".join(f"{name}_temp_path {folder}/nginx-{name};" for name in TEMPORARY_FOLDERS)
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
            events {{}}
            http {{ access_log off; {folders} server {{ listen {self.address} http2; {location} }} }}
        """)
        self.command = [NGINX, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
        self.start()

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def cuts(self, method):
        """How many calls of this method it has ended for their silence."""
        return len(re.findall(rf"upstream timed out.*/{method} HTTP", self.log.read_text()))
