//! The suite that holds every device to the reference, bit for bit.

mod arithmetic;
mod inputs;
mod secrets;
mod suite;

use proverd_algebra::{Curve, with_curve};

use self::suite::Suite;
use crate::{
    data::{InG1, InG2},
    device::Device,
};

/// Runs each case that the device supports, with vectors of up to 2^`max_log_len` elements.
/// Returns the number of cases run, or the names of those that failed.
pub fn check(device: &dyn Device, max_log_len: u32) -> Result<usize, Vec<String>> {
    check_curves(device, &Curve::ALL, max_log_len)
}

/// Runs [`check`] on these curves only. It suits a slow device, of which one for each curve can run side by
/// side.
pub fn check_curves(device: &dyn Device, curves: &[Curve], max_log_len: u32) -> Result<usize, Vec<String>> {
    let mut suite = Suite::new(device, max_log_len);
    for &curve in curves {
        with_curve!(curve, E => {
            suite.transforms::<E>();
            suite.vectors::<E>();
            suite.points::<E, InG1>();
            suite.points::<E, InG2>();
            suite.pairings::<E>();
            suite.secret_products::<E, InG1>();
            suite.secret_products::<E, InG2>();
        });
        if curve == Curve::Bls12_381 {
            suite.jubjub_products();
            suite.secret_pairings();
            suite.maps();
        }
    }
    suite.finish()
}
