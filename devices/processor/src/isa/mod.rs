//! The one description of the L1 and L2 instruction sets and the host's registers. The encoder, the RTL's
//! `isa_pkg.sv` and the tables in docs/processor-isa.md all come from it.
//!
//! The doc comments inside the three macros are the text of those tables. After changing one, run the tests with
//! `REGENERATE=1`.

pub(crate) mod describe;

use self::describe::{enumerations, instructions, micro};

/// What [`Csr::Id`] reads: "PRVD".
pub const ID: u32 = 0x5052_5644;
/// What [`Csr::Version`] reads. It changes whenever a driver would need to.
pub const VERSION: u32 = 4;
/// The width of an address, and of an L1 register.
pub const ADDRESS_BITS: u32 = 40;
/// The memory port's width, and the alignment of programs, constants and points.
pub const BEAT_BYTES: u64 = 64;
/// The size of an instruction, in L1 and L2 alike.
pub const WORD_BYTES: u64 = 8;
/// The instructions in a beat.
pub const WORDS_PER_BEAT: u32 = (BEAT_BYTES / WORD_BYTES) as u32;
/// The most instructions in an L1 program.
pub const PROGRAM_WORDS: u32 = 1024;
/// The bytes from one core's program to the next one's.
pub const PROGRAM_STRIDE: u32 = 16 << 10;
/// The most cores in a design, which is as many as [`Csr::CoreMask`] has bits.
pub const MAX_CORES: u32 = 32;
/// The processing elements (PEs) in each core.
pub const PES: u32 = 12;
/// The number of slots for constants.
pub const SLOTS: u32 = Slot::StepsRatio as u32 + 1;
/// The number of slots that describe a field, from [`Slot::Modulus`] on.
pub const FIELD_SLOTS: u32 = Slot::Shape as u32 + 1;
/// The number of slots that describe a field and both groups of a curve, from [`Slot::Modulus`] on.
pub const CURVE_SLOTS: u32 = Slot::TwistSum as u32 + 1;
/// The number of slots that seed the three tables, from [`Slot::RootsFirst`] on.
pub const TABLE_SLOTS: u32 = SLOTS - Slot::RootsFirst as u32;
/// The logarithm of the most rows in a tile.
pub const LOG_TILE_ROWS: u32 = 8;
/// The scalars in each row of a tile.
pub const TILE_COLUMNS: u32 = 8;
/// The MSM engine's buckets for points of G1. A point of G2 takes two, and two lanes have half each.
pub const BUCKETS: u32 = 2048;
/// The most windows that one `msm_accumulate` serves.
pub const WINDOWS_PER_PASS: u32 = 8;
/// The terms that an MSM reads at a time. It always reads whole chunks of points and scalars.
pub const MSM_CHUNK: u32 = 16;
/// The scalars that `msm_pack` reads at a time, which is as many as a beat of its mask has bits.
pub const PACK_BLOCK: u32 = 8 * BEAT_BYTES as u32;
/// The most L2 instructions that the pairing engine holds.
pub const MICROCODE_WORDS: u32 = 2048;
/// The elements of Fp2 in each of the pairing engine's three banks.
pub const BANK_ENTRIES: u32 = 32;
/// The elements of Fp2 in the pairing engine's global bank.
pub const GLOBAL_ENTRIES: u32 = 256;
/// The entries that a pair of points takes, which is how far a call advances its arguments.
pub const PAIR_ENTRIES: u32 = 4;
/// The cycles of the pairing engine's adder.
pub const ADDER_LATENCY: u32 = 3;
/// The cycles of the pairing engine's multiplier.
pub const MULTIPLIER_LATENCY: u32 = 28;
/// The cycles of the pairing engine's divider.
pub const DIVIDER_LATENCY: u32 = 3073;

/// One of the 16 registers for addresses and counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

impl describe::Operand for Register {
    fn bits(self) -> u64 {
        self.0.into()
    }
}

instructions! {
    /// Waits as `fence` does, then stops the core. The last to stop ends the run and raises the interrupt.
    Halt = 1,
    /// Waits until every unit is idle and every write has been acknowledged.
    Fence = 2,
    /// Puts `value` in `target`.
    Set = 3 { target: Register = 4, value: u64 = 40 },
    /// Adds `value` to `target`, modulo 2^40.
    Add = 4 { target: Register = 4, value: u64 = 40 },
    /// Takes 1 from `target`, and jumps to instruction `to` unless that leaves 0.
    Loop = 5 { target: Register = 4, to: u32 = 10 },
    /// Loads `count` slots from `first` on, one beat each. Runs alone.
    Constants = 6 { address: Register = 4, first: Slot = 4, count: u32 = 4 },
    /// Zeroes the on-chip memory and the running sum. Runs alone.
    Wipe = 7,
    /// Waits as `fence` does, and then until the cycles since the start are a multiple of `period`, which is 2 or more.
    Pad = 8 { period: Register = 4 },

    /// Fills 2^`log_len` entries of the table with first·ratio^i, from its two slots. Earlier tiles must be
    /// fenced off; later `ntt`s and stores wait for it.
    Powers = 16 { name: Table = 2, log_len: u32 = 4 },
    /// Reads `count` scalars into the next free tile.
    Load = 17 {
        address: Register = 4, count: u32 = 12, layout: Layout = 2, log_rows: u32 = 4, log_stride: u32 = 6,
        part: Part = 2,
    },
    /// Transforms the columns of the next loaded tile, or just its first. Rows end in bit-reversed order.
    Ntt = 18 { log_rows: u32 = 4, on_coset: bool = 1, one_column: bool = 1 },
    /// Combines the first `rows` rows of the next loaded tile with those of its second half.
    Vector = 19 { operation: Lanewise = 3, rows: u32 = 8 },
    /// Writes `count` scalars of the next computed tile, and frees it.
    Store = 20 {
        address: Register = 4, count: u32 = 12, layout: Layout = 2, log_rows: u32 = 4, log_stride: u32 = 6,
        bit_reversed: bool = 1, twiddle: Twiddle = 2,
    },
    /// Writes `count` zeros, in order with the stores.
    Zero = 21 { address: Register = 4, count: u32 = 12 },

    /// Starts an MSM whose digits have `window_bits` bits, from 2 to 11. Runs alone, as all `msm` instructions do.
    MsmBegin = 32 { in_g2: bool = 1, window_bits: u32 = 4 },
    /// Empties the buckets, then adds each point to one for each of `windows` signed digits, from the scalar's
    /// `lowest_bit` up. Scalars are plain integers. With 256-bit elements two lanes take the windows in turn, and
    /// each lane's must fit in half of the buckets.
    MsmAccumulate = 33 {
        points: Register = 4, scalars: Register = 4, count: Register = 4, lowest_bit: Register = 4,
        windows: u32 = 4,
    },
    /// Folds each window's buckets into one point for each of its bits.
    MsmReduce = 34,
    /// Queues that point of each bit, from the top, for the running sum, which doubles itself and adds the point. It goes
    /// on doing so behind the next pass. Any instruction that is no part of a pass, nor `set`, `add` or `loop`, waits for it.
    MsmAggregate = 35,
    /// Writes the running sum's X, Y and Z, a beat each, and in G2 then their imaginary parts.
    MsmStore = 36 { address: Register = 4 },
    /// Reads `blocks` of 512 scalars, and a bit of the `mask` for each scalar. Writes those whose bit is set side by side, and
    /// then zeros up to a multiple of 16 scalars.
    MsmPack = 37 { source: Register = 4, mask: Register = 4, target: Register = 4, blocks: Register = 4 },

    /// Loads L2 instructions, eight to a beat. Runs alone, as the next three do.
    Microcode = 48 { address: Register = 4, beats: u32 = 9 },
    /// Reads `count` entries of the global bank from `index` on, with a beat for each part.
    GlobalLoad = 49 { address: Register = 4, index: u32 = 8, count: u32 = 9 },
    /// Writes them likewise.
    GlobalStore = 50 { address: Register = 4, index: u32 = 8, count: u32 = 9 },
    /// Runs the L2 routine at `start` as many `times`, on three places in the global bank. If it `advances`, `first`
    /// and `second` move on by four entries each time.
    Call = 51 { start: u32 = 11, result: u32 = 8, first: u32 = 8, second: u32 = 8, times: u32 = 7, advances: bool = 1 },
}

micro! {
    /// An L2 instruction puts the `operation` of `left` and `right` in `result`, each an index into its space. The next
    /// is issued after `pause` idle cycles, unless this one `is_last`, and then the routine ends with them.
    operation: Operation = 3, left_space: Space = 3, left: u32 = 5, right_space: Space = 3, right: u32 = 5,
    result_space: Space = 3, result: u32 = 5, pause: u32 = 12, is_last: bool = 1,
}

impl Operation {
    /// The unit that computes this operation.
    pub fn unit(self) -> Unit {
        match self {
            Self::Multiply => Unit::Multiplier,
            Self::Divide => Unit::Divider,
            _ => Unit::Adder,
        }
    }
}

impl Space {
    /// The three register banks, which hold a routine's own values.
    pub const BANKS: [Self; 3] = [Self::Bank0, Self::Bank1, Self::Bank2];
}

impl Unit {
    /// Every unit of the pairing engine.
    pub const ALL: [Self; 3] = [Self::Adder, Self::Multiplier, Self::Divider];

    /// The index in [`Space::Bypass`] of this unit's result, just at its latency or a cycle late.
    pub fn tap(self, is_late: bool) -> u32 {
        2 * self as u32 + u32::from(is_late)
    }
}

enumerations! {
    /// A constant. Field elements are in Montgomery form.
    Slot: 4 {
        /// The prime, below 2^383, and below 2^255 for tiles and narrow points
        Modulus = 0,
        /// −1/modulus mod 2^384
        Inverse = 1,
        /// The element 1
        One = 2,
        /// Byte 0 is 1 if elements have 384 bits and 0 for 256; byte 1 is G1's 3b, which is 3, 9 or 12; byte 2 is −u² in Fp2, 1 or 5
        Shape = 3,
        /// The real part of G2's 3b
        TwistReal = 4,
        /// Its imaginary part
        TwistImaginary = 5,
        /// The sum of the two
        TwistSum = 6,
        /// What `scale` multiplies by
        Factor = 7,
        /// The first entry of the roots
        RootsFirst = 8,
        /// Their ratio
        RootsRatio = 9,
        /// The first entry of the twiddles
        TwiddlesFirst = 10,
        /// Their ratio
        TwiddlesRatio = 11,
        /// The first entry of the steps
        StepsFirst = 12,
        /// Their ratio
        StepsRatio = 13,
    }
    /// One of three on-chip tables of up to 256 scalars.
    Table: 2 {
        /// For the butterflies: powers of the columns' root of unity, or on the coset of its square root
        Roots = 0,
        /// A factor for each row of a store
        Twiddles = 1,
        /// What advances each of those
        Steps = 2,
    }
    /// Where a tile's scalars lie in memory.
    Layout: 2 {
        /// Row after row, from any multiple of 32 bytes
        Rows = 0,
        /// Each row 2^`log_stride` bytes after the last
        Strided = 1,
        /// Column after column, of 2^`log_rows` each
        Columns = 2,
    }
    /// What a load fills.
    Part: 2 {
        /// The tile, from row 0
        Whole = 0,
        /// Its first half, and the next load goes to the same tile
        First = 1,
        /// Its second half, from row 128
        Second = 2,
    }
    /// What `vector` leaves in the first half, a, given the second, b.
    Lanewise: 3 {
        /// a
        Copy = 0,
        /// a + b
        Add = 1,
        /// a − b
        Subtract = 2,
        /// a·b
        Multiply = 3,
        /// a·factor
        Scale = 4,
    }
    /// What a store multiplies by.
    Twiddle: 2 {
        /// Nothing
        None = 0,
        /// Each row's twiddle
        Apply = 1,
        /// That, and the twiddle then takes a step: after each column of 64 rows or more, or else after the tile
        Advance = 2,
    }
    /// What an L2 instruction makes of a = a₀ + a₁u and b, in Fp2.
    Operation: 3 {
        /// a
        Copy = 0,
        /// a + b
        Add = 1,
        /// a − b
        Subtract = 2,
        /// −a
        Negate = 3,
        /// a₀ − a₁u
        Conjugate = 4,
        /// −a₁ + a₀u
        Rotate = 5,
        /// a·b
        Multiply = 6,
        /// a₀/b₀ as plain integers modulo the prime, or 0 if b₀ is 0
        Divide = 7,
    }
    /// Where an L2 operand or result is. A bank takes one write a cycle, and has it two cycles after the unit's latency.
    Space: 3 {
        /// A register bank
        Bank0 = 0,
        /// Another
        Bank1 = 1,
        /// The third
        Bank2 = 2,
        /// The global bank, from its first entry
        Constant = 3,
        /// The global bank, from the call's `result`
        Result = 4,
        /// From its `first`
        First = 5,
        /// From its `second`
        Second = 6,
        /// Index 2n forwards the result of unit n just at its latency, and 2n + 1 a cycle later. As a result, nowhere
        Bypass = 7,
    }
    /// What computes an L2 operation, and its latency in cycles.
    Unit: 2 {
        /// 3, pipelined
        Adder = 0,
        /// 28, pipelined, on four PEs
        Multiplier = 1,
        /// 3,073, one at a time
        Divider = 2,
    }
    /// A 32-bit register of the host's, by byte offset. A 64-bit value has its high half 4 bytes on.
    Csr: 8 {
        /// Reads "PRVD"
        Id = 0x00,
        /// Reads the design's version
        Version = 0x04,
        /// Takes a command
        Command = 0x08,
        /// Reads the state
        State = 0x0c,
        /// Bit 0 lets the end of a run raise the interrupt
        InterruptEnable = 0x10,
        /// The length in instructions of the longest program, up to 1,024
        ProgramLength = 0x14,
        /// The address of core 0's program, 64 bits. Each further core's lies 16 KiB on
        Program = 0x18,
        /// Reads the cycles of the last run, 64 bits
        Cycles = 0x20,
        /// Reads the cycles in which a PE took operands, summed over all PEs
        BusyPes = 0x28,
        /// Reads the cycles in which a read was awaited or a write was refused
        MemoryStalls = 0x30,
        /// Reads the cycles in which a point waited for the arbiter
        BucketStalls = 0x38,
        /// Reads the number of cores
        Cores = 0x40,
        /// Bit n lets `start` start core n. It is 1 after a reset
        CoreMask = 0x44,
    }
    /// What the host can ask.
    Command: 2 {
        /// Clears the counters, and has each core in the mask fetch and run its program, unless a run is under way
        Start = 1,
        /// Stops the run, once the transfers under way have ended
        Abort = 2,
        /// Lowers the interrupt, and returns to idle
        Acknowledge = 3,
    }
    /// What the processor is doing. All but the first two end a run.
    State: 3 {
        /// Nothing
        Idle = 0,
        /// A program
        Running = 1,
        /// Every core that started has reached `halt`
        Halted = 2,
        /// The host stopped it
        Aborted = 3,
        /// It met an unknown opcode, an operand out of range, or the end of the program
        IllegalInstruction = 4,
        /// Memory answered with an error
        BusError = 5,
    }
}
