//! The operators for secret keys on the RTL: their cycles, and what they leave. `--nocapture` shows the figures.

use ark_ec::AffineRepr;
use ark_ff::{Field, UniformRand};
use proverd_algebra::{Bls12_377, Bls12_381, Bn254, PairingCurve, PrimeLimbs, jubjub};
use proverd_engine::{
    InFq, InG1, InG2, PointElement, Program, ProgramBuilder, Scalars, Trust,
    random::{random_points, random_scalars},
};
use proverd_processor::{
    Countermeasures, Port, Processor,
    assembler::Assembler,
    isa::{
        ADDER_LATENCY, BANK_ENTRIES, BEAT_BYTES, GLOBAL_ENTRIES, Instruction, Micro, Operation, Register,
        Space, WORDS_PER_BEAT,
    },
    model,
};

use crate::common::{
    MODEL_TOLERANCE, UNPROTECTED, cycles, model_error, run_checked, run_code, seeded, simulator,
    watched::Watched,
};

/// The size of a bank's entry once it is stored.
const ENTRY_BYTES: usize = 2 * BEAT_BYTES as usize;
const GLOBAL_BANK_BYTES: usize = GLOBAL_ENTRIES as usize * ENTRY_BYTES;

/// The values on which code that branched would differ most, and two random ones.
fn telling_scalars<F: Field>() -> [F; 5] {
    let rng = &mut seeded(1);
    [F::ZERO, F::ONE, -F::ONE, F::rand(rng), F::rand(rng)]
}

fn multiplication<E: PairingCurve, K: PointElement<E>>(scalar: E::Fr, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let point = program.input::<K>(random_points(1, &mut rand::thread_rng()));
    let scalar = program.input(vec![scalar]);
    let product = program.secret_mul(point, scalar);
    program.output(product);
    program.finish()
}

fn multiplications<E: PairingCurve, K: PointElement<E>>() -> (String, Vec<Program>) {
    let programs = telling_scalars().map(|scalar| multiplication::<E, K>(scalar, Trust::TRUSTED));
    (format!("{} {:?}", E::CURVE, K::KIND), programs.into())
}

fn on_bls12_381(build: impl Fn(&mut ProgramBuilder<Bls12_381>)) -> Program {
    let mut program = ProgramBuilder::default().needing(Trust::TRUSTED);
    build(&mut program);
    program.finish()
}

/// Asserts that all of the programs take one count of cycles, which the model knows, and gives that count.
fn take_equally_long(name: &str, programs: &[Program], countermeasures: Countermeasures) -> u64 {
    let device = Processor::with(simulator(0), countermeasures);
    let mut counts = Vec::new();
    for program in programs {
        counts.push(cycles(&run_checked(&device, program)));
    }
    let modelled = model::cycles_with(&programs[0], 1, countermeasures);
    println!("{name}: {counts:?} simulated, {modelled} modelled");
    assert!(counts.iter().all(|&count| count == counts[0]), "{name}: {counts:?}");
    assert!(model_error(modelled, counts[0]).abs() <= MODEL_TOLERANCE, "{name}");
    counts[0]
}

#[test]
fn a_multiplication_takes_the_same_cycles_for_any_scalar() {
    let on_jubjub = telling_scalars().map(|scalar| {
        on_bls12_381(|program| {
            let point = program.input(vec![jubjub::Point::generator()]);
            let scalar = program.input(vec![scalar]);
            let product = program.jubjub_mul(point, scalar);
            program.output(product);
        })
    });
    for (name, programs) in [
        multiplications::<Bls12_381, InG1>(),
        multiplications::<Bls12_381, InG2>(),
        multiplications::<Bls12_377, InG2>(),
        multiplications::<Bn254, InG1>(),
        ("Jubjub".into(), on_jubjub.into()),
    ] {
        take_equally_long(&name, &programs, Countermeasures::USUAL);
        take_equally_long(&format!("{name}, unprotected"), &programs[..3], UNPROTECTED);
    }
}

#[test]
fn a_blinded_pairing_has_the_same_value_and_costs_two_multiplications() {
    let programs = [1, 2].map(|seed| {
        on_bls12_381(|program| {
            let rng = &mut seeded(seed);
            let g1 = program.input(random_points(1, rng));
            let g2 = program.input(random_points(1, rng));
            let value = program.secret_pairing(g1, g2);
            program.output(value);
        })
    });
    let usual = Countermeasures::USUAL;
    let blinding = Countermeasures { blinds_pairings: true, ..usual };
    let (_, in_g1) = multiplications::<Bls12_381, InG1>();
    let one_multiplication = take_equally_long("in G1", &in_g1[..1], usual);
    let plain = take_equally_long("pairing", &programs, usual);
    let blinded = take_equally_long("blinded pairing", &programs, blinding);
    assert_eq!(blinded, plain + 2 * one_multiplication);
}

#[test]
fn the_map_takes_the_same_cycles_for_any_element() {
    let programs = telling_scalars().map(|element| {
        on_bls12_381(|program| {
            let element = program.input::<InFq>(vec![element]);
            let point = program.map_to_g1(&[element, element]);
            program.output(point);
        })
    });
    take_equally_long("map to G1", &programs, Countermeasures::USUAL);
}

#[test]
fn products_come_from_and_go_to_other_operators() {
    let program = on_bls12_381(|program| {
        let rng = &mut seeded(1);
        let element = program.input::<InFq>(random_scalars(2, rng));
        let scalars = program.input::<Scalars>(random_scalars(2, rng));
        let points = program.map_to_g1(&[element]);
        let squares = program.mul(scalars, scalars);
        let products = program.secret_mul(points, squares);
        let sum = program.msm(products, scalars);
        program.output(sum);
    });
    run_checked(&Processor::new(simulator(1)), &program);
}

/// Reads the global bank, and then each of the others by way of the global one.
fn banks(board: &mut Watched) -> Vec<u8> {
    const MICROCODE_AT: u64 = 4096;
    const BANKS_AT: u64 = 8192;
    const LOCAL_ENTRIES: u32 = 3 * BANK_ENTRIES;

    let address = Register(0);
    let mut code = Assembler::default();
    let mut words = Vec::new();
    code.set(address, BANKS_AT);
    code.emit(Instruction::GlobalStore { address, index: 0, count: GLOBAL_ENTRIES });
    code.set(address, MICROCODE_AT);
    code.emit(Instruction::Microcode { address, beats: LOCAL_ENTRIES / WORDS_PER_BEAT });
    for bank in Space::BANKS {
        let start = words.len() as u32;
        code.emit(Instruction::Call { start, result: start, first: 0, second: 0, times: 1, advances: false });
        let copy = |index| Micro {
            operation: Operation::Copy,
            left_space: bank,
            left: index,
            right_space: bank,
            right: index,
            result_space: Space::Result,
            result: index,
            pause: ADDER_LATENCY + 1,
            is_last: index == BANK_ENTRIES - 1,
        };
        words.extend((0..BANK_ENTRIES).map(|index| copy(index).encode().to_le_bytes()));
    }
    code.set(address, BANKS_AT + GLOBAL_BANK_BYTES as u64);
    code.emit(Instruction::GlobalStore { address, index: 0, count: LOCAL_ENTRIES });
    board.write_memory(MICROCODE_AT, words.as_flattened()).unwrap();
    run_code(board, &code.finish()).unwrap();
    let mut banks = vec![0; GLOBAL_BANK_BYTES + LOCAL_ENTRIES as usize * ENTRY_BYTES];
    board.read_memory(BANKS_AT, &mut banks).unwrap();
    banks
}

#[test]
fn the_pairing_engine_keeps_nothing_of_a_secret_program() {
    let differences = |needs| {
        let [first, second] = [1u8, 2].map(|scalar| {
            let mut board = Watched::new(0, 1 << 20);
            let device = Processor::new(board.clone());
            run_checked(&device, &multiplication::<Bls12_381, InG2>(scalar.into(), needs));
            banks(&mut board)
        });
        let (first_global, first_local) = first.split_at(GLOBAL_BANK_BYTES);
        let (second_global, second_local) = second.split_at(GLOBAL_BANK_BYTES);
        [first_global != second_global, first_local != second_local]
    };
    assert_eq!(differences(Trust::TRUSTED), [true; 2]);
    assert_eq!(differences(Trust::SECRETS), [false; 2]);
}

#[test]
fn the_scalar_itself_never_reaches_the_device() {
    let mut board = Watched::new(0, 1 << 20);
    let scalar = <Bls12_381 as PairingCurve>::Fr::rand(&mut seeded(1));
    let device = Processor::new(board.clone());
    let mut is_there_after = |program| {
        run_checked(&device, &program);
        let mut memory = vec![0; 1 << 20];
        board.read_memory(0, &mut memory).unwrap();
        let form = scalar.montgomery_form().0.map(u64::to_le_bytes);
        memory.chunks(32).any(|word| word == form.as_flattened())
    };
    assert!(!is_there_after(multiplication::<Bls12_381, InG1>(scalar, Trust::TRUSTED)));
    // An ordinary operator does leave it there, which shows that the search can find it.
    let addition = on_bls12_381(|program| {
        let scalar = program.input::<Scalars>(vec![scalar]);
        program.add(scalar, scalar);
    });
    assert!(is_there_after(addition));
}
