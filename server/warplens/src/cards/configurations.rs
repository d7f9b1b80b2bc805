//! The card that ranks the configurations of a Triton kernel.

use warplens_engine::{Analysis, Configuration};

use super::{Card, figure, occupancy};

/// One for each kernel that has several.
pub fn all(analysis: &Analysis) -> Vec<Card> {
    let configurations = Vec::from_iter(analysis.files.iter().flat_map(|file| analysis.configurations(&file.path)));
    let kernels = configurations.chunk_by(|a, b| a.run.is_same_kernel(b.run)).filter(|own| own.len() > 1);
    let card = |own: &[Configuration]| {
        let mut card = Card::new(own[0].kernel, format!("on {}", occupancy::gpu_name(own[0].run.gpu())));
        card.rows("ranking", own.iter().map(line));
        card
    };
    kernels.map(card).collect()
}

pub fn line(own: &Configuration) -> String {
    let time = match own.relative_time {
        Some(1.0) => "the fastest".into(),
        Some(ratio) => format!("{}x the time", figure(ratio)),
        None if own.fits => "fits".into(),
        None => "does not fit".into(),
    };
    let shared =
        own.shared_bytes.map(|own| format!(", {} KiB shared", figure(own as f64 / 1024.0))).unwrap_or_default();
    format!(
        "{time}: {}{shared}",
        own.instance.strip_prefix(own.kernel).unwrap_or(own.instance).trim_matches(['<', '>'])
    )
}
