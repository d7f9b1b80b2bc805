//! `missing-barrier`

use warplens_base::{Finding, Rule, Severity};
use warplens_ir::Scope;
use warplens_warp::{AccessKind, Position, Race};

use super::{DEFECT_WEIGHT, through};
use crate::Subject;
use crate::words::verb;

pub const MANUAL: &str = "\
Two threads touch one element of shared memory, one of them writing, with no barrier in between.

The result then depends on which warp runs first.

```cuda
s[threadIdx.x] = in[i];
out[i] = s[127 - threadIdx.x];  // needs __syncthreads() before it
```

Put `__syncthreads()` between the two. A loop that refills a tile needs one after the reads as well as before them. \
Within a warp `__syncwarp()` serves, or the `sync()` of a tile that holds both threads; lanes have not run in lockstep since Volta, so code that relies on `volatile` \
alone gets a warning. An asynchronous copy writes at any time up to its wait, so the barrier must follow that wait.

Each finding has a witness: two threads and an element. Filling a whole array and then using it at places that data \
chooses counts too. Threads that all write the same value do not race, and an unknown size is never chosen so that two \
regions of an array overlap. A size, a flag or a loaded value that the block shares may take any value that reaches the \
accesses or skips a barrier. Of a guessed block, only the first warp counts unless the kernel is written for more. Where data, an unknown size or opaque code decides whether two accesses collide, the kernel \
is listed as not checked there.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let races = &subject.facts.races;
    for race in races {
        // AMD's wavefronts do run in lockstep.
        if race.within_warp && subject.gpu.vendor == warplens_gpu::Vendor::Amd {
            continue;
        }
        let barrier = if race.needs == Scope::Warp { "__syncwarp()" } else { "__syncthreads()" };
        let place = match race.wait {
            Some(_) => "after the wait",
            None if race.across_rounds => "at the end of the loop's body",
            None => "between the two",
        };
        let alternative =
            if race.has_mbarriers { ", or wait here for an mbarrier at which the other thread arrives" } else { "" };
        let finding = Finding::new(Rule::MissingBarrier, race.later.span, message(race))
            .severity(severity(race))
            .impact("the result depends on which thread runs first")
            .suggest(format!("put `{barrier}` {place}{alternative}"))
            .related(race.earlier.span, format!("the other thread {} it here", verb(race.earlier.kind)))
            .weight(DEFECT_WEIGHT);
        let finding = race
            .wait
            .into_iter()
            .fold(finding, |finding, wait| finding.related(wait, "this waits only for a thread's own copies"));
        let same_cause = |other: &Race| {
            let in_warp = race.needs == Scope::Warp && race.array == other.array;
            // Races that need different barriers, or differ in severity, do not stand for one another.
            (other.needs, severity(other)) == (race.needs, severity(race))
                && (other.earlier.span == race.earlier.span || in_warp)
        };
        findings.push(through(finding.cause(races.iter().position(same_cause).unwrap_or(0) as u32), &race.later.calls));
    }
}

fn severity(race: &Race) -> Severity {
    if race.within_warp && race.volatile { Severity::Warning } else { Severity::Error }
}

fn message(race: &Race) -> String {
    let (array, does, did) = (&race.array, verb(race.later.kind), verb(race.earlier.kind));
    let when = if race.across_rounds { " in the loop's previous round" } else { "" };
    match (race.later.thread, race.earlier.thread) {
        (Some(this), Some(other)) => {
            let element = element(race.element.as_ref());
            if race.wait.is_some() {
                return format!(
                    "thread {this} {does} {element} of `{array}`, which thread {other} copies asynchronously, with no barrier after its wait"
                );
            }
            let also =
                if race.later.kind == race.earlier.kind && race.later.kind == AccessKind::Store { "also " } else { "" };
            format!(
                "thread {this} {does} {element} of `{array}`, which thread {other} {also}{did}{when}, with no barrier in between"
            )
        }
        _ => format!(
            "this {does} elements of `{array}` that another thread {did}{when}, with no barrier in between: loaded data chooses which"
        ),
    }
}

pub(super) fn element(position: Option<&Position>) -> String {
    let (unit, number) = match position {
        Some(Position::Element(number)) => ("element", number),
        Some(Position::Byte(number)) => ("byte", number),
        None => return "an element".into(),
    };
    if number.parse::<i64>().is_ok() { format!("{unit} {number}") } else { format!("{unit} `{number}`") }
}

#[test]
fn a_neighbours_element_needs_a_barrier() {
    let body = "
        __shared__ float s[128];
        s[t] = b[i];
        a[i] = s[127 - t];
        __syncthreads();
        a[i] += s[127 - t];";
    crate::testing::check(
        Rule::MissingBarrier,
        "128",
        body,
        expect_test::expect![[r#"
        error: thread 0 reads element 127 of `s`, which thread 127 writes, with no barrier in between
    "#]],
    );
}
