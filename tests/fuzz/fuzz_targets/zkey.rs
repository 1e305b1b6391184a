#![no_main]

use proverd_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    prove(data, WITNESS);
});
