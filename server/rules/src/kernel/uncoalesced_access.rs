//! `uncoalesced-access`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;
use warplens_warp::{Access, Space, Stride};

use super::{excess_sectors, known, spacing, through};
use crate::Subject;
use crate::words::count;

pub const MANUAL: &str = "\
A warp fetches at least twice the global memory that it uses.

Global memory moves in 32-byte sectors. When the 32 threads of a warp use neighbouring floats, one request takes 4 \
sectors. When each walks its own row, it takes 32, and seven eighths of what arrives goes unused.

```cuda
int row = blockIdx.x * blockDim.x + threadIdx.x;
for (int c = 0; c < cols; ++c) sum += a[row * cols + c];  // 32 sectors, 4 needed
```

Let `threadIdx.x` move along the contiguous index: swap the thread axes, give each row to a warp, or stage the data \
in shared memory. For an array of structs, store each field in an array of its own.

Where neighbouring accesses use the rest of the sectors (`p[i].x`, then `p[i].y`), the cache absorbs the repeats, and \
there is often little to save. A diagonal has no cure, and is a hint. The rule is silent where the address depends on \
loaded data or on a stride that may be 1, and where a request takes no more sectors than a coalesced one would.";

/// Lanes up to this many bytes apart are taken to use the fields of a struct.
const WIDEST_RECORD: u64 = 64;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (words, gpu) = (subject.gpu.words(), subject.gpu);
    for (access, cost) in known(subject, Space::Global) {
        let coalesced = (f64::from(access.bytes * gpu.warp_size()) / f64::from(gpu.sector_bytes())).max(3.0);
        // Which lane moves which part of a wmma fragment is not the user's choice.
        if cost.sparse || access.in_fragment || cost.least < 2.0 * cost.ideal || cost.least <= coalesced {
            continue;
        }
        let message = excess_sectors(subject, access, cost, &spacing(access, cost));
        let ratio = count(cost.per_request / cost.ideal);
        let [by_block, by_launch] = subject.facts.workload.usage(access.cause);
        let is_record = matches!(cost.stride, Some(Stride::Bytes(bytes)) if bytes.unsigned_abs() <= WIDEST_RECORD);
        let finding = Finding::new(Rule::UncoalescedAccess, access.span, message).cause(access.cause);
        let finding = match by_block > 0.5 {
            true if is_record => finding
                .impact(format!(
                    "{ratio}x the cache traffic; the accesses beside it use the rest of each {}",
                    words.sector
                ))
                .suggest(
                    "move the neighbouring elements as one aligned vector, or keep each field in an array of its own",
                ),
            true => finding.impact(format!("{ratio}x the cache traffic")).suggest(suggestion(access, is_record)),
            false => finding.impact(format!("{ratio}x the memory traffic")).suggest(suggestion(access, is_record)),
        };
        // No order of the threads, and no layout in rows or columns, puts a diagonal's elements side by side.
        let has_cure = by_launch > 0.5 || !cost.is_diagonal;
        findings
            .push(through(subject.priced(finding, has_cure.then_some(Cure::Rearrange(access.cause))), &access.calls));
    }
}

fn suggestion(access: &Access, is_record: bool) -> String {
    match is_record {
        true => format!("lay `{}` out so that the elements which neighbouring threads use are adjacent", access.array),
        false => format!("let `threadIdx.x` move along the contiguous index of `{}`", access.array),
    }
}

#[test]
fn a_column_takes_a_sector_for_each_lane() {
    let body = "a[i] = b[i * 32];";
    crate::testing::check(
        Rule::UncoalescedAccess,
        "128",
        body,
        expect_test::expect![[r#"
        warning: each warp reads 32 sectors of `b` where 4 would do: neighbouring threads are 128 bytes apart
    "#]],
    );
}
