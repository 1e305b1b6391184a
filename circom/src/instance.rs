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

use crate::{
    field,
    fnv::fnv1a,
    refusal::{GENERATOR, INPUT, failed_assertion, invalid_generator, refusal},
    sandbox::State,
};

/// The size of a field element in the shared memory and in a `.wtns` file.
const ELEMENT_BYTES: usize = 32;
/// How far after the shared memory the first releases of circom 2.0 keep their table of input signals.
const INPUT_TABLE_OFFSET: usize = 40;
const INPUT_TABLE_ENTRIES: usize = 256;
/// An entry of that table is a name's hash in eight bytes, and the signal's first position in four.
const INPUT_ENTRY_BYTES: usize = 12;
/// How far after the shared memory those releases count the inputs that are still to be set.
const INPUT_COUNTER_OFFSET: usize = INPUT_TABLE_OFFSET + INPUT_TABLE_ENTRIES * 20;

/// A started module, whose version, field and number of wires are known.
pub(crate) struct Instance<'a> {
    store: &'a mut Store<State>,
    exports: wasmtime::Instance,
    memory: Memory,
    shared_address: usize,
    curve: Curve,
    wires: u32,
}

/// A name's hash as the two arguments that a module takes it in.
fn high_and_low(hash: u64) -> (u32, u32) {
    ((hash >> 32) as u32, hash as u32)
}

fn mismatch(message: String) -> wasmtime::Error {
    refusal(Reason::InputMismatch, INPUT, message).into()
}

/// The refusal for a signal that does not have the expected length, which is 0 if the circuit lacks it.
fn wrong_length(signal: &Signal, expected: u32) -> wasmtime::Error {
    if expected == 0 {
        let hint = if signal.name.contains('.') { "; within a bus, give each bus by its fields" } else { "" };
        return mismatch(format!("the circuit has no input signal {signal}{hint}"));
    }
    let count = signal.value_count();
    mismatch(format!("the input signal {signal} has a length of {count}, but the circuit needs {expected}"))
}

/// Refuses a generator whose curve or number of wires is not the key's.
fn check_matches_key(key: &KeyInfo, curve: Option<Curve>, wires: u32) -> Result<()> {
    if curve != Some(key.curve) {
        let field = match curve {
            Some(curve) => format!("the curve {curve}"),
            None => "another curve or field".into(),
        };
        let message = format!(
            "the witness generator is for {field}, but the key is for {}; give circom the right --prime",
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
    /// Reads what the module says of itself, and refuses one that is not for the key, if there is a key.
    pub fn open(
        store: &'a mut Store<State>,
        exports: wasmtime::Instance,
        key: Option<&KeyInfo>,
    ) -> Result<Self> {
        let memory = store.data().memory.expect("the sandbox has found it");
        let mut instance = Self { store, exports, memory, shared_address: 0, curve: Curve::Bn254, wires: 0 };
        let version: u32 = instance.call("getVersion", ())?;
        if version != 2 {
            return Err(invalid_generator(format_args!("it is of circom {version}")).into());
        }
        instance.shared_address = instance.call::<_, u32>("getSharedRWMemoryStart", ())? as usize;
        let curve = instance.read_curve()?;
        instance.wires = instance.call("getWitnessSize", ())?;
        if let Some(key) = key {
            check_matches_key(key, curve, instance.wires)?;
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
        if self.has_export("getInputSignalSize") {
            self.function::<(u32, u32), i32>("getInputSignalSize")?;
        }
        self.input_count().map(drop)
    }

    fn has_export(&mut self, name: &str) -> bool {
        self.exports.get_export(&mut *self.store, name).is_some()
    }

    /// The number of input values that the circuit needs, over all its signals.
    fn input_count(&mut self) -> Result<u32> {
        if self.has_export("getInputSize") || self.has_export("getInputSignalSize") {
            return self.call("getInputSize", ());
        }
        // circom 2.0.0 and 2.0.1 have neither function, but `init` sets their counter.
        self.call::<_, ()>("init", 0)?;
        let counter = self.bytes(self.shared_address + INPUT_COUNTER_OFFSET, 4)?;
        Ok(u32::from_le_bytes(counter.try_into()?))
    }

    fn function<P: WasmParams, R: WasmResults>(&mut self, name: &str) -> Result<TypedFunc<P, R>> {
        let found = self.exports.get_typed_func(&mut *self.store, name);
        Ok(found.map_err(|_| invalid_generator(format_args!("it lacks the function {name}")))?)
    }

    fn call<P: WasmParams, R: WasmResults>(&mut self, name: &str, arguments: P) -> Result<R> {
        self.function(name)?.call(&mut *self.store, arguments)
    }

    fn bytes(&mut self, start: usize, len: usize) -> Result<&mut [u8]> {
        let bytes = self.memory.data_mut(&mut *self.store).get_mut(start..start + len);
        Ok(bytes.ok_or_else(|| invalid_generator("its shared memory is out of bounds"))?)
    }

    /// The shared memory, through which one field element crosses.
    fn shared(&mut self) -> Result<&mut [u8]> {
        self.bytes(self.shared_address, ELEMENT_BYTES)
    }

    /// The curve whose scalar field the module computes in, if it is a supported one.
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
        if !self.has_export("getInputSignalSize") {
            return self.lengths_from_table(signals, hashes, total);
        }
        let get_length = self.function::<_, i32>("getInputSignalSize")?;
        let mut lengths = Vec::with_capacity(hashes.len());
        for &hash in hashes {
            let length = get_length.call(&mut *self.store, high_and_low(hash))?;
            lengths.push(length.max(0) as u32);
        }
        Ok(lengths)
    }

    /// As [`Self::lengths`], for the first releases of circom 2.0. They tell no lengths, and let a long array run on
    /// into the next signal, so each length is the distance to the next position in their table.
    fn lengths_from_table(&mut self, signals: &[Signal], hashes: &[u64], total: u32) -> Result<Vec<u32>> {
        let table =
            self.bytes(self.shared_address + INPUT_TABLE_OFFSET, INPUT_TABLE_ENTRIES * INPUT_ENTRY_BYTES)?;
        let little_endian =
            |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        let mut starts = HashMap::new();
        for entry in table.chunks(INPUT_ENTRY_BYTES) {
            let hash = little_endian(&entry[..8]);
            if hash != 0 {
                starts.insert(hash, little_endian(&entry[8..]));
            }
        }
        let end = starts.values().min().unwrap_or(&0) + u64::from(total);
        let length_from = |start: u64| {
            let next_start = starts.values().copied().filter(|&next| next > start).min();
            next_start.unwrap_or(end).saturating_sub(start) as u32
        };
        let lengths = signals.iter().zip(hashes).map(|(signal, hash)| match starts.get(hash) {
            Some(&start) if signal.value_count() > 0 => length_from(start),
            // An empty array has the next signal's position. If it should have had values, the total misses them.
            _ => 0,
        });
        Ok(lengths.collect())
    }

    /// Refuses inputs unless they are exactly the circuit's signals, each with its length.
    fn check_shape(&mut self, signals: &[Signal], hashes: &[u64]) -> Result<()> {
        let total = self.input_count()?;
        let lengths = self.lengths(signals, hashes, total)?;
        let mut given = 0;
        for (signal, expected) in signals.iter().zip(lengths) {
            let count = signal.value_count();
            if count != expected as usize {
                return Err(wrong_length(signal, expected));
            }
            given += count;
        }
        if given != total as usize {
            // A module holds only the hashes of its signals' names.
            return Err(mismatch(format!(
                "the circuit needs {total} input values, but {given} were given; is a signal missing?"
            )));
        }
        Ok(())
    }

    /// Sets every input. The circuit runs when the last one is set.
    fn compute<F: PrimeLimbs>(&mut self, signals: &[Signal]) -> Result<()> {
        let hash_of = |signal: &Signal| fnv1a(signal.name.encode_utf16().map(u64::from));
        let hashes: Vec<u64> = signals.iter().map(hash_of).collect();
        self.check_shape(signals, &hashes)?;
        self.call::<_, ()>("init", 0)?;
        let set = self.function::<_, ()>("setInputSignal")?;
        for (signal, (high, low)) in signals.iter().zip(hashes.into_iter().map(high_and_low)) {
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

    /// Appends the witness of a rewritten module. It reads the signals where they lie, which spares a call for each.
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

    /// Appends the witness of any module, with one call for each wire.
    fn fetch_values(&mut self, file: &mut Vec<u8>) -> Result<()> {
        let get = self.function::<u32, ()>("getWitness")?;
        for wire in 0..self.wires {
            get.call(&mut *self.store, wire)?;
            file.extend_from_slice(self.shared()?);
        }
        Ok(())
    }

    /// Runs the circuit on its inputs, and returns a `.wtns` file.
    pub fn witness(&mut self, signals: &[Signal], isa: Isa) -> Result<Vec<u8>> {
        // With no key, only this bounds the file.
        if self.wires as usize * ELEMENT_BYTES > self.memory.data_size(&*self.store) {
            return Err(invalid_generator("its witness is larger than its memory").into());
        }
        with_curve!(self.curve, E => self.compute::<<E as PairingCurve>::Fr>(signals))?;
        let mut file = wtns::start_of_file(self.curve, self.wires);
        if self.has_export(field::SIGNALS_EXPORT) {
            self.copy_values(isa, &mut file)?;
        } else {
            self.fetch_values(&mut file)?;
        }
        Ok(file)
    }
}
