//! The values of a commitment's private wires: big-endian scalars, with no count.

use proverd_algebra::PrimeLimbs;

use super::values::SCALAR_BYTES;
use crate::{
    Host, Phase, Result, Source, error::refuse, formats::sections::Section, points::scalar_out_of_range,
};

/// Reads exactly `count` values, on all cores.
pub(crate) fn read_committed_values<F: PrimeLimbs>(
    host: &Host,
    source: &dyn Source,
    count: usize,
) -> Result<Vec<F>> {
    let _phase = host.enter(Phase::Witness);
    let size = source.size();
    if size != (count * SCALAR_BYTES) as u64 {
        refuse!(
            WitnessLengthMismatch,
            "values",
            "the commitment needs {count} values of {SCALAR_BYTES} bytes, but got {size} bytes"
        );
    }
    let mut values = vec![F::ZERO; count];
    Section::at(source, "values", 0, size).decode_into(host, &mut values, |index, bytes| {
        let out_of_range = || scalar_out_of_range("values", format_args!("committed value {index}"));
        Ok(F::from_be(bytes).ok_or_else(out_of_range)?)
    })?;
    Ok(values)
}
