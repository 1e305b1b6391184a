//! The workload: circuits by their sizes, and how often each is proved.

use std::{fs, path::Path, sync::Arc};

use proverd_engine::Curve;
use proverd_protocols::{FileSource, KeyHeader, KeyInfo, KeySources, System};

use crate::{
    error::{Refusal, Result, refuse_repeats},
    file::CircuitEntry,
    values::proving,
};

const MAX_CIRCUITS: usize = 32;
/// A circuit's least share of the load. A rarer one would hardly occur in a run.
const LEAST_SHARE: f64 = 1e-3;
const LEAST_ROWS: u32 = 8;
/// The terms that Groth16's two matrices are assumed to have for each constraint, where no key tells.
const TERMS_PER_CONSTRAINT: u64 = 4;

/// One circuit of the workload.
pub struct Circuit {
    /// Its name in the report.
    pub name: String,
    /// How often it is proved, on all replicas together.
    pub per_second: f64,
    /// Its system, curve and sizes.
    pub key: KeyInfo,
    /// The share of the witness's values that are neither 0 nor 1.
    pub wide_share: f64,
}

impl Circuit {
    /// Reads the `[[circuit]]` tables. The paths of their keys start from `folder`.
    pub fn all(entries: &[CircuitEntry], folder: &Path) -> Result<Vec<Self>> {
        if !(1..=MAX_CIRCUITS).contains(&entries.len()) {
            return Err(Refusal(format!("a plan must have 1 to {MAX_CIRCUITS} [[circuit]] tables")));
        }
        refuse_repeats("circuits", entries.iter().map(|entry| &*entry.name.0))?;
        let total: f64 = entries.iter().map(|entry| entry.per_second.0).sum();
        entries.iter().map(|entry| Self::new(entry, total, folder)).collect()
    }

    /// Reads one circuit of a workload whose load is `total_per_second`.
    fn new(entry: &CircuitEntry, total_per_second: f64, folder: &Path) -> Result<Self> {
        let name = entry.name.0.clone();
        let per_second = entry.per_second.0;
        let refusal = |problem: &str| Refusal(format!("circuit \"{name}\": {problem}"));
        if per_second < LEAST_SHARE * total_per_second {
            return Err(refusal("its per_second is under a thousandth of the load, too rare to simulate"));
        }
        let key = sizes(entry, folder).map_err(|problem| refusal(&problem))?;
        let wide_share = entry.wide_share.map_or(1.0, |share| share.0);
        Ok(Self { name, per_second, key, wide_share })
    }
}

/// Finds a circuit's sizes, from its key or from what its table states.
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
        (None, Some(constraints)) => stated_sizes(entry, constraints.0),
    };
    if let Some(limit) = proving(key.system).row_limit()
        && key.domain_size > limit
    {
        return Err(format!("{} takes at most {limit} constraints", key.system.title()));
    }
    Ok(KeyInfo { domain_size: key.domain_size.max(LEAST_ROWS), ..key })
}

fn stated_sizes(entry: &CircuitEntry, constraints: u64) -> KeyInfo {
    let system = entry.system.map_or(System::IF_UNNAMED, |name| name.0);
    let rows = constraints + u64::from(proving(system).extra_rows());
    KeyInfo {
        system,
        curve: entry.curve.map_or(Curve::Bn254, |name| name.0),
        public_signals: 0,
        wires: entry.wires.map_or(constraints, |wires| wires.0) as u32,
        domain_size: rows.next_power_of_two() as u32,
        coefficients: if proving(system).has_matrices() { TERMS_PER_CONSTRAINT * constraints } else { 0 },
        committed_wires: 0,
    }
}

/// Reads the header of a proving key.
fn read_key(path: &Path) -> Result<KeyInfo, Box<dyn std::error::Error>> {
    // Opening a pipe could block for ever.
    if !fs::metadata(path)?.is_file() {
        return Err("it is not a file".into());
    }
    let file = FileSource::open(path, 0)?;
    let header = KeyHeader::read(&KeySources::snarkjs(Arc::new(file), None))?;
    Ok(header.require_proving()?.clone())
}
