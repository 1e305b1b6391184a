"""The wrapper for AWS F2, simulated between the stand-ins for the shell and the DDR in devices/processor/tests/f2."""

import os
import random
import re
import struct
import subprocess
from collections import defaultdict, deque
from contextlib import closing
from itertools import pairwise

import pytest
from circuits import BN254_ORDER
from harness import ROOT

pytestmark = pytest.mark.slow

PROCESSOR = ROOT / "devices/processor"
STAND_INS = PROCESSOR / "tests/f2"

# From docs/processor-isa.md.
ID, VERSION, COMMAND, STATE, PROGRAM_LENGTH, PROGRAM = 0, 4, 8, 12, 20, 24
START = 1
IDLE, RUNNING, HALTED, BUS_ERROR = 0, 1, 2, 5
HALT, SET, ADD, LOOP, CONSTANTS, LOAD, VECTOR, STORE, ZERO = 1, 3, 4, 5, 6, 17, 19, 20, 21

OKAY, DECODE_ERROR = 0, 3
BEAT_BYTES = 64
FULL_WIDTH = 6
PAGE_BYTES = 4096
DDR_BYTES = 64 << 30
# The shell's own id, those of its DMA channels, and some that need all 16 bits.
IDS = [0x20, 0, 1, 2, 3, 0x8000, 0xFFFF]
# The host's random accesses stay in a few pages, at the top of the DDR.
SCRATCH_PAGES = range(DDR_BYTES - 6 * PAGE_BYTES, DDR_BYTES, PAGE_BYTES)
# How far on the stand-in for the processor puts its copy.
COPY_DISTANCE = 1 << 20

# The processor's clock on F2, and two others that drift against the shell's 4,000 ps.
PERIOD_PS = 10_000
PERIODS_PS = [PERIOD_PS, 3_314, 23_018]


def build(folder, *processor_arguments):
    """Builds the wrapper around this processor, unoptimised, since the runs are short."""
    command = ["verilator", "--cc", "--exe", "--build", "--assert", "--prefix", "Vtop", "--Mdir", folder, "-o", "shell"]
    command += ["--top-module", "cl_proverd", "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "-CFLAGS", "-std=c++17"]
    command += [*processor_arguments, "-F", PROCESSOR / "fpga/f2/files.f", f"-I{PROCESSOR}/fpga/f2", f"-I{STAND_INS}"]
    command += [STAND_INS / "shell.cpp"]
    built = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""})
    assert built.returncode == 0, built.stderr
    return folder / "shell"


@pytest.fixture(scope="module")
def with_stand_in(tmp_path_factory):
    sources = [PROCESSOR / "rtl/isa_pkg.sv", PROCESSOR / "rtl/common/fifo.sv", STAND_INS / "copying_processor.sv"]
    # As one file, the C++ compiles fastest.
    return build(tmp_path_factory.mktemp("f2"), "--output-split", "0", *sources)


@pytest.fixture(scope="module")
def with_processor(tmp_path_factory):
    options = ["-Wno-fatal", "-O3", "--unroll-count", "256", "-fno-dfg", PROCESSOR / "sim/speed.vlt"]
    return build(tmp_path_factory.mktemp("f2"), *options, "-F", PROCESSOR / "rtl/files.f")


def pieces(address, length, unit):
    """Cuts a range of bytes at each multiple of the unit, and gives the start and the end of each piece."""
    cuts = range(address - address % unit + unit, address + length, unit)
    return list(pairwise([address, *cuts, address + length]))


class Card:
    """The host's view of the card. It knows what the memory should hold, and checks each read against that."""

    def __init__(self, program, seed, period_ps):
        command = [program, str(seed), str(period_ps)]
        self.shell = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.random = random.Random(seed)
        self.memory = {}
        # By id, since AXI orders only the answers that share one.
        self.due_writes = defaultdict(deque)
        self.due_beats = defaultdict(deque)
        self.due_answers = 0

    def close(self):
        self.shell.kill()
        self.shell.communicate()

    def send(self, command, *numbers):
        print(command, *(f"{number:x}" for number in numbers), file=self.shell.stdin)

    def expect(self, address, data):
        self.memory.update(enumerate(data, address))

    def queue_write(self, address, data, size=FULL_WIDTH, holes=(), response=OKAY):
        """Queues one burst, which leaves out the bytes at the addresses in `holes`."""
        burst_id = self.random.choice(IDS)
        beats = pieces(address, len(data), 1 << size)
        self.send("pcis_aw", burst_id, address, len(beats) - 1, size)
        for start, end in beats:
            lanes = bytearray(self.random.randbytes(BEAT_BYTES))
            strobes = 0
            for place in set(range(start, end)).difference(holes):
                self.memory[place] = data[place - address]
                lanes[place % BEAT_BYTES] = data[place - address]
                strobes |= 1 << place % BEAT_BYTES
            self.send("pcis_w", int.from_bytes(lanes, "little"), strobes, end == address + len(data))
        self.due_writes[burst_id].append(response)
        self.due_answers += 1

    def queue_read(self, address, length, size=FULL_WIDTH, response=OKAY):
        burst_id = self.random.choice(IDS)
        beats = pieces(address, length, 1 << size)
        self.send("pcis_ar", burst_id, address, len(beats) - 1, size)
        for start, end in beats:
            data = bytes(self.memory[place] for place in range(start, end)) if response == OKAY else None
            self.due_beats[burst_id].append((start, data, response, end == address + length))
        self.due_answers += len(beats)

    def check_beat(self, burst_id, response, is_last, lanes):
        address, data, due_response, due_last = self.due_beats[burst_id].popleft()
        assert (response, is_last) == (due_response, due_last)
        if response == OKAY:
            assert lanes.to_bytes(BEAT_BYTES, "little")[address % BEAT_BYTES :][: len(data)] == data, hex(address)

    def finish(self):
        """Runs all that is queued and checks the answers. Gives the values of the registers that were read."""
        self.send("await", self.due_answers)
        self.shell.stdin.flush()
        values = []
        for _ in range(self.due_answers):
            line = self.shell.stdout.readline()
            assert line.startswith(("ocl_", "pcis_")), f"a stand-in ended the simulation: {line}"
            channel, *numbers = line.split()
            fields = [int(number, 16) for number in numbers]
            if channel == "pcis_r":
                self.check_beat(*fields)
            elif channel == "pcis_b":
                burst_id, response = fields
                assert response == self.due_writes[burst_id].popleft()
            else:
                response, *value = fields
                assert response == OKAY
                values += value
        self.due_answers = 0
        return values

    def read_registers(self, *offsets):
        for offset in offsets:
            self.send("ocl_ar", offset)
        self.due_answers += len(offsets)
        return self.finish()

    def queue_register_write(self, offset, value, strobes=0b1111):
        self.send("ocl_aw", offset)
        self.send("ocl_w", value, strobes)
        self.due_answers += 1

    def write_register(self, offset, value, strobes=0b1111):
        self.queue_register_write(offset, value, strobes)
        self.finish()

    def upload(self, address, data):
        for start, end in pieces(address, len(data), PAGE_BYTES):
            self.queue_write(start, data[start - address : end - address])
            self.finish()

    def check_memory(self, address, length):
        for start, end in pieces(address, length, PAGE_BYTES):
            self.queue_read(start, end - start)
            self.finish()

    def queue_random_accesses(self):
        """Queues a burst in each scratch page, so that no two of them race."""
        for page in SCRATCH_PAGES:
            size = self.random.choice([0, 1, 2, 3, 4, 5, FULL_WIDTH, FULL_WIDTH, FULL_WIDTH])
            offset = self.random.randrange(PAGE_BYTES)
            longest = self.random.choice([8, 32 << size])
            length = self.random.randint(1, min(longest, PAGE_BYTES - offset))
            if self.random.random() < 0.5:
                self.queue_read(page + offset, length, size)
            else:
                holes = [page + offset + self.random.randrange(length) for _ in range(length // 8)]
                self.queue_write(page + offset, self.random.randbytes(length), size, holes)

    def fill_scratch(self):
        for page in SCRATCH_PAGES:
            self.upload(page, self.random.randbytes(PAGE_BYTES))

    def check_scratch(self):
        for page in SCRATCH_PAGES:
            self.check_memory(page, PAGE_BYTES)

    def start(self, address, length):
        self.write_register(PROGRAM, address % 2**32)
        self.write_register(PROGRAM + 4, address >> 32)
        self.write_register(PROGRAM_LENGTH, length)
        self.write_register(COMMAND, START)

    def poll_amid_traffic(self):
        """Accesses the memory until the run ends. Gives the last state, and how many polls found it running."""
        for polls in range(2000):
            self.queue_random_accesses()
            [state] = self.read_registers(STATE)
            if state != RUNNING:
                return state, polls
        pytest.fail("the run does not end")


@pytest.fixture(params=enumerate(PERIODS_PS, 1), ids=lambda param: f"seed{param[0]}-{param[1]}ps")
def card(with_stand_in, request):
    seed, period_ps = request.param
    with closing(Card(with_stand_in, seed, period_ps)) as card:
        card.fill_scratch()
        yield card


def check_registers(card):
    version = re.search(r"const VERSION: u32 = (\d+);", (PROCESSOR / "src/isa/mod.rs").read_text())[1]
    assert card.read_registers(ID, VERSION) == [int.from_bytes(b"PRVD", "big"), int(version)]

    card.write_register(PROGRAM_LENGTH, 0x123)
    card.write_register(PROGRAM_LENGTH, 0x456, strobes=0b0011)
    card.write_register(PROGRAM_LENGTH + 0x100, 0x789)
    card.write_register(PROGRAM_LENGTH + 0x200_0000, 0xABC)
    assert card.read_registers(PROGRAM_LENGTH, PROGRAM_LENGTH + 1, ID + 0x100, ID + 0x200_0000) == [0x123, 0x123, 0, 0]


def check_copy(card, source):
    data = card.random.randbytes(700 * BEAT_BYTES)
    surroundings = (source + COPY_DISTANCE - BEAT_BYTES, len(data) + 2 * BEAT_BYTES)
    card.upload(source, data)
    card.upload(surroundings[0], card.random.randbytes(surroundings[1]))
    card.start(source, len(data) // BEAT_BYTES)
    state, polls = card.poll_amid_traffic()
    assert state == HALTED and polls > 3
    card.expect(source + COPY_DISTANCE, data)
    card.check_memory(*surroundings)


def test_ocl_reaches_the_registers_with_whole_words_and_no_aliases(card):
    check_registers(card)

    # Many reads and writes at once.
    for value in range(16):
        card.queue_register_write(PROGRAM, value)
    assert card.read_registers(*[PROGRAM_LENGTH, STATE] * 10) == [0x123, IDLE] * 10


def test_pcis_reaches_the_memory_with_any_size_alignment_and_id(card):
    for _ in range(60):
        card.queue_random_accesses()
        card.finish()

    # More stores and loads of 8 bytes than the arbiter can have open.
    words = range(SCRATCH_PAGES[0], SCRATCH_PAGES[0] + 100 * 8, 8)
    for address in words:
        card.queue_write(address, card.random.randbytes(8))
    card.finish()
    for address in words:
        card.queue_read(address, 8)
    card.finish()
    card.check_scratch()


def test_a_processor_that_pauses_in_a_burst_does_not_make_the_host_miss_its_deadline(card):
    check_copy(card, (5 << 32) + 3 * BEAT_BYTES)
    card.check_scratch()


def test_the_card_works_after_a_reset_of_one_cycle_in_a_run(card):
    card.start(0, 1000)
    for _ in range(20):
        assert card.read_registers(STATE) == [RUNNING]
    card.send("reset")
    assert card.read_registers(STATE) == [IDLE]
    check_copy(card, 1 << 32)


def test_an_error_of_the_ddr_reaches_the_one_who_asked(card):
    card.queue_read(DDR_BYTES, 200, response=DECODE_ERROR)
    card.queue_write(DDR_BYTES + PAGE_BYTES, bytes(200), response=DECODE_ERROR)
    card.finish()
    card.start(DDR_BYTES - COPY_DISTANCE, 50)
    state, _ = card.poll_amid_traffic()
    assert state == BUS_ERROR


def instruction(opcode, *fields):
    """Packs the fields, each a value and its bits, from bit 0."""
    word = 0
    for value, bits in reversed(fields):
        word = word << bits | value
    return struct.pack("<Q", opcode << 56 | word)


def scalars(values):
    return b"".join(value.to_bytes(32, "little") for value in values)


def adding_program(constants, left, right, sums, tiles, tile_scalars):
    """Adds two vectors a tile at a time, and then zeroes three scalars behind the sums."""
    constants_register, left_register, right_register, sums_register, tiles_register = range(5)
    first_half, second_half = 1, 2
    lanewise_add = 1

    def load(register, part):
        return instruction(LOAD, (register, 4), (tile_scalars, 12), (0, 2), (0, 4), (0, 6), (part, 2))

    values = [constants, left, right, sums, tiles]
    setup = [instruction(SET, (register, 4), (value, 40)) for register, value in enumerate(values)]
    setup.append(instruction(CONSTANTS, (constants_register, 4), (0, 4), (4, 4)))
    return [
        *setup,
        load(left_register, first_half),
        load(right_register, second_half),
        instruction(VECTOR, (lanewise_add, 3), (tile_scalars // 8, 8)),
        instruction(STORE, (sums_register, 4), (tile_scalars, 12)),
        instruction(ADD, (left_register, 4), (32 * tile_scalars, 40)),
        instruction(ADD, (right_register, 4), (32 * tile_scalars, 40)),
        instruction(ADD, (sums_register, 4), (32 * tile_scalars, 40)),
        instruction(LOOP, (tiles_register, 4), (len(setup), 10)),
        instruction(ZERO, (sums_register, 4), (3, 12)),
        instruction(HALT),
    ]


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 2])
def test_the_real_processor_adds_vectors_while_the_host_uses_the_memory(with_processor, seed):
    tiles = 3
    tile_scalars = 400
    count = tiles * tile_scalars
    program_at = 9 << 32
    constants_at = 0x1000
    left_at = 0x10_0040
    right_at = (3 << 32) + 0x20
    # The sums start in the middle of a beat, so the processor's strobes matter.
    sums_at = (15 << 32) + 0xFA0

    with closing(Card(with_processor, seed, PERIOD_PS)) as card:
        check_registers(card)
        left = [card.random.randrange(BN254_ORDER) for _ in range(count)]
        right = [card.random.randrange(BN254_ORDER) for _ in range(count)]
        # The modulus, its inverse, the element 1, and the shape of 256-bit elements.
        slots = [BN254_ORDER, pow(-BN254_ORDER, -1, 2**384), 2**256 % BN254_ORDER, 9 << 8 | 1 << 16]
        program = adding_program(constants_at, left_at, right_at, sums_at, tiles, tile_scalars)
        surroundings = (sums_at - BEAT_BYTES, 32 * count + 4 * BEAT_BYTES)

        card.upload(constants_at, b"".join(slot.to_bytes(BEAT_BYTES, "little") for slot in slots))
        card.upload(left_at, scalars(left))
        card.upload(right_at, scalars(right))
        card.upload(surroundings[0], card.random.randbytes(surroundings[1]))
        card.upload(program_at, b"".join(program))
        card.fill_scratch()
        card.start(program_at, len(program))
        state, polls = card.poll_amid_traffic()
        assert state == HALTED and polls > 3

        sums = [(a + b) % BN254_ORDER for a, b in zip(left, right, strict=True)]
        card.expect(sums_at, scalars([*sums, 0, 0, 0]))
        card.check_memory(*surroundings)
        card.check_scratch()
