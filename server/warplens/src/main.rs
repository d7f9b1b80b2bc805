//! The warplens command line.

fn main() {}
