//! The multiplier, the modular adders, the point adder and the arbiter by themselves. The benches are in `benches/`.

use std::{
    collections::BTreeMap,
    fmt::Write as _,
    io::{Seek, Write},
    path::Path,
    process::Command,
};

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{Field, PrimeField, UniformRand, Zero};
use num_bigint::BigUint;
use proverd_algebra::{BaseField, Curve, Group, PairingCurve, Point, PrimeLimbs, with_curve};
use proverd_processor::simulator::build::Recipe;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};

/// The numbers on each line that the bench prints.
fn run(top: &str, source: &str, input: &str) -> Vec<Vec<BigUint>> {
    let files = [("bench.sv", source), ("clock.cpp", include_str!("../benches/clock.cpp"))];
    let recipe = Recipe { top, files: &files, arguments: &["bench.sv", "clock.cpp"], options: &[] };
    let bench =
        recipe.build(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap_or_else(|error| panic!("{error}"));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let output = Command::new(bench).stdin(file).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}");
    let numbers =
        |line: &str| line.split(' ').map(|word| BigUint::parse_bytes(word.as_bytes(), 16)).collect();
    text.lines().filter_map(numbers).collect()
}

fn power_of_two(bits: u64) -> BigUint {
    BigUint::from(1u8) << bits
}

/// "wide modulus inverse".
fn field_header(p: &BigUint, width: u64) -> String {
    let tile = power_of_two(128);
    format!("{} {p:x} {:x}", u8::from(width > 256), &tile - p.modinv(&tile).unwrap())
}

/// Random pairs, and those on the edges of limbs, digits and the field.
fn operands(p: &BigUint, rng: &mut StdRng) -> Vec<[BigUint; 2]> {
    let powers: Vec<_> = (0..p.bits() - 1).map(power_of_two).collect();
    let mut edges = vec![0u8.into(), 1u8.into(), p - 1u8, p - 2u8, p >> 1, (p >> 1) + 1u8];
    for bits in [26, 32, 52, 128, 256].into_iter().filter(|&bits| bits < p.bits()) {
        edges.extend([power_of_two(bits) - 1u8, p - power_of_two(bits)]);
    }
    let mut random = || BigUint::from_bytes_le(&[(); 64].map(|()| rng.r#gen())) % p;
    let mut pairs: Vec<_> = (0..2000).map(|_| [random(), random()]).collect();
    for a in edges.iter().chain(&powers) {
        for b in edges.iter().chain(powers.choose_multiple(rng, 8)) {
            pairs.extend([[a.clone(), b.clone()], [b.clone(), a.clone()]]);
        }
    }
    pairs
}

/// Two operands and what `results` makes of them. If `split`, each lane gets all the pairs, in an order of its own.
fn cases<const N: usize>(
    p: &BigUint,
    split: bool,
    results: impl Fn(&BigUint, &BigUint) -> [BigUint; N],
) -> Vec<Vec<BigUint>> {
    let rng = &mut StdRng::seed_from_u64(p.bits());
    let case = |[a, b]: [BigUint; 2]| [a.clone(), b.clone()].into_iter().chain(results(&a, &b)).collect();
    let mut cases: Vec<Vec<_>> = operands(p, rng).into_iter().map(case).collect();
    if split {
        let mut upper = cases.clone();
        upper.shuffle(rng);
        for (lower, upper) in cases.iter_mut().flatten().zip(upper.iter().flatten()) {
            *lower |= upper << 256;
        }
    }
    cases
}

/// The curves' fields, the largest moduli that the hardware takes, and a narrow one in wide mode.
fn for_each_field(check: impl Fn(&BigUint, u64, bool)) {
    let mut fields =
        vec![(power_of_two(383) - 1u8, 384), (power_of_two(255) - 1u8, 256), (power_of_two(200) + 1u8, 384)];
    for curve in Curve::ALL {
        with_curve!(curve, E => {
            fields.push((<E as PairingCurve>::Fr::MODULUS.into(), 256));
            fields.push((<E as PairingCurve>::Fq::MODULUS.into(), 8 * curve.coordinate_bytes() as u64));
        });
    }
    for (p, width) in fields {
        check(&p, width, false);
        if width == 256 {
            check(&p, width, true);
        }
    }
}

fn assert_lines(found: &[Vec<BigUint>], expected: &[Vec<BigUint>], p: &BigUint, split: bool) {
    assert_eq!(found.len(), expected.len());
    let wrong = found.iter().zip(expected).find(|(found, expected)| found != expected);
    assert_eq!(wrong, None, "mod {p:x}, split: {split}");
}

#[test]
fn the_multiplier_agrees_with_big_integers_in_17_cycles_in_one_lane_or_two() {
    for_each_field(|p, width, split| {
        let (rng, unit) = (&mut StdRng::seed_from_u64(width), power_of_two(width).modinv(p).unwrap());
        let mut input = format!("{} {}", u8::from(split), field_header(p, width));
        let (mut expected, mut cycle) = (Vec::new(), 0u32);
        for case in cases(p, split, |a, b| [a * b * &unit % p]) {
            let (a, b) = (&case[0], &case[1]);
            while rng.gen_ratio(1, 8) {
                write!(input, "\n0 {b:x} {a:x}").unwrap();
                cycle += 1;
            }
            write!(input, "\n1 {a:x} {b:x}").unwrap();
            expected.push(vec![(cycle + 17).into(), case[2].clone()]);
            cycle += 1;
        }
        let products = run("multiplier_bench", include_str!("../benches/multiplier_bench.sv"), &input);
        assert_lines(&products, &expected, p, split);
    });
}

#[test]
fn no_carry_or_borrow_of_a_modular_adder_leaves_its_lane() {
    for_each_field(|p, _, split| {
        let (mut input, mut expected) = (format!("{} {p:x}", u8::from(split)), Vec::new());
        for case in cases(p, split, |a, b| [(a + b) % p, (a + p - b) % p]) {
            write!(input, "\n{:x} {:x}", case[0], case[1]).unwrap();
            expected.push(case[2..].to_vec());
        }
        assert_lines(
            &run("lanes_bench", include_str!("../benches/lanes_bench.sv"), &input),
            &expected,
            p,
            split,
        );
    });
}

type Prime<G> = <<G as ark_ec::CurveConfig>::BaseField as Field>::BasePrimeField;

fn montgomery<F: PrimeLimbs>(value: F) -> BigUint {
    value.montgomery_form().into()
}

fn parts<F: BaseField>(value: F) -> Vec<BigUint> {
    value.to_base_prime_field_elements().map(montgomery).collect()
}

/// One number for each cycle, with a random Z.
fn projective<G: Group>(point: Point<G>, rng: &mut StdRng) -> Vec<BigUint> {
    let scale = G::BaseField::rand(rng);
    let zero = G::BaseField::zero();
    let [x, y, z] = point.xy().map_or([zero, scale, zero], |(x, y)| [x * scale, y * scale, scale]).map(parts);
    (0..x.len()).map(|part| &x[part] | &y[part] << 384 | &z[part] << 768).collect()
}

fn adds<G: Group>(small_b3: u8, nonresidue: u8) {
    let (rng, degree) = (&mut StdRng::seed_from_u64(1), G::BaseField::DEGREE);
    let (p, q) = (Point::<G>::rand(rng), Point::<G>::rand(rng));
    let few = [p, -p, q, (p + p).into_affine(), (-p - q).into_affine(), Point::<G>::zero()];
    let pairs: Vec<_> = (0..4).flat_map(|_| few).flat_map(|a| few.map(|b| (a, b))).collect();

    let b3: Vec<_> = (G::COEFF_B * G::BaseField::from(3u8)).to_base_prime_field_elements().collect();
    let [real, imaginary, sum] = [b3[0], b3[degree - 1], b3[0] + b3[degree - 1]].map(montgomery);
    let field = field_header(&Prime::<G>::MODULUS.into(), 8 * Prime::<G>::BYTES as u64);
    let mut input =
        format!("{} {field} {small_b3:x} {nonresidue} {real:x} {imaginary:x} {sum:x}", degree - 1);
    let (turn, latency) = if degree == 1 { (1, 46) } else { (4, 77) };
    let lanes = if Prime::<G>::BYTES == 32 { 2 } else { 1 };
    // The lanes go through the pairs from opposite ends, and each rests now and then, with junk at its inputs.
    let junk = power_of_two(3 * 384) - 1u8;
    let mut waiting = [pairs.clone(), pairs.into_iter().rev().filter(|_| lanes == 2).collect()];
    let (mut started, mut cycle) = ([Vec::new(), Vec::new()], 0usize);
    while waiting.iter().any(|pairs| !pairs.is_empty()) {
        let operands = [0, 1].map(|lane| {
            let (a, b) = waiting[lane].pop_if(|_| rng.gen_ratio(5, 6))?;
            started[lane].push((a, b, cycle));
            Some([projective(a, rng), projective(b, rng)])
        });
        for (part, lane) in (0..turn).flat_map(|part| [(part, 0), (part, 1)]) {
            match &operands[lane] {
                Some([a, b]) if part < degree => write!(input, "\n1 {:x} {:x}", a[part], b[part]).unwrap(),
                _ => write!(input, "\n0 {junk:x} {junk:x}").unwrap(),
            }
        }
        cycle += turn;
    }

    let mut lines = run("adder_bench", include_str!("../benches/adder_bench.sv"), &input);
    lines.sort_by_key(|line| line[0].clone());
    assert_eq!(lines.len(), degree * lanes * 4 * few.len().pow(2));
    let started =
        started.into_iter().enumerate().flat_map(|(lane, sums)| sums.into_iter().map(move |sum| (lane, sum)));
    for (lines, (lane, (a, b, start))) in lines.chunks(degree).zip(started) {
        let [x, y, z] = [2, 3, 4].map(|column| {
            let part = |line: usize| {
                let mut bytes = lines[line][column].to_bytes_le();
                assert!(bytes.len() <= Prime::<G>::BYTES, "the other lane shows");
                bytes.resize(Prime::<G>::BYTES, 0);
                Prime::<G>::from_montgomery_le(&bytes).ok_or("it is not reduced")
            };
            G::BaseField::try_from_parts(part).unwrap()
        });
        assert_eq!(lines[0][..2], [lane.into(), (start + latency).into()]);
        assert_eq!(z.inverse().map(|unit| (x * unit, y * unit)), (a + b).into_affine().xy());
        assert!(!y.is_zero() && (x.is_zero() || !z.is_zero()), "it is no projective point");
    }
}

#[test]
fn the_adder_is_complete_in_both_groups_and_both_lanes() {
    for (curve, small_b3, nonresidue) in
        [(Curve::Bn254, 9, 1), (Curve::Bls12_381, 12, 1), (Curve::Bls12_377, 3, 5)]
    {
        with_curve!(curve, E => {
            adds::<<E as PairingCurve>::G1>(small_b3, nonresidue);
            adds::<<E as PairingCurve>::G2>(small_b3, nonresidue);
        });
    }
}

#[test]
fn the_arbiter_loses_no_point_and_keeps_its_pace_however_they_collide() {
    type Pattern = fn(u32, &mut StdRng) -> u32;
    // With the most turns for each point, apart from the last merges.
    let patterns: [(&str, Pattern, f64); 6] = [
        ("all in one bucket", |_, _| 5, 1.0),
        ("two in turn", |i, _| i % 2, 2.0),
        ("a few", |_, rng| rng.gen_range(0..7), 2.0),
        ("as many as the adder holds", |i, _| i % 49, 2.0),
        ("runs", |i, _| i / 30 % 1024, 2.0),
        ("all over", |_, rng| rng.gen_range(0..1024), 1.06),
    ];
    for (in_g2, turn, latency) in [(0, 1.0, 46), (1, 4.0, 77)] {
        for (name, pattern, turns) in patterns {
            let (rng, mut expected) = (&mut StdRng::seed_from_u64(1), BTreeMap::<u32, u64>::new());
            let mut input = format!("{in_g2} {latency:x}");
            for i in 0..20_000 {
                let (bucket, value) = (pattern(i, rng), u64::from(rng.r#gen::<u32>()));
                write!(input, "\n{bucket:x} {value:x}").unwrap();
                (0..=in_g2)
                    .for_each(|part| *expected.entry((bucket << in_g2) + part).or_default() += value << part);
            }
            let lines = run("arbiter_bench", include_str!("../benches/arbiter_bench.sv"), &input);
            let number = |value: &BigUint| u64::try_from(value).unwrap();
            let sums: BTreeMap<_, _> =
                lines[1..].iter().map(|line| (number(&line[0]) as u32, number(&line[1]))).collect();
            assert_eq!(sums, expected, "{name}");
            let cycles = number(&lines[0][0]) as f64;
            assert!(
                cycles <= 20_000.0 * turn * turns + 9.0 * f64::from(latency),
                "{name} took {cycles} cycles"
            );
        }
    }
}
