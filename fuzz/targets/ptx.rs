//! The PTX reader, the recovery of loops and branches, and the analysis of the result.

#![no_main]

use warplens_fuzz::{check, with_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| with_text(bytes, |text| check("input.ptx", text, "a100")));

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    warplens_fuzz::mutate(bytes, size, most, seed)
});
