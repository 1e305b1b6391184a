//! The functions that a module exports. A field element crosses in 32 bytes of shared memory, as a
//! plain little-endian integer, and a signal is named by the FNV-1a hash of its name.

use std::collections::HashMap;

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{Curve, PairingCurve, PrimeLimbs, lanes::Isa, with_curve};
use proverd_protocols::{
    KeyInfo, Reason,
    formats::{inputs::Signal, wtns},
};
use wasmtime::{Memory, Result, Store, Trap, TypedFunc, WasmParams, WasmResults};

use crate::{GENERATOR, field, fnv, not_circoms, refusal, runtime::failed_assertion, sandbox::State};

const ELEMENT_BYTES: usize = 32;
/// How far after the shared memory the first releases of 2.0 keep their table of input signals,
const INPUT_TABLE_OFFSET: usize = 40;
/// and the count of the inputs that are still to be set.
const INPUT_COUNTER_OFFSET: usize = INPUT_TABLE_OFFSET + 256 * 20;

pub(crate) struct Instance<'a> {
    store: &'a mut Store<State>,
    exports: wasmtime::Instance,
    memory: Memory,
    shared_at: usize,
    curve: Curve,
    wires: u32,
}

fn halves(hash: u64) -> (u32, u32) {
    ((hash >> 32) as u32, hash as u32)
}

fn mismatch(message: String) -> wasmtime::Error {
    refusal(Reason::InputMismatch, "input", message).into()
}

fn check_fit(key: &KeyInfo, curve: Option<Curve>, wires: u32) -> Result<()> {
    if curve != Some(key.curve) {
        let message = format!(
            "the witness generator is for {}, but the key is for {}; give circom the right --prime",
            curve.map_or("another curve or field".into(), |curve| format!("the curve {curve}")),
            key.curve
        );
        return Err(refusal(Reason::CurveMismatch, GENERATOR, message).into());
    }
    if wires != key.wires {
        let message = format!(
            "the witness generator is of another circuit: it makes {wires} values, and the key needs {}",
            key.wires
        );
        return Err(refusal(Reason::WitnessLengthMismatch, GENERATOR, message).into());
    }
    Ok(())
}

impl<'a> Instance<'a> {
    /// Refuses a module that is not for the key, if there is one.
    pub fn open(
        store: &'a mut Store<State>,
        exports: wasmtime::Instance,
        key: Option<&KeyInfo>,
    ) -> Result<Self> {
        let memory = store.data().memory.expect("the sandbox has found it");
        let mut instance = Self { store, exports, memory, shared_at: 0, curve: Curve::Bn254, wires: 0 };
        match instance.call::<_, u32>("getVersion", ())? {
            2 => {}
            version => return Err(not_circoms(format_args!("it is of circom {version}")).into()),
        }
        instance.shared_at = instance.call::<_, u32>("getSharedRWMemoryStart", ())? as usize;
        let curve = instance.read_curve()?;
        instance.wires = instance.call("getWitnessSize", ())?;
        if let Some(key) = key {
            check_fit(key, curve, instance.wires)?;
        }
        instance.curve = curve.ok_or_else(|| {
            let message =
                "the witness generator is for another field than those of BN254, BLS12-381 and BLS12-377";
            refusal(Reason::CurveMismatch, GENERATOR, message)
        })?;
        Ok(instance)
    }

    /// Refuses a module that could not be given inputs, or could not give its witness.
    pub fn check_exports(&mut self) -> Result<()> {
        self.function::<u32, ()>("init")?;
        self.function::<(u32, u32, u32), ()>("setInputSignal")?;
        self.function::<u32, ()>("getWitness")?;
        if self.exports("getInputSignalSize") {
            self.function::<(u32, u32), i32>("getInputSignalSize")?;
        }
        self.input_count().map(drop)
    }

    fn exports(&mut self, name: &str) -> bool {
        self.exports.get_export(&mut *self.store, name).is_some()
    }

    fn input_count(&mut self) -> Result<u32> {
        if self.exports("getInputSize") || self.exports("getInputSignalSize") {
            return self.call("getInputSize", ());
        }
        // circom 2.0.0 and 2.0.1 have neither function, but `init` sets their counter.
        self.call::<_, ()>("init", 0)?;
        let counter = self.bytes(self.shared_at + INPUT_COUNTER_OFFSET, 4)?;
        Ok(u32::from_le_bytes(counter.try_into()?))
    }

    fn function<P: WasmParams, R: WasmResults>(&mut self, name: &str) -> Result<TypedFunc<P, R>> {
        let found = self.exports.get_typed_func(&mut *self.store, name);
        Ok(found.map_err(|_| not_circoms(format_args!("it lacks the function {name}")))?)
    }

    fn call<P: WasmParams, R: WasmResults>(&mut self, name: &str, arguments: P) -> Result<R> {
        self.function(name)?.call(&mut *self.store, arguments)
    }

    fn bytes(&mut self, start: usize, len: usize) -> Result<&mut [u8]> {
        let bytes = self.memory.data_mut(&mut *self.store).get_mut(start..start + len);
        Ok(bytes.ok_or_else(|| not_circoms("its shared memory is out of bounds"))?)
    }

    fn shared(&mut self) -> Result<&mut [u8]> {
        self.bytes(self.shared_at, ELEMENT_BYTES)
    }

    fn read_curve(&mut self) -> Result<Option<Curve>> {
        if self.call::<_, u32>("getFieldNumLen32", ())? as usize != ELEMENT_BYTES / 4 {
            return Ok(None);
        }
        self.call::<_, ()>("getRawPrime", ())?;
        let prime = self.shared()?;
        let order = |curve| with_curve!(curve, E => <E as PairingCurve>::Fr::MODULUS.to_bytes_le());
        Ok(Curve::ALL.into_iter().find(|&curve| order(curve) == prime))
    }

    /// The length that the circuit has for each signal, and 0 if it has no such signal. An unknown
    /// name reads scratch memory, so this must come before any arithmetic.
    fn lengths(&mut self, signals: &[Signal], hashes: &[u64], total: u32) -> Result<Vec<u32>> {
        if self.exports("getInputSignalSize") {
            let length = self.function::<_, i32>("getInputSignalSize")?;
            return hashes
                .iter()
                .map(|&hash| Ok(length.call(&mut *self.store, halves(hash))?.max(0) as u32))
                .collect();
        }
        // The first releases of 2.0 tell no lengths, and let a long array run on into the next signal.
        // Their table has 256 hashes, each with its first position.
        let table = self.bytes(self.shared_at + INPUT_TABLE_OFFSET, 256 * 12)?.chunks(12);
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        let entries = table.map(|entry| (number(&entry[..8]), number(&entry[8..])));
        let starts: HashMap<_, _> = entries.filter(|&(hash, _)| hash != 0).collect();
        let end = starts.values().min().unwrap_or(&0) + u64::from(total);
        let length = |start: &u64| {
            starts.values().filter(|&next| next > start).min().unwrap_or(&end).saturating_sub(*start)
        };
        // An empty array has the next signal's position. If it should have had values, they are missed in the total.
        let lengths = signals.iter().zip(hashes).map(|(signal, hash)| {
            starts.get(hash).filter(|_| signal.value_count() > 0).map_or(0, length) as u32
        });
        Ok(lengths.collect())
    }

    fn check_shape(&mut self, signals: &[Signal], hashes: &[u64]) -> Result<()> {
        let total = self.input_count()?;
        let mut given = 0;
        for (signal, expected) in signals.iter().zip(self.lengths(signals, hashes, total)?) {
            match signal.value_count() {
                count if count == expected as usize => given += count,
                _ if expected == 0 => {
                    let hint = if signal.name.contains('.') {
                        "; within a bus, give each bus by its fields"
                    } else {
                        ""
                    };
                    return Err(mismatch(format!("the circuit has no input signal {signal}{hint}")));
                }
                count => {
                    return Err(mismatch(format!(
                        "the input signal {signal} has a length of {count}, but the circuit needs {expected}"
                    )));
                }
            }
        }
        if given != total as usize {
            // A module holds only the hashes of its signals' names.
            return Err(mismatch(format!(
                "the circuit needs {total} input values, but {given} were given; is a signal missing?"
            )));
        }
        Ok(())
    }

    /// The circuit runs when its last input is set.
    fn compute<F: PrimeLimbs>(&mut self, signals: &[Signal]) -> Result<()> {
        let hashes =
            Vec::from_iter(signals.iter().map(|signal| fnv(signal.name.encode_utf16().map(u64::from))));
        self.check_shape(signals, &hashes)?;
        self.call::<_, ()>("init", 0)?;
        let set = self.function::<_, ()>("setInputSignal")?;
        for (signal, (high, low)) in signals.iter().zip(hashes.into_iter().map(halves)) {
            for (index, value) in (0u32..).zip(signal.values::<F>()) {
                self.shared()?.copy_from_slice(&value?.into_bigint().to_bytes_le());
                set.call(&mut *self.store, (high, low, index))?;
            }
        }
        // A circuit with no inputs runs in `init`, which drops its error code.
        match &self.store.data().failed_at[..] {
            [] => Ok(()),
            places => Err(failed_assertion(places).into()),
        }
    }

    /// Reads the signals where they lie, which spares a call for each.
    fn copy_values(&mut self, isa: Isa, file: &mut Vec<u8>) -> Result<()> {
        let table_at = self.call::<_, u32>(field::WIRES_EXPORT, ())? as usize;
        let signals_at: u32 = self.call(field::SIGNALS_EXPORT, ())?;
        let memory = self.memory.data(&*self.store);
        let table =
            memory.get(table_at..table_at + 4 * self.wires as usize).ok_or(Trap::MemoryOutOfBounds)?;
        let addresses = table.as_chunks().0.iter().map(|signal| {
            signals_at.wrapping_add(u32::from_le_bytes(*signal).wrapping_mul(field::ELEMENT_BYTES))
        });
        isa.run(field::CopyOut { curve: self.curve, memory, addresses, file })
    }

    fn fetch_values(&mut self, file: &mut Vec<u8>) -> Result<()> {
        let get = self.function::<u32, ()>("getWitness")?;
        for wire in 0..self.wires {
            get.call(&mut *self.store, wire)?;
            file.extend_from_slice(self.shared()?);
        }
        Ok(())
    }

    /// A `.wtns` file.
    pub fn witness(&mut self, signals: &[Signal], isa: Isa) -> Result<Vec<u8>> {
        // With no key, only this bounds the file.
        if self.wires as usize * ELEMENT_BYTES > self.memory.data_size(&*self.store) {
            return Err(not_circoms("its witness is larger than its memory").into());
        }
        with_curve!(self.curve, E => self.compute::<<E as PairingCurve>::Fr>(signals))?;
        let mut file = wtns::start_of_file(self.curve, self.wires);
        if self.exports(field::SIGNALS_EXPORT) {
            self.copy_values(isa, &mut file)?;
        } else {
            self.fetch_values(&mut file)?;
        }
        Ok(file)
    }
}
