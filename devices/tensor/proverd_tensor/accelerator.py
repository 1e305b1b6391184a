"""Running programs on this host's chips, one at a time."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast

import jax
from proverd.v1 import engine_pb2 as api

from . import ntt
from .curves import BN254
from .memory import Kept
from .points import Chips, Points
from .program import Program, check_domain
from .scalars import Bytes, Scalars
from .wire import SCALAR, Shape

Vector = Scalars | Points
# Raises once the caller has gone.
CheckCancelled = Callable[[], None]

# A byte of a program's buffers takes up to 18 here, in an NTT, which then also has the share of the idle MSM.
EXPANSION = 16


class Accelerator:
    """Half of the memory is for a program, a quarter for kept vectors, and an eighth each for an MSM and tables."""

    def __init__(self, devices: Sequence[jax.Device], memory_bytes: int) -> None:
        self.description = f"{len(devices)} x {devices[0].device_kind}, on XLA's {devices[0].platform} backend"
        self.program_bytes = memory_bytes // 2 // EXPANSION
        self.kept_bytes = memory_bytes // 4
        self._chips = Chips.of(devices, memory_bytes // 8)
        self._tables = Kept[ntt.Domain, ntt.Tables](memory_bytes // 8)
        self._lock = threading.Lock()

    def measure_speed(self) -> float:
        """The multiplications of scalars that it does in a second, in the best of a few tries."""
        values = Scalars.from_integers(BN254.r, [1]).window(0, 1 << 14)
        best = 0.0
        with self._lock:
            for _ in range(3):
                start = time.perf_counter()
                values.multiply(values).multiply(values).rows.block_until_ready()
                best = max(best, 2 * values.length / (time.perf_counter() - start))
        return best

    def load(self, shape: Shape, data: Bytes, check_cancelled: CheckCancelled) -> Vector:
        with self._turn(check_cancelled):
            return self._enter(shape, data)

    def run(
        self, program: Program, inputs: Mapping[int, Vector | Bytes], check_cancelled: CheckCancelled
    ) -> tuple[list[bytes], float]:
        """The outputs, and the seconds that they took once it was the program's turn."""
        last_use = {operand: index for index, step in enumerate(program.steps) for operand in step.operands}
        outputs = dict.fromkeys(program.outputs, b"")
        buffers = dict[int, Vector]()
        with self._turn(check_cancelled):
            start = time.perf_counter()
            for index, (step, shape) in enumerate(zip(program.steps, program.shapes, strict=True)):
                check_cancelled()
                match inputs.get(index):
                    case None:
                        buffers[index] = self._step(step, [buffers[each] for each in step.operands], check_cancelled)
                    case Scalars() | Points() as kept:
                        buffers[index] = kept
                    case data:
                        buffers[index] = self._enter(shape, data)
                # Work that was only queued could not be cancelled, and would hold all its buffers at once.
                jax.block_until_ready(buffers[index])
                if index in outputs:
                    outputs[index] = buffers[index].to_bytes()
                for each in {index, *step.operands}:
                    if last_use.get(each, index) == index:
                        del buffers[each]
            return [outputs[index] for index in program.outputs], time.perf_counter() - start

    @contextmanager
    def _turn(self, check_cancelled: CheckCancelled) -> Iterator[None]:
        while not self._lock.acquire(timeout=0.1):
            check_cancelled()
        try:
            yield
        finally:
            self._lock.release()

    def _enter(self, shape: Shape, data: Bytes) -> Vector:
        if shape.kind == SCALAR:
            return Scalars.from_bytes(shape.modulus, data)
        return Points.from_bytes(shape.curve, data, self._chips)

    def _step(self, step: api.Step, operands: list[Vector], check_cancelled: CheckCancelled) -> Vector:
        a, b = cast(Scalars, operands[0]), cast(Scalars, operands[-1])
        match step.opcode:
            case api.OPCODE_MSM:
                return cast(Points, operands[0]).msm(b, self._chips, check_cancelled)
            case api.OPCODE_ADD:
                return a.add(b)
            case api.OPCODE_SUB:
                return a.subtract(b)
            case api.OPCODE_MUL:
                return a.multiply(b)
            case api.OPCODE_SCALE:
                return a.scale(b)
            case api.OPCODE_WINDOW:
                return a.window(step.offset, step.length)
            case api.OPCODE_ROTATE_LEFT:
                return a.rotate_left(step.offset)
        root, shift = b.to_integers()
        domain = ntt.Domain(a.modulus, a.length, root, shift, step.opcode == api.OPCODE_INVERSE_NTT)
        check_domain(domain)
        tables = self._tables.get(domain) or ntt.tables(domain)
        self._tables.keep(domain, tables)
        return ntt.transform(a, tables)
