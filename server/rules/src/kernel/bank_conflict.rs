//! `bank-conflict`

use warplens_base::{Finding, Rule};
use warplens_warp::Space;
use warplens_warp::time::Cure;

use super::{known, spacing, through, wide_rows};
use crate::Subject;
use crate::words::{count, plural, verb};

pub const MANUAL: &str = "\
The lanes of a warp use different words in one bank of shared memory, at twice the ideal cost or more.

Shared memory has 32 banks, each 4 bytes wide, and a bank serves one word in each wavefront. A column of a 32-wide \
`float` tile lies in a single bank, so reading it takes 32 wavefronts.

```cuda
__shared__ float tile[32][32];
float v = tile[threadIdx.x][threadIdx.y];  // 32 wavefronts; 1 with tile[32][33]
```

Pad the rows, XOR the column with the row, or let neighbouring threads use neighbouring elements. Lanes that read the \
same word do not conflict.

An `ldmatrix`, and a wmma load that becomes one, reads eight rows of 16 bytes at a time. Rows of 128 bytes all start in \
one bank, and rows of 144 do not. Where an array has wide accesses, the advice names a padding and a swizzle that keep \
them aligned.

What it saves is counted after the compiler has merged the access with its neighbours into wider ones. \
Addresses that depend on data go unreported.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let words = subject.gpu.words();
    for (access, cost) in known(subject, Space::Shared) {
        if cost.sparse || cost.least < 2.0 * cost.ideal - 1e-9 {
            continue;
        }
        let message = format!(
            "each {} {} `{}` in {} where {} would do: {}, so they share banks",
            words.warp,
            verb(access.kind),
            access.array,
            plural(cost.per_request, words.pass),
            count(cost.ideal),
            spacing(access, cost),
        );
        let advice = wide_rows::advice(subject, access, cost).unwrap_or_else(|| {
            format!("pad the rows of `{}`, or let neighbouring threads use neighbouring elements", access.array)
        });
        let finding = Finding::new(Rule::BankConflict, access.span, message)
            .impact(ways(&count(cost.per_request / cost.ideal)))
            .suggest(advice)
            .cause(access.cause);
        findings.push(through(subject.priced(finding, Some(Cure::Rearrange(access.cause))), &access.calls));
    }
}

fn ways(number: &str) -> String {
    let whole = number.split('.').next().unwrap_or(number);
    format!("{} {number}-way conflict", if matches!(whole, "8" | "11" | "18") { "an" } else { "a" })
}

#[test]
fn a_column_conflicts_until_padded() {
    let body = "
        __shared__ float tile[32][32], padded[32][33];
        a[i] = tile[t][0] + padded[t][0];";
    crate::testing::check(
        Rule::BankConflict,
        "32",
        body,
        expect_test::expect![[r#"
        warning: each warp reads `tile` in 32 wavefronts where 1 would do: neighbouring threads are 128 bytes apart, so they share banks
    "#]],
    );
}
