//! The integrations, each driven in its real editor.
