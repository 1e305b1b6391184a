//! The installed worker, started as the daemon starts it.

use proverd_engine::*;
use proverd_tensor::{Installation, Tensor};

/// It shares the binary's installation, to save a second download.
fn started() -> Tensor {
    let cache = proverd_processor::simulator::build::default_folder().unwrap();
    let installation = Installation::in_folder(&cache);
    installation.install(None).unwrap();
    let tensor = Tensor::new(installation);
    tensor.reopen().unwrap();
    tensor
}

#[test]
fn the_tensor_device_matches_the_reference() {
    let tensor = started();
    for curve in Curve::ALL {
        let has: Vec<_> =
            Operator::ALL.into_iter().filter(|&operator| tensor.supports(curve, operator)).collect();
        assert_eq!(has, [Operator::Ntt, Operator::Vector, Operator::MsmG1]);
    }
    // For each curve: 8 NTTs, 6 cases of vectors, 270 MSMs and a commitment.
    assert_eq!(conformance::check(&tensor, 7), Ok(3 * 285));
}

#[test]
#[ignore = "takes ten minutes"]
fn the_tensor_device_matches_the_reference_at_large_sizes() {
    let tensor = started();
    let sizes = [(Operator::Ntt, [14, 18, 19, 20]), (Operator::MsmG1, [12, 14, 16, 19])];
    for (operator, logs) in sizes {
        for (log_len, curve) in logs.into_iter().zip(Curve::ALL.into_iter().cycle()) {
            let program = benchmark::program(operator, curve, log_len).unwrap();
            let outcome = tensor.submit(program.clone(), &Cancel::default()).wait().unwrap();
            assert!(reference::matches(&program, &outcome.outputs), "{operator} of 2^{log_len} on {curve}");
        }
    }
}
