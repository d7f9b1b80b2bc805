//! What a PTX entry's text holds, in words.

use warplens_engine::report::{Statistics, Traffic};

use crate::output::count;

pub fn lines(statistics: &Statistics) -> Vec<String> {
    let Statistics { global, shared, constant, local, generic, virtual_registers: used, .. } = statistics;
    let classes = [
        (used.f32, "f32"),
        (used.f64, "f64"),
        (used.b16, "b16"),
        (used.b32, "b32"),
        (used.b64, "b64"),
        (used.predicate, "predicate"),
    ];
    let classes: Vec<_> =
        classes.iter().filter(|(number, _)| *number > 0).map(|(number, class)| format!("{number} {class}")).collect();
    let mut lines = vec![count(statistics.instructions, "instruction")];
    lines.extend((!classes.is_empty()).then(|| format!("virtual registers: {}", classes.join(", "))));
    let spaces = [("global", global), ("shared", shared), ("constant", constant), ("generic", generic)];
    lines.extend(spaces.into_iter().filter_map(|(name, traffic)| Some(format!("{name}: {}", instructions(traffic)?))));
    lines.extend(instructions(local).map(|instructions| {
        let moved = local.load_bytes + local.store_bytes;
        format!(
            "local: {instructions}, moving {moved} bytes if each runs once; {} bytes per thread",
            statistics.local_bytes
        )
    }));
    lines
}

fn instructions(traffic: &Traffic) -> Option<String> {
    let kinds = [(traffic.loads, "load"), (traffic.stores, "store"), (traffic.atomics, "atomic")];
    kinds
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, kind)| count(number, kind))
        .reduce(|a, b| format!("{a}, {b}"))
}
