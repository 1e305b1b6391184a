"""Checking a program from outside."""

from collections.abc import Sequence
from typing import NamedTuple

import grpc
from proverd.v1 import engine_pb2 as api

from . import ntt
from .wire import G1, SCALAR, Refusal, Shape, curve_named

OPERATORS = ("ntt", "vector", "msm-g1")
_LACKING = (api.OPCODE_SCALAR_MUL, api.OPCODE_MILLER_LOOP, api.OPCODE_FINAL_EXPONENTIATION, api.OPCODE_PRODUCT)


class Program(NamedTuple):
    """Each step suits its operands."""

    steps: Sequence[api.Step]
    shapes: Sequence[Shape]
    outputs: Sequence[int]

    @staticmethod
    def checked(message: api.Program) -> "Program":
        curve = curve_named(message.curve)
        if any(step.opcode in _LACKING for step in message.steps):
            raise Refusal("the device lacks an operator of the program", grpc.StatusCode.UNIMPLEMENTED)
        shapes = [Shape.checked(curve, step.kind, step.length) for step in message.steps]
        for index, step in enumerate(message.steps):
            is_in_order = all(operand < index for operand in step.operands)
            if not is_in_order or not _suits(step, shapes[index], [shapes[operand] for operand in step.operands]):
                raise Refusal(f"step {index} of the program does not suit its operands")
        if any(output >= len(shapes) for output in message.outputs):
            raise Refusal("an output names no step")
        return Program(message.steps, shapes, message.outputs)


def _suits(step: api.Step, own: Shape, operands: list[Shape]) -> bool:
    def scalars(length: int) -> Shape:
        return Shape(own.curve, SCALAR, length)

    alike = scalars(own.length)
    match step.opcode, operands:
        case api.OPCODE_INPUT, []:
            return True
        case api.OPCODE_NTT | api.OPCODE_INVERSE_NTT, [values, domain]:
            is_size = own.length.bit_count() == 1 and own.length <= ntt.LONGEST
            return own == values == alike and domain == scalars(2) and is_size
        case api.OPCODE_ADD | api.OPCODE_SUB | api.OPCODE_MUL, [a, b]:
            return own == a == b == alike
        case api.OPCODE_SCALE, [values, factor]:
            return own == values == alike and factor == scalars(1)
        case api.OPCODE_WINDOW, [values]:
            return own.kind == values.kind == SCALAR and step.offset <= values.length
        case api.OPCODE_ROTATE_LEFT, [values]:
            return own == values == alike and step.offset < max(own.length, 1)
        case api.OPCODE_MSM, [bases, factors]:
            return own.kind == bases.kind == G1 and own.length == 1 and factors == scalars(bases.length)
    return False


def check_domain(domain: ntt.Domain) -> None:
    modulus, length, root, shift, _ = domain
    has_order = root == 1 if length == 1 else pow(root, length // 2, modulus) == modulus - 1
    if not has_order or shift != 1 and shift * shift % modulus != root:
        raise Refusal("an NTT's root does not have its length as order, or its shift is not 1 or a root of that")
