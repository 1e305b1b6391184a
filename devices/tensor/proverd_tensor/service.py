"""The Engine service."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import grpc
from google.protobuf.empty_pb2 import Empty
from proverd.v1 import common_pb2, devices_pb2, engine_pb2_grpc
from proverd.v1 import engine_pb2 as api

from .accelerator import Accelerator, CheckCancelled, Vector
from .memory import Admission, Kept
from .program import OPERATORS, Program
from .scalars import Bytes
from .wire import CURVES, Receiver, Refusal, Shape, curve_named

CHUNK_BYTES = 256 << 10


class Loaded(NamedTuple):
    shape: Shape
    vector: Vector

    @property
    def device_bytes(self) -> int:
        return self.vector.device_bytes


class Engine(engine_pb2_grpc.EngineServicer):
    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator = accelerator
        self._admission = Admission(accelerator.program_bytes)
        self._loaded = Kept[str, Loaded](accelerator.kept_bytes)
        self._speed = accelerator.measure_speed()

    def DescribeEngine(self, request: api.DescribeEngineRequest, context: grpc.ServicerContext) -> devices_pb2.Device:
        with self._call(context):
            return devices_pb2.Device(
                kind=common_pb2.DEVICE_KIND_TENSOR,
                description=self._accelerator.description,
                capabilities=[devices_pb2.Capability(curve=curve, operators=OPERATORS) for curve in CURVES],
                memory_bytes=self._accelerator.program_bytes,
                multiplications_per_second=self._speed,
            )

    def LoadVector(
        self, request_iterator: Iterator[api.LoadVectorRequest], context: grpc.ServicerContext
    ) -> api.LoadVectorResponse:
        with self._call(context) as check_cancelled:
            first = next(request_iterator, api.LoadVectorRequest())
            shape = Shape.checked(curve_named(first.curve), first.kind, first.length)
            with self._admission.reserve(shape.wire_bytes):
                receiver = Receiver(shape)
                receiver.push(first.data)
                for chunk in request_iterator:
                    receiver.push(chunk.data)
                vector = self._accelerator.load(shape, receiver.finish(), check_cancelled)
            # It is random, so that one from before a restart cannot name another vector.
            vector_id = secrets.token_hex(16)
            self._loaded.keep(vector_id, Loaded(shape, vector))
            return api.LoadVectorResponse(vector_id=vector_id)

    def DropVector(self, request: api.DropVectorRequest, context: grpc.ServicerContext) -> Empty:
        with self._call(context):
            self._loaded.forget(request.vector_id)
            return Empty()

    def RunProgram(
        self, request_iterator: Iterator[api.RunProgramRequest], context: grpc.ServicerContext
    ) -> Iterator[api.RunProgramResponse]:
        with self._call(context) as check_cancelled:
            first = next(request_iterator, api.RunProgramRequest())
            if not first.HasField("program"):
                raise Refusal("the first message must be the program")
            program = Program.checked(first.program)
            with self._admission.reserve(sum(shape.wire_bytes for shape in program.shapes)):
                inputs = self._receive(program, request_iterator)
                outputs, seconds = self._accelerator.run(program, inputs, check_cancelled)
                for index, data in enumerate(outputs):
                    for start in range(0, len(data), CHUNK_BYTES):
                        chunk = api.BufferChunk(buffer=index, data=data[start : start + CHUNK_BYTES])
                        yield api.RunProgramResponse(output=chunk)
            report = api.ProgramReport()
            report.elapsed.FromTimedelta(timedelta(seconds=seconds))
            yield api.RunProgramResponse(report=report)

    def _receive(self, program: Program, parts: Iterator[api.RunProgramRequest]) -> dict[int, Vector | Bytes]:
        inputs: dict[int, Vector | Bytes] = {}
        coming: dict[int, Receiver] = {}
        for index, (step, shape) in enumerate(zip(program.steps, program.shapes, strict=True)):
            if step.opcode != api.OPCODE_INPUT:
                continue
            if not step.vector_id:
                coming[index] = Receiver(shape)
            elif (loaded := self._loaded.get(step.vector_id)) and loaded.shape == shape:
                inputs[index] = loaded.vector
            else:
                raise Refusal("a vector is not loaded", grpc.StatusCode.NOT_FOUND)
        for part in parts:
            if not part.HasField("input"):
                raise Refusal("every message after the first must be a part of an input")
            if part.input.buffer not in coming:
                raise Refusal("a chunk names a buffer that takes none")
            coming[part.input.buffer].push(part.input.data)
        return inputs | {index: receiver.finish() for index, receiver in coming.items()}

    @contextmanager
    def _call(self, context: grpc.ServicerContext) -> Iterator[CheckCancelled]:
        def check_cancelled() -> None:
            if not context.is_active():
                raise Refusal("the call was cancelled", grpc.StatusCode.CANCELLED)

        try:
            yield check_cancelled
        except Refusal as refusal:
            context.abort(refusal.code, str(refusal))
        except grpc.RpcError:
            context.abort(grpc.StatusCode.CANCELLED, "the call was cancelled")
        except Exception as error:
            # XLA's errors give shapes and sizes; any other's text could quote a secret.
            cause = str(error) if isinstance(error, RuntimeError) else ""
            logging.error("a call failed: %s %s", type(error).__name__, cause)
            context.abort(grpc.StatusCode.INTERNAL, f"{type(error).__name__} {cause[:200]}")
