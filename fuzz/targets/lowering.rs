//! Parsing, templates, and the lowering of kernels and of the host code that launches them.

#![no_main]

use warplens_fuzz::{before_and_after_an_edit, with_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    with_text(bytes, |text| {
        before_and_after_an_edit(text, |unit| {
            let (entries, kernels) = (unit.host_entries(), unit.kernels());
            let launched = entries.iter().flat_map(|entry| &entry.kernels);
            for instance in launched.chain(kernels.iter().flat_map(|kernel| &kernel.defaults)) {
                unit.lower(instance);
            }
        })
    })
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    warplens_fuzz::mutate(bytes, size, most, seed)
});
