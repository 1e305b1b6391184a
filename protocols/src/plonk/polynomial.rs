//! The passes over polynomials that stay on the host: scans, and the sums that feed them.

use ark_ff::Field;
use proverd_algebra::lanes::TunedField;
use proverd_engine::Cancelled;

use crate::Host;

/// Evaluates a polynomial on one core.
fn horner<F: Field>(coefficients: &[F], x: F) -> F {
    coefficients.iter().rfold(F::ZERO, |sum, coefficient| sum * x + coefficient)
}

/// Each chunk as a polynomial of its own at x, and the power of x between two chunks.
fn chunks_at<F: Field>(host: &Host, coefficients: &[F], x: F) -> Result<(Vec<F>, F), Cancelled> {
    let len = host.cores.chunk_len(coefficients.len());
    let values = host.cores.map(&host.cancel, coefficients.chunks(len), |chunk| horner(chunk, x))?;
    Ok((values, x.pow([len as u64])))
}

/// Evaluates a polynomial at x.
pub(super) fn evaluate<F: Field>(host: &Host, coefficients: &[F], x: F) -> Result<F, Cancelled> {
    let (values, step) = chunks_at(host, coefficients, x)?;
    Ok(horner(&values, step))
}

/// Computes (p(X) − p(x)) / (X − x), at the same length.
pub(super) fn divide<F: Field>(host: &Host, mut coefficients: Vec<F>, x: F) -> Result<Vec<F>, Cancelled> {
    // Each new coefficient is the value at x of all that stood above it.
    let shift_in = |above: &mut F, values: &mut [F], x: F| {
        for value in values.iter_mut().rev() {
            let next = *above * x + *value;
            *value = *above;
            *above = next;
        }
    };
    let (mut above, step) = chunks_at(host, &coefficients, x)?;
    shift_in(&mut F::zero(), &mut above, step);
    let len = host.cores.chunk_len(coefficients.len());
    host.cores.map(&host.cancel, coefficients.chunks_mut(len).zip(above), |(chunk, mut above)| {
        shift_in(&mut above, chunk, x);
    })?;
    Ok(coefficients)
}

/// Computes Σ factor·polynomial, with `len` coefficients.
pub(super) fn combine<F: Field>(host: &Host, terms: &[(F, &[F])], len: usize) -> Result<Vec<F>, Cancelled> {
    let mut sum = vec![F::ZERO; len];
    host.cores.map_chunks(&host.cancel, &mut sum, |start, sum| {
        for (factor, coefficients) in terms.iter().filter(|(factor, _)| !factor.is_zero()) {
            let pairs = sum.iter_mut().zip(coefficients.get(start..).unwrap_or_default());
            if factor.is_one() {
                pairs.for_each(|(sum, coefficient)| *sum += coefficient);
            } else {
                pairs.for_each(|(sum, coefficient)| *sum += *factor * coefficient);
            }
        }
    })?;
    Ok(sum)
}

/// Computes for each i the product of `above[j] / below[j]` over j < i, and that product over all j.
pub(super) fn running_quotient<F: TunedField>(
    host: &Host,
    mut above: Vec<F>,
    below: &[F],
) -> Result<(Vec<F>, F), Cancelled> {
    // Within a chunk, 1 / (those below before i) is (those from i on) / (all of them).
    let totals = host.cores.map_chunks(&host.cancel, &mut above, |start, chunk| {
        let mut before = F::ONE;
        for value in chunk.iter_mut() {
            let next = before * *value;
            *value = before;
            before = next;
        }
        let mut from = F::ONE;
        for (value, below) in chunk.iter_mut().zip(&below[start..]).rev() {
            from *= below;
            *value *= from;
        }
        (before, from.invert_vartime())
    })?;
    let mut so_far = F::ONE;
    let mut factors = Vec::new();
    for (above, inverse_below) in totals {
        factors.push(so_far * inverse_below);
        so_far *= above * inverse_below;
    }
    let len = host.cores.chunk_len(above.len());
    host.cores.map(&host.cancel, above.chunks_mut(len).zip(factors), |(chunk, factor)| {
        chunk.iter_mut().for_each(|value| *value *= factor);
    })?;
    Ok((above, so_far))
}

#[cfg(test)]
mod tests {
    use ark_bn254::Fr;
    use ark_ff::UniformRand;
    use ark_poly::{DenseUVPolynomial, Polynomial, univariate::DensePolynomial};
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn scans_agree_with_plain_arithmetic_across_chunks() {
        let host = Host::for_tests();
        let mut rng = StdRng::seed_from_u64(1);
        for len in [1, 14, 2048, 2049, 9000] {
            let mut random = |len| Vec::from_iter((0..len).map(|_| Fr::rand(&mut rng)));
            let values = random(len);
            let others = random(len);
            let x = random(1)[0];
            let plain = DensePolynomial::from_coefficients_slice(&values);
            assert_eq!(evaluate(&host, &values, x).unwrap(), plain.evaluate(&x));

            let quotient = DensePolynomial::from_coefficients_vec(divide(&host, values.clone(), x).unwrap());
            assert_eq!(quotient, &plain / &DensePolynomial::from_coefficients_vec(vec![-x, Fr::ONE]));

            let (running, whole) = running_quotient(&host, values.clone(), &others).unwrap();
            let mut expected = Fr::ONE;
            for (i, found) in running.iter().enumerate() {
                assert_eq!(*found, expected);
                expected *= values[i] / others[i];
            }
            assert_eq!(whole, expected);
        }
    }
}
