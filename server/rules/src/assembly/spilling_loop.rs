//! `register-spill`, for a loop in x86-64 assembly.

use warplens_base::{Anchor, Finding, Rule, Severity};
use warplens_x86::{Function, Loop, Spills};

use crate::words::plural;

/// It is a warning where an innermost loop both writes and reads the stack, in a tenth of its instructions or more.
pub fn check(function: &Function, repeat: &Loop, anchor: Anchor) -> Option<Finding> {
    let Spills { stores, reloads, around_calls } = repeat.spills;
    // An outer loop is where a compiler prefers to spill.
    if stores + reloads == 0 || !repeat.innermost {
        return None;
    }
    let (cause, suggestion) = match around_calls {
        true => ("saves registers on the stack around a call", "inline the call, or move it out of the loop"),
        false => ("has run out of registers", "unroll less, split the loop, or keep fewer values live at once"),
    };
    let [stored, reloaded] = [(stores, "store"), (reloads, "reload")].map(|(count, noun)| plural(count.into(), noun));
    let message = format!("{} {cause}, with {stored} and {reloaded} in each iteration", super::this_loop(repeat));
    // Beside a loop with wider vectors, it is most often the path for short rows.
    let is_costly = !around_calls
        && repeat.vector_bits == function.vector_bits
        && stores > 0
        && 10 * (stores + reloads) >= repeat.counts.instructions;
    Some(
        Finding::new(Rule::RegisterSpill, super::label(repeat, anchor), message)
            .severity(if is_costly { Severity::Warning } else { Severity::Hint })
            .impact(format!("{} of its {} instructions use the stack", stores + reloads, repeat.counts.instructions))
            .suggest(suggestion)
            .weight((stores + reloads).into()),
    )
}

#[test]
fn the_stack_counts_only_where_registers_are_short() {
    let sums = |count: u32| (1..=count).map(|number| format!("addps %xmm0, %xmm{number}\n")).collect::<String>();
    let findings =
        |count| super::findings(&format!("1: movaps 16(%rsp), %xmm0\n{}movaps %xmm0, 16(%rsp); jne 1b", sums(count)));
    assert_eq!(
        findings(15),
        ["warning: this loop has run out of registers, with 1 store and 1 reload in each iteration"]
    );
    assert_eq!(findings(3), [""; 0]);
}
