//! `misaligned-access`

use warplens_base::{Finding, Rule, Severity};
use warplens_warp::time::Cure;
use warplens_warp::{Access, Cost, Space};

use super::{DEFECT_WEIGHT, excess_sectors, known, through};
use crate::Subject;
use crate::words::{count, plural};

pub const MANUAL: &str = "\
A known offset costs a warp an extra sector, or makes a vector access fault.

A warp that starts in the middle of a sector touches one more than it needs. That is a hint: the next warp usually \
finds the sector in the cache.

```cuda
float next = in[i + 1];                                  // 5 sectors, 4 needed
float4 four = *reinterpret_cast<const float4*>(in + 1);  // faults
```

An access of 4, 8 or 16 bytes must start at a multiple of its size. One that does not stops the kernel with \
\"misaligned address\", and is an error. Pad each row to a multiple of the vector, or handle the first and last \
elements as scalars.

Pointer arguments are taken to be as aligned as `cudaMalloc` leaves them, unless the launch shows otherwise. An offset \
that is not known goes unreported.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let words = subject.gpu.words();
    for (access, cost) in known(subject, Space::Global).chain(known(subject, Space::Shared)) {
        let finding = match (cost.fault, cost.offset) {
            (Some(past), _) => fault(access, past),
            (None, Some(offset)) if is_otherwise_coalesced(cost) => {
                let cause = format!("it starts {} into a {}", plural(offset.into(), "byte"), words.sector);
                let message = excess_sectors(subject, access, cost, &cause);
                let finding = Finding::new(Rule::MisalignedAccess, access.span, message)
                    .impact(format!(
                        "{}% more {}s",
                        count((100.0 * (cost.per_request / cost.ideal - 1.0)).round()),
                        words.sector
                    ))
                    .suggest(format!(
                        "start the {}'s elements at a multiple of {} bytes",
                        words.warp,
                        subject.gpu.sector_bytes()
                    ))
                    .cause(access.cause);
                subject.priced(finding, Some(Cure::Rearrange(access.cause)))
            }
            _ => continue,
        };
        findings.push(through(finding, &access.calls));
    }
}

fn is_otherwise_coalesced(cost: &Cost) -> bool {
    cost.least < 2.0 * cost.ideal && !cost.sparse
}

fn fault(access: &Access, past: u32) -> Finding {
    let (array, bytes) = (&access.array, access.bytes);
    let message = format!(
        "this {bytes}-byte access to `{array}` can start {} past a multiple of {bytes}",
        plural(past.into(), "byte")
    );
    Finding::new(Rule::MisalignedAccess, access.span, message)
        .severity(Severity::Error)
        .impact("the kernel stops with a misaligned address")
        .suggest(format!(
            "keep offsets and row lengths in `{array}` at multiples of {bytes} bytes, or use narrower accesses"
        ))
        .weight(DEFECT_WEIGHT)
}

#[test]
fn an_offset_costs_a_sector_and_faults_a_vector() {
    let body = "
        a[i] = b[i + 1] + b[i + 8];
        float4 v = ((const float4*)(b + 2))[i]; a[i] = v.x + v.w;";
    crate::testing::check(
        Rule::MisalignedAccess,
        "128",
        body,
        expect_test::expect![[r#"
        hint: each warp reads 5 sectors of `b` where 4 would do: it starts 4 bytes into a sector
        error: this 16-byte access to `b` can start 8 bytes past a multiple of 16
    "#]],
    );
}
