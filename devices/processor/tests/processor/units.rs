//! The multiplier, the modular adders, the point adder and the arbiter by themselves. The benches are in `benches/`.

use std::{
    collections::BTreeMap,
    fmt::Write as _,
    io::{Seek, Write},
    process::Command,
};

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{Field, PrimeField, UniformRand, Zero};
use num_bigint::BigUint;
use proverd_algebra::{BaseField, Curve, Group, PairingCurve, Point, PrimeLimbs, with_curve};
use proverd_processor::simulator::build::Recipe;
use rand::{Rng, rngs::StdRng, seq::SliceRandom};

use crate::common::{build, seeded};

/// The cycles of the multiplier.
const MULTIPLIER_LATENCY: u32 = 21;

/// The pace of the point adder, in cycles.
#[derive(Clone, Copy)]
struct AdderTiming {
    /// From one pair of points to the next.
    turn: usize,
    latency: usize,
}

const IN_G1: AdderTiming = AdderTiming { turn: 1, latency: 71 };
const IN_G2: AdderTiming = AdderTiming { turn: 4, latency: 115 };

/// Builds and runs a bench, and gives the hexadecimal numbers on each line that it prints.
fn run(top: &str, source: &str, input: &str) -> Vec<Vec<BigUint>> {
    let files = [("bench.sv", source), ("clock.cpp", include_str!("../benches/clock.cpp"))];
    let recipe = Recipe { top, files: &files, arguments: &["bench.sv", "clock.cpp"], options: &[] };
    let bench = build(&recipe);
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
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

/// The words that describe a field to a bench: whether it is wide, its modulus, and −1/modulus mod 2^384.
fn field_header(p: &BigUint, width: u64) -> String {
    let is_wide = u8::from(width > 256);
    let radix = power_of_two(384);
    let inverse = &radix - p.modinv(&radix).unwrap();
    format!("{is_wide} {p:x} {inverse:x}")
}

/// Random pairs, and those on the edges of limbs, digits and the field.
fn operands(p: &BigUint, rng: &mut StdRng) -> Vec<[BigUint; 2]> {
    let powers: Vec<_> = (0..p.bits() - 1).map(power_of_two).collect();
    let mut edges = vec![0u8.into(), 1u8.into(), p - 1u8, p - 2u8, p >> 1, (p >> 1) + 1u8];
    for bits in [17, 26, 32, 52, 64, 128, 192, 256, 320].into_iter().filter(|&bits| bits < p.bits()) {
        edges.extend([power_of_two(bits) - 1u8, p - power_of_two(bits)]);
    }
    let mut random = || BigUint::from_bytes_le(&[(); 64].map(|()| rng.r#gen())) % p;
    let mut pairs: Vec<_> = (0..2000).map(|_| [random(), random()]).collect();
    // Words of all ones or none make the longest carries, and the largest columns of either sign.
    let mut patchy = || {
        let words = [(); 12].map(|()| *[0, u32::MAX, u32::MAX, rng.r#gen()].choose(rng).unwrap());
        BigUint::from_slice(&words) % power_of_two(p.bits()) % p
    };
    pairs.extend((0..2000).map(|_| [patchy(), patchy()]));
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
    let rng = &mut seeded(p.bits());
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

/// Calls `check` with a modulus, its width, and whether the unit is split into two lanes.
///
/// It covers the curves' fields, the largest moduli that the hardware takes, and a narrow one in wide mode.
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
fn the_multiplier_agrees_with_big_integers_in_21_cycles_in_one_lane_or_two() {
    for_each_field(|p, width, split| {
        let rng = &mut seeded(width);
        let unit = power_of_two(width).modinv(p).unwrap();
        let mut input = format!("{} {}", u8::from(split), field_header(p, width));
        let mut expected = Vec::new();
        let mut cycle = 0u32;
        for case in cases(p, split, |a, b| [a * b * &unit % p]) {
            let [a, b, product] = &case[..] else { unreachable!() };
            // Now and then the multiplier rests, with the operands swapped at its inputs.
            while rng.gen_ratio(1, 8) {
                write!(input, "\n0 {b:x} {a:x}").unwrap();
                cycle += 1;
            }
            write!(input, "\n1 {a:x} {b:x}").unwrap();
            expected.push(vec![(cycle + MULTIPLIER_LATENCY).into(), product.clone()]);
            cycle += 1;
        }
        let products = run("multiplier_bench", include_str!("../benches/multiplier_bench.sv"), &input);
        assert_lines(&products, &expected, p, split);
    });
}

#[test]
fn no_carry_or_borrow_of_a_modular_adder_leaves_its_lane() {
    for_each_field(|p, _, split| {
        let mut input = format!("{} {p:x}", u8::from(split));
        let mut expected = Vec::new();
        for case in cases(p, split, |a, b| [(a + b) % p, (a + p - b) % p]) {
            write!(input, "\n{:x} {:x}", case[0], case[1]).unwrap();
            expected.push(case[2..].to_vec());
        }
        let results = run("lanes_bench", include_str!("../benches/lanes_bench.sv"), &input);
        assert_lines(&results, &expected, p, split);
    });
}

type Prime<G> = <<G as ark_ec::CurveConfig>::BaseField as Field>::BasePrimeField;

fn montgomery<F: PrimeLimbs>(value: F) -> BigUint {
    value.montgomery_form().into()
}

fn parts<F: BaseField>(value: F) -> Vec<BigUint> {
    value.to_base_prime_field_elements().map(montgomery).collect()
}

/// A point with a random Z, as the adder takes it: one number for each cycle.
fn projective<G: Group>(point: Point<G>, rng: &mut StdRng) -> Vec<BigUint> {
    let scale = G::BaseField::rand(rng);
    let zero = G::BaseField::zero();
    let coordinates = match point.xy() {
        Some((x, y)) => [x * scale, y * scale, scale],
        None => [zero, scale, zero],
    };
    let [x, y, z] = coordinates.map(parts);
    (0..x.len()).map(|part| &x[part] | &y[part] << 384 | &z[part] << 768).collect()
}

/// An addition that the bench was given.
struct Addition<G: Group> {
    lane: usize,
    /// The cycle in which it started.
    cycle: usize,
    a: Point<G>,
    b: Point<G>,
}

/// The first line of the adder's bench, which describes the group.
fn curve_header<G: Group>(small_b3: u8, nonresidue: u8) -> String {
    let in_g2 = G::BaseField::DEGREE - 1;
    let field = field_header(&Prime::<G>::MODULUS.into(), 8 * Prime::<G>::BYTES as u64);
    let b3: Vec<_> = (G::COEFF_B * G::BaseField::from(3u8)).to_base_prime_field_elements().collect();
    let [real, imaginary, sum] = [b3[0], b3[in_g2], b3[0] + b3[in_g2]].map(montgomery);
    format!("{in_g2} {field} {small_b3:x} {nonresidue} {real:x} {imaginary:x} {sum:x}")
}

/// Appends the lines that give each lane its pairs, and lists the additions in the order of their start.
///
/// Each lane rests now and then, with junk at its inputs.
fn feed_lanes<G: Group>(
    input: &mut String,
    mut waiting: [Vec<(Point<G>, Point<G>)>; 2],
    turn: usize,
    rng: &mut StdRng,
) -> Vec<Addition<G>> {
    let junk = power_of_two(3 * 384) - 1u8;
    let mut additions = Vec::new();
    let mut cycle = 0;
    while waiting.iter().any(|pairs| !pairs.is_empty()) {
        let mut operands = [None, None];
        for (lane, pairs) in waiting.iter_mut().enumerate() {
            if let Some((a, b)) = pairs.pop_if(|_| rng.gen_ratio(5, 6)) {
                additions.push(Addition { lane, cycle, a, b });
                operands[lane] = Some([projective(a, rng), projective(b, rng)]);
            }
        }
        for part in 0..turn {
            for of_lane in &operands {
                match of_lane {
                    Some([a, b]) if part < a.len() => {
                        write!(input, "\n1 {:x} {:x}", a[part], b[part]).unwrap()
                    }
                    _ => write!(input, "\n0 {junk:x} {junk:x}").unwrap(),
                }
            }
        }
        cycle += turn;
    }
    additions
}

/// Decodes a coordinate from this column of a sum's lines, of which there is one for each part.
fn coordinate<G: Group>(lines: &[Vec<BigUint>], column: usize) -> G::BaseField {
    let part = |line: usize| {
        let mut bytes = lines[line][column].to_bytes_le();
        assert!(bytes.len() <= Prime::<G>::BYTES, "the other lane shows");
        bytes.resize(Prime::<G>::BYTES, 0);
        Prime::<G>::from_montgomery_le(&bytes).ok_or("it is not reduced")
    };
    G::BaseField::try_from_parts(part).unwrap()
}

fn adds<G: Group>(small_b3: u8, nonresidue: u8) {
    let rng = &mut seeded(1);
    let degree = G::BaseField::DEGREE;
    let timing = if degree == 1 { IN_G1 } else { IN_G2 };
    let lanes = if Prime::<G>::BYTES == 32 { 2 } else { 1 };

    let p = Point::<G>::rand(rng);
    let q = Point::<G>::rand(rng);
    let few = [p, -p, q, (p + p).into_affine(), (-p - q).into_affine(), Point::<G>::zero()];
    let pairs: Vec<_> = (0..4).flat_map(|_| few).flat_map(|a| few.map(|b| (a, b))).collect();
    // The lanes go through the pairs from opposite ends.
    let reversed = if lanes == 2 { pairs.iter().rev().copied().collect() } else { Vec::new() };
    let mut input = curve_header::<G>(small_b3, nonresidue);
    let mut additions = feed_lanes(&mut input, [pairs, reversed], timing.turn, rng);

    // Each line has the lane, the cycle, and a part of X, Y and Z.
    let mut lines = run("adder_bench", include_str!("../benches/adder_bench.sv"), &input);
    assert_eq!(lines.len(), degree * lanes * 4 * few.len().pow(2));
    lines.sort_by_key(|line| line[0].clone());
    additions.sort_by_key(|addition| addition.lane);
    for (lines, Addition { lane, cycle, a, b }) in lines.chunks(degree).zip(additions) {
        let [x, y, z] = [2, 3, 4].map(|column| coordinate::<G>(lines, column));
        assert_eq!(lines[0][..2], [lane.into(), (cycle + timing.latency).into()]);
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
    const POINTS: u32 = 20_000;
    // A pattern gives the bucket of the point with this index.
    type Pattern = fn(u32, &mut StdRng) -> u32;
    // Each comes with the most turns for each point, apart from the last merges.
    let patterns: [(&str, Pattern, f64); 6] = [
        ("all in one bucket", |_, _| 5, 1.0),
        ("two in turn", |i, _| i % 2, 2.0),
        ("a few", |_, rng| rng.gen_range(0..7), 2.0),
        ("as many as the adder holds", |i, _| i % 77, 2.0),
        ("runs", |i, _| i / 30 % 1024, 2.0),
        ("all over", |_, rng| rng.gen_range(0..1024), 1.06),
    ];
    for (in_g2, AdderTiming { turn, latency }) in [(0, IN_G1), (1, IN_G2)] {
        for (name, pattern, max_turns) in patterns {
            let rng = &mut seeded(1);
            let mut expected = BTreeMap::<u32, u64>::new();
            let mut input = format!("{in_g2} {latency:x}");
            for i in 0..POINTS {
                let bucket = pattern(i, rng);
                let value = u64::from(rng.r#gen::<u32>());
                write!(input, "\n{bucket:x} {value:x}").unwrap();
                // A point of G2 takes two buckets, and its second part is twice its first.
                for part in 0..=in_g2 {
                    *expected.entry((bucket << in_g2) + part).or_default() += value << part;
                }
            }

            // The first line has the cycles, and each of the others a bucket and its sum.
            let lines = run("arbiter_bench", include_str!("../benches/arbiter_bench.sv"), &input);
            let number = |value: &BigUint| u64::try_from(value).unwrap();
            let sums: BTreeMap<_, _> =
                lines[1..].iter().map(|line| (number(&line[0]) as u32, number(&line[1]))).collect();
            assert_eq!(sums, expected, "{name}");
            let cycles = number(&lines[0][0]) as f64;
            let max_cycles = f64::from(POINTS) * turn as f64 * max_turns + 9.0 * latency as f64;
            assert!(cycles <= max_cycles, "{name} took {cycles} cycles");
        }
    }
}
