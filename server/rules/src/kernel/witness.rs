//! A witness as it reads in a message.

use warplens_warp::{Actor, ChosenSizes};

/// `thread 3 of block 1`, or `thread 3 of block (0, 1)`.
pub(super) fn thread(actor: &Actor) -> String {
    let block = match actor.block {
        [x, 0, 0] => x.to_string(),
        [x, y, 0] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    };
    format!("thread {} of block {block}", actor.thread)
}

/// ``with `n` = 4104, ``, to start a message.
pub(super) fn with_sizes(sizes: &ChosenSizes) -> String {
    let values: Vec<String> = sizes.iter().map(|(name, value)| format!("`{name}` = {value}")).collect();
    if values.is_empty() { String::new() } else { format!("with {}, ", values.join(" and ")) }
}
