//! `msm_pack` by itself, against a filter on the host.

use proverd_processor::{
    Board,
    assembler::Assembler,
    isa::{Instruction, MSM_CHUNK, PACK_BLOCK, Register},
    simulator::Simulator,
};
use rand::{Rng, rngs::StdRng};

use crate::common::{run_code, seeded, simulator};

type Scalar = [u8; 32];
/// Whether the scalar with this index is selected.
type Pattern = fn(usize, &mut StdRng) -> bool;

const BLOCKS: usize = 5;
const LEN: usize = BLOCKS * PACK_BLOCK as usize;
// None of these starts a page, so some bursts are cut in two.
const MASK_AT: u64 = 0x1fc0;
const SOURCE_AT: u64 = 0x1_0040;
const TARGET_AT: u64 = 0x4_0080;
/// What the target holds beforehand.
const UNTOUCHED: Scalar = [0xaa; 32];

const PATTERNS: [(&str, Pattern); 9] = [
    ("none", |_, _| false),
    ("all", |_, _| true),
    ("all but the first", |index, _| index > 0),
    ("the last", |index, _| index == LEN - 1),
    ("one short of a chunk", |index, _| index < MSM_CHUNK as usize - 1),
    ("the odd ones", |index, _| index % 2 == 1),
    ("a few", |_, rng| rng.gen_ratio(1, 50)),
    ("half", |_, rng| rng.r#gen()),
    ("most", |_, rng| rng.gen_ratio(49, 50)),
];

fn code() -> Vec<u8> {
    let [source, mask, target, blocks] = [0, 1, 2, 3].map(Register);
    let mut code = Assembler::default();
    code.set(source, SOURCE_AT);
    code.set(mask, MASK_AT);
    code.set(target, TARGET_AT);
    code.set(blocks, BLOCKS as u64);
    // The second finds the packer as the first has left it.
    code.repeat(2, |code| code.emit(Instruction::MsmPack { source, mask, target, blocks }));
    code.finish()
}

#[test]
fn the_selected_scalars_and_their_padding_are_written_at_the_pace_of_the_port() {
    for stall_seed in 0..3 {
        let rng = &mut seeded(stall_seed);
        let mut port = Simulator { memory_bytes: 1 << 20, ..simulator(stall_seed) }.open().unwrap();
        let scalars: Vec<Scalar> = (0..LEN).map(|_| rng.r#gen()).collect();
        port.write_memory(SOURCE_AT, scalars.as_flattened()).unwrap();

        for (name, is_selected) in PATTERNS {
            let mut mask = [0u8; LEN / 8];
            let mut expected = Vec::new();
            for index in (0..LEN).filter(|&index| is_selected(index, rng)) {
                mask[index / 8] |= 1 << (index % 8);
                expected.push(scalars[index]);
            }
            expected.resize(expected.len().next_multiple_of(MSM_CHUNK as usize), [0; 32]);
            expected.resize(2 * LEN, UNTOUCHED);

            let mut target = vec![UNTOUCHED; 2 * LEN];
            port.write_memory(TARGET_AT, target.as_flattened()).unwrap();
            port.write_memory(MASK_AT, &mask).unwrap();
            let cycles = run_code(&mut *port, &code()).unwrap();
            port.read_memory(TARGET_AT, target.as_flattened_mut()).unwrap();
            assert!(target == expected, "{name}, with the stalls of seed {stall_seed}");
            if stall_seed == 0 {
                // Twice half a cycle for each scalar, and the latencies.
                assert!(cycles < LEN as u64 + 500, "{name} took {cycles} cycles");
            }
        }
    }
}
