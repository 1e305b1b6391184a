"""A card that is the simulated RTL, behind the rules of the XDMA driver's nodes and of PCI BARs. See card_shim.c."""

import errno
import os
import random
import select
import socket
import struct
import subprocess
import threading
import uuid
from pathlib import Path

USER, TO_CARD, FROM_CARD, REGISTER_BAR = range(4)
READ_REGISTER, WRITE_REGISTER, AWAIT_INTERRUPT = 1, 2, 5
VERSION, COMMAND, STATE, INTERRUPT_ENABLE, START, RUNNING = 4, 8, 12, 16, 1, 1
MEMORY_BYTES, ALIGNMENT, ERESTARTSYS = 4 << 20, 64, 512
LEFTOVER = b"another process's witness".ljust(32)


def build_shim(folder):
    source, shim = Path(__file__).with_name("card_shim.c"), folder / "shim.so"
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
    return shim


class Card:
    """`fault` is None, "dead", "timeout", "stuck" or "other design". It becomes `next_fault` in the next long run."""

    def __init__(self, folder, simulator, shim):
        self.folder, self.fault, self.next_fault, self.breaches = folder, None, None, []
        self.random, self.lock, self.closing = random.Random(1), threading.Lock(), threading.Event()
        folder.mkdir()
        for name, size in dict(xdma0_user=0, xdma0_h2c_0=0, xdma0_c2h_0=0, resource0=1 << 26).items():
            with open(folder / name, "wb") as node:
                node.truncate(size)
        self.memory = os.open(folder / "resource4", os.O_RDWR | os.O_CREAT)
        os.write(self.memory, LEFTOVER * (MEMORY_BYTES // len(LEFTOVER)))
        os.mkfifo(folder / "xdma0_events_0")
        self.events = os.open(folder / "xdma0_events_0", os.O_RDWR)

        self.chip, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen([simulator, str(MEMORY_BYTES), "0", folder / "resource4"], stdin=theirs)
        name = f"card-{uuid.uuid4()}"
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"\0{name}")
        self.listener.listen()
        self.environment = {"LD_PRELOAD": str(shim), "CARD_SOCKET": name}
        self.slices = None  # of the run under way
        self.thread = threading.Thread(target=self.work)
        self.thread.start()

    def close(self):
        self.closing.set()
        self.thread.join()
        self.listener.close()
        self.chip.close()
        self.process.wait()
        for descriptor in (self.memory, self.events):
            os.close(descriptor)

    def flag(self, path):
        return f"fpga:{self.folder / path}?memory={MEMORY_BYTES}"

    def ask_chip(self, action, place, value=0):
        with self.lock:
            self.chip.sendall(struct.pack("3Q", action, place, value))
            return None if action == WRITE_REGISTER else struct.unpack("Q", self.chip.recv(8, socket.MSG_WAITALL))[0]

    def reset(self):
        """As far as a driver can tell: the registers and the memory lose their content."""
        self.ask_chip(WRITE_REGISTER, INTERRUPT_ENABLE, 0)
        os.pwrite(self.memory, bytes(MEMORY_BYTES), 0)

    def holds(self, data):
        return data in os.pread(self.memory, MEMORY_BYTES, 0)

    def work(self):
        while not self.closing.is_set():
            is_running = self.slices is not None and self.fault != "stuck"
            if select.select([self.listener], [], [], 0 if is_running else 0.05)[0]:
                with self.listener.accept()[0] as caller:
                    self.serve(caller)
            if is_running:
                self.run_a_little()

    def run_a_little(self):
        self.slices += 1
        if self.slices == 20 and self.next_fault:
            self.fault, self.next_fault = self.next_fault, None
        if self.ask_chip(AWAIT_INTERRUPT, 0, 1024) or self.ask_chip(READ_REGISTER, STATE) != RUNNING:
            self.slices = None
            # An event is a flag, and some are lost.
            if self.random.random() < 0.8 and not select.select([self.events], [], [], 0)[0]:
                os.write(self.events, struct.pack("I", 1))

    def serve(self, caller):
        node, writes, position, count, buffer, is_writable = struct.unpack("6Q", caller.recv(48, socket.MSG_WAITALL))
        data = caller.recv(count, socket.MSG_WAITALL) if writes and count else b""
        if node in (USER, REGISTER_BAR):
            kept = count == 4 and position % 4 == 0
        else:
            kept = writes == (node == TO_CARD) and count > 0 and is_writable and (buffer - position) % ALIGNMENT == 0
        if not kept:
            self.breaches.append((node, writes, position, count, buffer, is_writable))
            moved, answer = -errno.EINVAL, b""
        elif node in (USER, REGISTER_BAR):
            moved, answer = 4, self.register(position, data)
        else:
            moved, answer = self.dma(position, count, data)
        caller.sendall(struct.pack("q", moved) + answer)

    def register(self, offset, data):
        if self.fault == "dead":
            return b"" if data else b"\xff" * 4
        if not data:
            forced = {("other design", VERSION): 999, ("stuck", STATE): RUNNING}.get((self.fault, offset))
            return struct.pack("I", forced or self.ask_chip(READ_REGISTER, offset))
        [value] = struct.unpack("I", data)
        self.ask_chip(WRITE_REGISTER, offset, value)
        if (offset, value) == (COMMAND, START):
            self.slices = 0
        return b""

    def dma(self, position, count, data):
        if self.fault in ("dead", "timeout"):
            return -ERESTARTSYS, b""
        moved = self.random.choice([count, self.random.randint(1, count)])
        if data:
            return os.pwrite(self.memory, data[:moved], position), b""
        return moved, os.pread(self.memory, moved, position)
