//! Symbolic execution, the rules and the fixes, for both vendors, on CUDA and on Python that holds it.

#![no_main]

use warplens_fuzz::{check, with_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    with_text(bytes, |text| {
        let name = if text.starts_with("import") { "input.py" } else { "input.cu" };
        check(name, text, if text.len() % 4 == 0 { "mi300x" } else { "a100" })
    })
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    warplens_fuzz::mutate(bytes, size, most, seed)
});
