//! Faster field multiplication for a module.
//!
//! circom multiplies in 32-bit limbs, since plain WebAssembly has no wider product, and that is up to
//! half of a generator's time. Two of its functions are therefore given new bodies in 64-bit limbs,
//! with the instructions of the wide-arithmetic proposal. They have the same result for all operands,
//! and run in the sandbox like the rest. A module that has other code there is left as it is.

use ark_ff::PrimeField;
use proverd_algebra::{Curve, PairingCurve, with_curve};
use wasm_encoder::{CodeSection, Function, InstructionSink, MemArg, RawSection, ValType};
use wasmparser::{BinaryReader, CodeSectionReader, FunctionBody, Parser, Payload};

use crate::fnv;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Routine {
    /// `Fr_F1m_mul(x, y, result)`: x·y/R.
    Multiply,
    /// `Fr_F1m_mReduct(t, result)`: t/R, for a t of 64 bytes.
    Reduce,
}

/// By the hash of their opcodes. The operands differ with the field and with the version of circom.
const KNOWN: [(u64, Routine); 2] =
    [(0x50ba_4d66_ee0b_0f23, Routine::Multiply), (0x3927_3f23_77b6_0e6b, Routine::Reduce)];
const MAX_ROUTINE_BYTES: usize = 16 << 10;

/// The locals, after three parameters or two and a spare: eight limbs of t, four each of x and y, and three single ones.
const T: u32 = 3;
const X: u32 = T + 8;
const Y: u32 = X + 4;
const CARRY: u32 = Y + 4;
const TOP: u32 = CARRY + 1;
const FACTOR: u32 = TOP + 1;

fn recognise(body: &FunctionBody) -> Option<Routine> {
    let bytes = Some(body.as_bytes()).filter(|bytes| bytes.len() <= MAX_ROUTINE_BYTES)?;
    let offsets = body.get_operators_reader().ok()?.into_iter_with_offsets().map_while(Result::ok);
    let hash = fnv(offsets.map(|(_, offset)| bytes[offset - body.range().start].into()));
    KNOWN.into_iter().find(|(known, _)| *known == hash).map(|(_, routine)| routine)
}

fn limb(index: u32) -> MemArg {
    MemArg { offset: 8 * u64::from(index), align: 0, memory_index: 0 }
}

fn load(code: &mut InstructionSink, address: u32, first: u32, limbs: u32) {
    for i in 0..limbs {
        code.local_get(address).i64_load(limb(i)).local_set(first + i);
    }
}

/// Takes two factors from the stack, and sets (carry, sum) to their product plus both.
fn multiply_add(code: &mut InstructionSink, sum: u32) {
    code.i64_mul_wide_u().local_get(sum).i64_const(0).i64_add128().local_get(CARRY).i64_const(0).i64_add128();
    code.local_set(CARRY).local_set(sum);
}

fn body(routine: Routine, modulus: [u64; 4]) -> Function {
    let parameters = if routine == Routine::Multiply { 3 } else { 2 };
    let mut function = Function::new([(FACTOR + 1 - parameters, ValType::I64)]);
    let code = &mut function.instructions();
    if routine == Routine::Multiply {
        load(code, 0, X, 4);
        load(code, 1, Y, 4);
        for i in 0..4 {
            code.i64_const(0).local_set(CARRY);
            (0..4).for_each(|j| multiply_add(code.local_get(X + i).local_get(Y + j), T + i + j));
            code.local_get(CARRY).local_set(T + i + 4);
        }
    } else {
        load(code, 0, T, 8);
    }

    // Each step of Newton's method doubles the right bits of 1/p modulo 2^64.
    let inverse = (0..6).fold(1u64, |x, _| x.wrapping_mul(2u64.wrapping_sub(modulus[0].wrapping_mul(x))));
    let limbs = || (0..).zip(modulus.map(|limb| limb as i64));
    for i in 0..4 {
        code.local_get(T + i).i64_const(inverse.wrapping_neg() as i64).i64_mul().local_set(FACTOR);
        code.i64_const(0).local_set(CARRY);
        limbs().for_each(|(j, p)| multiply_add(code.local_get(FACTOR).i64_const(p), T + i + j));
        code.local_get(T + i + 4).i64_const(0).local_get(CARRY).i64_const(0).i64_add128();
        code.local_get(TOP).i64_const(0).i64_add128().local_set(TOP).local_set(T + i + 4);
    }

    // x becomes the upper half less p, with a carry of 0 or −1. That is the result unless it is negative.
    code.i64_const(0).local_set(CARRY);
    for (j, p) in limbs() {
        code.local_get(T + 4 + j).i64_const(0).i64_const(p).i64_const(0).i64_sub128();
        code.local_get(CARRY).local_get(CARRY).i64_add128().local_set(CARRY).local_set(X + j);
    }
    for j in 0..4 {
        code.local_get(parameters - 1).local_get(T + 4 + j).local_get(X + j);
        code.local_get(CARRY).local_get(TOP).i64_add().i64_const(0).i64_lt_s().select().i64_store(limb(j));
    }
    code.end();
    function
}

fn modulus(curve: Curve) -> [u64; 4] {
    with_curve!(curve, E => <E as PairingCurve>::Fr::MODULUS.0)
}

/// The module for this curve's field, and how many functions were replaced. `None` if it is broken.
pub(crate) fn speed_up(module: &[u8], curve: Curve) -> Option<(Vec<u8>, usize)> {
    let (mut faster, mut replaced) = (wasm_encoder::Module::new(), 0);
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload.ok()?;
        let Some((id, range)) = payload.as_section() else { continue };
        let data = module.get(range)?;
        if !matches!(payload, Payload::CodeSectionStart { .. }) {
            faster.section(&RawSection { id, data });
            continue;
        }
        let mut code = CodeSection::new();
        for function in CodeSectionReader::new(BinaryReader::new(data, 0)).ok()? {
            let function = function.ok()?;
            let routine = recognise(&function).inspect(|_| replaced += 1);
            match routine {
                Some(routine) => code.function(&body(routine, modulus(curve))),
                None => code.raw(function.as_bytes()),
            };
        }
        faster.section(&code);
    }
    Some((faster.finish(), replaced))
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use rand::{Rng, SeedableRng, rngs::StdRng};
    use wasmtime::{Instance, Module, Store};

    use super::*;

    fn both_routines(curve: Curve) -> Vec<u8> {
        let frame = r#"(module (memory (export "m") 1) (func (export "mul") (param i32 i32 i32)) (func (export "red") (param i32 i32)))"#;
        let (frame, mut module, mut code) =
            (wat::parse_str(frame).unwrap(), wasm_encoder::Module::new(), CodeSection::new());
        for (id, range) in
            Parser::new(0).parse_all(&frame).filter_map(|payload| payload.unwrap().as_section())
        {
            if id < wasm_encoder::SectionId::Code as u8 {
                module.section(&RawSection { id, data: &frame[range] });
            }
        }
        code.function(&body(Routine::Multiply, modulus(curve)))
            .function(&body(Routine::Reduce, modulus(curve)));
        module.section(&code);
        module.finish()
    }

    #[test]
    fn both_routines_are_montgomery_s_even_on_unreduced_operands() {
        let (engine, mut rng) = (crate::sandbox::engine().unwrap(), StdRng::seed_from_u64(1));
        for curve in Curve::ALL {
            let mut store = Store::new(&engine, ());
            store.set_epoch_deadline(1);
            let instance =
                Instance::new(&mut store, &Module::new(&engine, both_routines(curve)).unwrap(), &[]).unwrap();
            let memory = instance.get_memory(&mut store, "m").unwrap();
            let multiply = instance.get_typed_func::<_, ()>(&mut store, "mul").unwrap();
            let reduce = instance.get_typed_func::<_, ()>(&mut store, "red").unwrap();
            let (p, radix) = (BigUint::from(ark_ff::BigInt(modulus(curve))), BigUint::from(1u8) << 256);
            let negated_inverse = &radix - p.modinv(&radix).unwrap();
            let padded = |value: &BigUint, len| [value.to_bytes_le(), vec![0; 64]].concat()[..len].to_vec();
            for _ in 0..3000 {
                let [x, y] = [(); 2].map(|()| {
                    let limbs = modulus(curve)
                        .map(|p| [0, 1, p, u64::MAX, rng.r#gen(), rng.r#gen()][rng.gen_range(0..6)]);
                    BigUint::from(ark_ff::BigInt(limbs))
                });
                let product = &x * &y;
                let sum: BigUint = (&product + &product * &negated_inverse % &radix * &p) >> 256;
                let expected = padded(&if sum >= p { sum - &p } else { sum }, 32);
                memory
                    .write(&mut store, 0, &[padded(&x, 32), padded(&y, 32), padded(&product, 64)].concat())
                    .unwrap();
                multiply.call(&mut store, (0, 32, 0)).unwrap();
                reduce.call(&mut store, (64, 32)).unwrap();
                assert_eq!(memory.data(&store)[..64], expected.repeat(2));
            }
        }
    }
}
