//! Times the front end's share of a keystroke beside its share of opening the file:
//! `cargo run --release --example typing -- FILE`. It types a line into the kernel in the middle.

use std::time::Instant;

use warplens_cuda::{Options, Source, Target, Unit};

const TYPED: &str = "\n  float w = a[(row + 1) * n + col]; if (w > 0) { printf(\"%f\", w); } /* why */";

/// Lowers all that the engine would.
fn lower(unit: &Unit) {
    let launched = unit.host_entries().into_iter().flat_map(|entry| entry.kernels.clone());
    let defaults = unit.kernels().into_iter().flat_map(|kernel| kernel.defaults.clone());
    launched.chain(defaults).for_each(|instance| drop(unit.lower(&instance)));
}

fn main() {
    let path = std::env::args().nth(1).expect("usage: typing FILE");
    let mut text = std::fs::read_to_string(&path).expect("the file is readable UTF-8");
    let start = Instant::now();
    let options = Options { target: Target::Nvidia { arch: 800 }, defines: Vec::new() };
    let mut unit = Unit::new(Source::new(path.into(), text.as_str().into()), &options, &());
    lower(&unit);
    let opening = start.elapsed();
    let kernel = unit.kernels().get(unit.kernels().len() / 2).expect("the file has a kernel").span;
    let origin = unit.locate(kernel.anchor).map_or(0, |(_, offset)| offset);
    let cursor = origin + text[origin..].find('{').expect("the kernel has a body") + 1;
    let mut times = Vec::new();
    for (offset, key) in TYPED.char_indices() {
        text.insert(cursor + offset, key);
        let (version, start) = (text.as_str().into(), Instant::now());
        unit.update(unit.files()[0].edited(version), &());
        lower(&unit);
        times.push(start.elapsed());
    }
    times.sort();
    println!("opening: {opening:.2?}");
    for (name, time) in [("median", times[times.len() / 2]), ("p95", times[times.len() * 95 / 100])] {
        println!("keystroke, {name}: {time:.2?}, or 1/{:.0} of that", opening.div_duration_f64(time));
    }
}
