//! The workload: circuits by their sizes, and how often each is proved.

use std::{fs, path::Path, sync::Arc};

use proverd_engine::Curve;
use proverd_protocols::{FileSource, KeyInfo, KeySources, System, limits::MAX_LOG_PLONK_DOMAIN};

use crate::{Refusal, Result, file::CircuitEntry, refuse_repeats};

const MAX_CIRCUITS: usize = 32;
/// A rarer circuit would hardly occur in a run.
const LEAST_SHARE: f64 = 1e-3;
const LEAST_ROWS: u32 = 8;
/// Assumed of Groth16's two matrices together, where no key tells.
const TERMS_PER_CONSTRAINT: u64 = 4;

pub struct Circuit {
    pub name: String,
    pub per_second: f64,
    pub key: KeyInfo,
    /// Of the witness's values, those that are neither 0 nor 1.
    pub wide_share: f64,
}

impl Circuit {
    pub fn all(entries: &[CircuitEntry], folder: &Path) -> Result<Vec<Self>> {
        if !(1..=MAX_CIRCUITS).contains(&entries.len()) {
            return Err(Refusal(format!("a plan must have 1 to {MAX_CIRCUITS} [[circuit]] tables")));
        }
        refuse_repeats("circuits", entries.iter().map(|entry| &*entry.name.0))?;
        let total: f64 = entries.iter().map(|entry| entry.per_second.0).sum();
        let read = |entry: &CircuitEntry| {
            let (name, per_second) = (entry.name.0.clone(), entry.per_second.0);
            let refusal = |problem| Refusal(format!("circuit \"{name}\": {problem}"));
            if per_second < LEAST_SHARE * total {
                return Err(refusal(
                    "its per_second is under a thousandth of the load, too rare to simulate".into(),
                ));
            }
            let key = sizes(entry, folder).map_err(refusal)?;
            Ok(Self { name, per_second, key, wide_share: entry.wide_share.map_or(1.0, |share| share.0) })
        };
        entries.iter().map(read).collect()
    }
}

fn sizes(entry: &CircuitEntry, folder: &Path) -> Result<KeyInfo, String> {
    let says_more = entry.system.is_some() || entry.curve.is_some() || entry.wires.is_some();
    let key = match (&entry.key, entry.constraints) {
        (Some(path), None) if !says_more => {
            read_key(&folder.join(path)).map_err(|problem| format!("the key {path:?}: {problem}"))?
        }
        (Some(_), _) => {
            return Err("its key says its system, curve, constraints and wires; leave those out".into());
        }
        (None, None) => return Err("it needs constraints or a key".into()),
        (None, Some(constraints)) => {
            let system = entry.system.map(|name| name.0).unwrap_or_default();
            // A Groth16 key has a row for the constant 1.
            let rows = constraints.0 + u64::from(system == System::Groth16);
            KeyInfo {
                system,
                curve: entry.curve.map_or(Curve::Bn254, |name| name.0),
                public_signals: 0,
                wires: entry.wires.map_or(constraints.0, |wires| wires.0) as u32,
                domain_size: rows.next_power_of_two() as u32,
                coefficients: if system == System::Groth16 {
                    TERMS_PER_CONSTRAINT * constraints.0
                } else {
                    0
                },
            }
        }
    };
    if key.system == System::Plonk && key.domain_size > 1 << MAX_LOG_PLONK_DOMAIN {
        return Err(format!("PLONK takes at most {} constraints", 1 << MAX_LOG_PLONK_DOMAIN));
    }
    Ok(KeyInfo { domain_size: key.domain_size.max(LEAST_ROWS), ..key })
}

fn read_key(path: &Path) -> Result<KeyInfo, Box<dyn std::error::Error>> {
    // Opening a pipe could block for ever.
    if !fs::metadata(path)?.is_file() {
        return Err("it is not a file".into());
    }
    let key = KeyInfo::read(&KeySources::snarkjs(Arc::new(FileSource::open(path, 0)?), None))?;
    key.require_proving()?;
    Ok(key)
}
