//! What one proof asks of the engine, and in which order.
//!
//! The real prover runs once on a tiny blank key, and its programs are then resized. Their inputs hold no
//! values, so a circuit of any size takes no memory.

use std::sync::Arc;

use ark_ff::{FftField, Field};
use parking_lot::Mutex;
use proverd_algebra::{Bn254, PairingCurve, lanes::Isa, with_curve};
use proverd_cpu::Cpu;
use proverd_engine::{Cancel, Cores, Curve, Data, Engine, Op, Pending, Program, Step};
use proverd_protocols::{Host, KeyInfo};

use crate::values::proving;

/// The rows of the blank key. Every length in a proof is its wires, or a multiple of its rows and a few
/// more, and these two sizes keep those apart.
const BLANK_ROWS: usize = 64;
const BLANK_WIRES: usize = 19;

/// A call of the prover to the engine. Programs are numbered in the order of their submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// It starts a program.
    Submit(usize),
    /// It waits for a program's result.
    Await(usize),
}

/// The programs of one proof, and the order of its calls.
#[derive(Default)]
pub struct Script {
    pub programs: Vec<Program>,
    pub calls: Vec<Call>,
}

impl Script {
    /// Returns the script of a proof under a key of these sizes.
    pub fn of(key: &KeyInfo) -> Self {
        let blank = Self::record(|host| {
            proving(key.system)
                .rehearse(host, BLANK_ROWS as u32, BLANK_WIRES as u32)
                .expect("a blank key can be rehearsed");
        });
        Self { programs: blank.programs.iter().map(|program| resize(program, key)).collect(), ..blank }
    }

    fn record(prove: impl FnOnce(&Host)) -> Self {
        let cores = Cores::inline();
        let isa = Isa::best();
        let script = Arc::<Mutex<Self>>::default();
        let cpu = Arc::new(Cpu::new(cores.clone(), isa));
        let engine = Arc::new(Recorder { cpu: cpu.clone(), script: script.clone() });
        prove(&Host { cores, isa, cancel: Cancel::default(), engine, cpu, on_phase: Arc::new(|_| ()) });
        std::mem::take(&mut script.lock())
    }
}

/// An engine that runs programs on the CPU, and writes them into a script.
struct Recorder {
    cpu: Arc<Cpu>,
    script: Arc<Mutex<Script>>,
}

impl Engine for Recorder {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let mut script = self.script.lock();
        let index = script.programs.len();
        let pending = self.cpu.submit(program.clone(), cancel);
        script.programs.push(program);
        script.calls.push(Call::Submit(index));
        let shared = self.script.clone();
        Pending::new(move || {
            shared.lock().calls.push(Call::Await(index));
            pending.wait()
        })
    }
}

/// Gives a program of the blank key the lengths and the curve of `key`.
fn resize(blank: &Program, key: &KeyInfo) -> Program {
    let resized = |len: usize| match len {
        BLANK_WIRES => key.wires as usize,
        _ => len / BLANK_ROWS * key.domain_size as usize + len % BLANK_ROWS,
    };
    let mut steps = blank.steps().to_vec();
    for index in 0..steps.len() {
        let len = resized(steps[index].len);
        steps[index].len = len;
        match steps[index].op {
            Op::Input(ref mut data) => *data = Data::new(vec![(); len]),
            Op::Window { ref mut start, .. } => *start = resized(*start),
            Op::Ntt { domain, .. } => {
                let is_coset = is_coset(&blank.steps()[domain]);
                steps[domain].op = Op::Input(root_and_shift(key.curve, len, is_coset));
            }
            _ => {}
        }
    }
    Program::from_parts(key.curve, steps, blank.outputs().to_vec())
        .expect("resizing keeps a program well formed")
}

fn is_coset(blank_domain: &Step) -> bool {
    type Fr = <Bn254 as PairingCurve>::Fr;
    matches!(&blank_domain.op, Op::Input(data) if data.values::<Fr>()[1] != Fr::ONE)
}

/// Returns the input that describes an NTT's domain.
fn root_and_shift(curve: Curve, len: usize, is_coset: bool) -> Data {
    with_curve!(curve, E => {
        let root = <E as PairingCurve>::Fr::get_root_of_unity(2 * len as u64).expect("the size is within the limit");
        let shift = if is_coset { root } else { Field::ONE };
        Data::new(vec![root.square(), shift])
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proverd_protocols::{KeyHeader, KeySources, ProofEncoding, open_prover};

    use super::*;

    #[test]
    fn a_script_is_that_of_a_real_proof_with_a_key_from_snarkjs() {
        let read = |path: String| {
            Arc::new(fs::read(format!("{}/../tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap())
        };
        // A step prints all but the values of an input.
        let shapes = |script: &Script| {
            let shape = |program: &Program| {
                format!("{} {:?} {:?}", program.curve(), program.steps(), program.outputs())
            };
            Vec::from_iter(script.programs.iter().map(shape))
        };
        for curve in ["bn254", "bls12-381"] {
            for (folder, programs) in [("", 4), ("plonk/", 17)] {
                let sources = KeySources::snarkjs(read(format!("{curve}/{folder}circuit.zkey")), None);
                let real = Script::record(|host| {
                    let prover = open_prover(host, &sources).unwrap();
                    let witness = read(format!("{curve}/witness.wtns"));
                    prover.prove(host, &sources, witness, ProofEncoding::Snarkjs).unwrap();
                });
                let header = KeyHeader::read(&sources).unwrap();
                let key = header.circuit().unwrap();
                assert_ne!(key.domain_size as usize, BLANK_ROWS);
                let planned = Script::of(key);
                assert_eq!(shapes(&planned), shapes(&real));
                assert_eq!(planned.programs.len(), programs);
                assert_eq!(planned.calls, real.calls);
            }
        }
    }
}
