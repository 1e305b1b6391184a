"""A real worker, and a stand-in that passes calls on to it and misbehaves on request."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from harness import BINARY, environment, eventually
from proverd.v1 import engine_pb2_grpc

TOKEN = {"PROVERD_WORKER_TOKEN": "only-for-these-tests"}


class Worker:
    def __init__(self, folder, *flags, listen="127.0.0.1:0", env=TOKEN):
        self.log = folder / f"worker-{time.monotonic_ns()}.log"
        command = [BINARY, "worker", "--listen", listen, "--log-format", "json", *flags]
        with self.log.open("w") as sink:
            self.process = subprocess.Popen(command, stdout=sink, stderr=sink, env=environment(env))
        eventually(lambda: self.process.poll() is not None or self.log.read_text().endswith("\n"))
        self.started = json.loads(self.log.read_text().splitlines()[0])
        self.address = self.started["grpc"]

    def close(self):
        self.process.kill()
        self.process.wait()


class Unreliable(engine_pb2_grpc.EngineServicer):
    """`conduct` is honest, hangs or lies."""

    def __init__(self, worker):
        self.conduct, self.programs = "honest", 0
        self.worker = engine_pb2_grpc.EngineStub(grpc.insecure_channel(worker.address, [("grpc.enable_http_proxy", 0)]))
        self.server = grpc.server(ThreadPoolExecutor(64))
        engine_pb2_grpc.add_EngineServicer_to_server(self, self.server)
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def close(self):
        self.server.stop(0)

    def pass_on(self, method, request, context, read=lambda reply: reply):
        token = [pair for pair in context.invocation_metadata() if pair[0] == "authorization"]
        try:
            return read(getattr(self.worker, method)(request, metadata=token))
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())

    def DescribeEngine(self, request, context):
        return self.pass_on("DescribeEngine", request, context)

    def LoadVector(self, requests, context):
        return self.pass_on("LoadVector", iter(list(requests)), context)

    def DropVector(self, request, context):
        return self.pass_on("DropVector", request, context)

    def RunProgram(self, requests, context):
        self.programs += 1
        if self.conduct == "hangs":
            ended = threading.Event()
            if context.add_callback(ended.set):
                ended.wait()
            return
        for reply in self.pass_on("RunProgram", iter(list(requests)), context, list):
            if self.conduct == "lies" and reply.output.data:
                reply.output.data = bytes([reply.output.data[0] ^ 1]) + reply.output.data[1:]
            yield reply
