"""Stands in for a Kubernetes Service: it gives each new connection to the next replica, and never moves one."""

import itertools
import socket
import threading
from contextlib import suppress


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Balancer:
    def __init__(self, *replicas):
        self.replicas, self.connections = list(replicas), []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            for turn in itertools.count():
                client = self.listener.accept()[0]
                host, port = self.replicas[turn % len(self.replicas)].split(":")
                self.connections += [client, replica := socket.create_connection((host, int(port)))]
                for ends in [(client, replica), (replica, client)]:
                    threading.Thread(target=copy, args=ends, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        for connection in [self.listener, *self.connections]:
            connection.close()
