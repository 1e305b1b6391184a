//! The operators for secret keys on the RTL: their cycles, and what they leave. `--nocapture` shows the figures.

use ark_ec::AffineRepr;
use ark_ff::{Field, UniformRand};
use proverd_algebra::{Bls12_377, Bls12_381, Bn254, PairingCurve, PrimeLimbs, jubjub};
use proverd_engine::{
    InFq, InG1, InG2, PointElement, Program, ProgramBuilder, Scalars, Trust,
    conformance::{random_points, random_scalars},
};
use proverd_processor::{
    Countermeasures, Port, Processor,
    isa::{Assembler, BANK_ENTRIES, GLOBAL_ENTRIES, Instruction, Micro, Operation, Register, Space},
    model,
};
use rand::{SeedableRng, rngs::StdRng};

use crate::common::{UNPROTECTED, cycles, run_checked, run_words, simulator, watched::Watched};

fn telling_scalars<F: Field>() -> [F; 5] {
    let rng = &mut StdRng::seed_from_u64(1);
    [F::ZERO, F::ONE, -F::ONE, F::rand(rng), F::rand(rng)]
}

fn multiplication<E: PairingCurve, K: PointElement<E>>(scalar: E::Fr, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let (point, scalar) =
        (program.input::<K>(random_points(1, &mut rand::thread_rng())), program.input(vec![scalar]));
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

/// All of the programs take one count of cycles, which the model knows.
fn take_equally_long(name: &str, programs: &[Program], countermeasures: Countermeasures) -> u64 {
    let device = Processor::with(simulator(0), countermeasures);
    let counts = Vec::from_iter(programs.iter().map(|program| cycles(&run_checked(&device, program))));
    let modelled = model::cycles_with(&programs[0], 1, countermeasures);
    println!("{name}: {counts:?} simulated, {modelled} modelled");
    assert!(counts.iter().all(|&count| count == counts[0]), "{name}: {counts:?}");
    assert!((modelled as f64 / counts[0] as f64 - 1.0).abs() <= 0.05, "{name}");
    counts[0]
}

#[test]
fn a_multiplication_takes_the_same_cycles_for_any_scalar() {
    let on_jubjub = telling_scalars().map(|scalar| {
        on_bls12_381(|program| {
            let (point, scalar) =
                (program.input(vec![jubjub::Point::generator()]), program.input(vec![scalar]));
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
            let rng = &mut StdRng::seed_from_u64(seed);
            let (g1, g2) = (program.input(random_points(1, rng)), program.input(random_points(1, rng)));
            let value = program.secret_pairing(g1, g2);
            program.output(value);
        })
    });
    let (usual, blinding) =
        (Countermeasures::USUAL, Countermeasures { blinds_pairings: true, ..Countermeasures::USUAL });
    let one_multiplication = take_equally_long("in G1", &multiplications::<Bls12_381, InG1>().1[..1], usual);
    let [plain, blinded] = [("pairing", usual), ("blinded pairing", blinding)]
        .map(|(name, each)| take_equally_long(name, &programs, each));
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
        let rng = &mut StdRng::seed_from_u64(1);
        let (element, scalars) =
            (program.input::<InFq>(random_scalars(2, rng)), program.input::<Scalars>(random_scalars(2, rng)));
        let (points, squares) = (program.map_to_g1(&[element]), program.mul(scalars, scalars));
        let products = program.secret_mul(points, squares);
        let sum = program.msm(products, scalars);
        program.output(sum);
    });
    run_checked(&Processor::new(simulator(1)), &program);
}

/// The global bank, and then each of the others, which are copied into it.
fn banks(board: &mut Watched) -> Vec<u8> {
    let (address, mut code, mut words) = (Register(0), Assembler::default(), Vec::new());
    let (microcode, target, bytes) = (4096, 8192, 128 * (GLOBAL_ENTRIES + 3 * BANK_ENTRIES) as usize);
    code.set(address, target);
    code.emit(Instruction::GlobalStore { address, index: 0, count: GLOBAL_ENTRIES });
    code.set(address, microcode);
    code.emit(Instruction::Microcode { address, beats: 3 * BANK_ENTRIES / 8 });
    for bank in [Space::Bank0, Space::Bank1, Space::Bank2] {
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
            pause: 2,
            is_last: index == BANK_ENTRIES - 1,
        };
        words.extend((0..BANK_ENTRIES).map(|index| copy(index).encode().to_le_bytes()));
    }
    code.set(address, target + 128 * u64::from(GLOBAL_ENTRIES));
    code.emit(Instruction::GlobalStore { address, index: 0, count: 3 * BANK_ENTRIES });
    board.write_memory(microcode, words.as_flattened()).unwrap();
    run_words(board, &code.finish()).unwrap();
    let mut banks = vec![0; bytes];
    board.read_memory(target, &mut banks).unwrap();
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
        let (global, local) = (..128 * GLOBAL_ENTRIES as usize, 128 * GLOBAL_ENTRIES as usize..);
        [first[global] != second[global], first[local.clone()] != second[local]]
    };
    assert_eq!(differences(Trust::TRUSTED), [true; 2]);
    assert_eq!(differences(Trust::SECRETS), [false; 2]);
}

#[test]
fn the_scalar_itself_never_reaches_the_device() {
    let (mut board, scalar) =
        (Watched::new(0, 1 << 20), <Bls12_381 as PairingCurve>::Fr::rand(&mut StdRng::seed_from_u64(1)));
    let device = Processor::new(board.clone());
    let mut is_there_after = |program| {
        run_checked(&device, &program);
        let mut memory = vec![0; 1 << 20];
        board.read_memory(0, &mut memory).unwrap();
        let form = scalar.montgomery_form().0.map(u64::to_le_bytes);
        memory.chunks(32).any(|word| word == form.as_flattened())
    };
    assert!(!is_there_after(multiplication::<Bls12_381, InG1>(scalar, Trust::TRUSTED)));
    assert!(is_there_after(on_bls12_381(|program| {
        let scalar = program.input::<Scalars>(vec![scalar]);
        program.add(scalar, scalar);
    })));
}
