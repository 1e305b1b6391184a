//! Cells as a line of JSON has them.

use proverd_proto::v1;
use serde_json::Value;

use crate::{
    cli::{batch, hex_values::unhex},
    problem::Result,
};

/// Reads a cell. Its index is a number, or the digits of one in a string, as a beacon node writes it.
pub fn cell(index: &Value, values: &str, proof: &str) -> Result<v1::KzgCell> {
    let number = index.as_u64().or_else(|| index.as_str()?.parse().ok());
    Ok(v1::KzgCell {
        index: number.ok_or_else(|| batch::broken_json("its index should be a whole number from 0"))?,
        values: unhex(values, "cell")?,
        proof: unhex(proof, "proof")?,
    })
}

/// Reads a list of cells, with their proofs if there are any. Without `indices`, they are those from the first on.
pub fn cells(
    indices: Option<&[Value]>,
    values: &[String],
    proofs: Option<&[String]>,
) -> Result<Vec<v1::KzgCell>> {
    let count = values.len();
    for (name, len) in [("cell_indices", indices.map(<[_]>::len)), ("proofs", proofs.map(<[_]>::len))] {
        if let Some(len) = len.filter(|&len| len != count) {
            return Err(batch::broken_json(format!("it has {count} cells and {len} {name}")));
        }
    }
    let read = |place: usize| {
        let index = indices.map_or(place.into(), |indices| indices[place].clone());
        cell(&index, &values[place], proofs.map_or("", |proofs| &proofs[place]))
    };
    (0..count).map(read).collect()
}
