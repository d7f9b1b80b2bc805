//! `tiling-opportunity`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::{count, names};

pub const MANUAL: &str = "\
The threads of a block re-read the same global data, at addresses that move with a loop's counter.

In a naive matrix product, every thread of a block's row reads the same row of `a`. Staging a tile of it in shared \
memory reads each element once for the block.

```cuda
for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
```

The cache already absorbs most re-reads, so what tiling saves is the requests themselves, and the waits for them. \
Loops known to run under 16 rounds, and loops that already \
use shared memory or shuffles, are not reported.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let words = subject.gpu.words();
    for repeat in subject.facts.loops.iter().filter(|repeat| repeat.tiling_gain > 1.1) {
        let readers = || repeat.rereads.iter().map(|reread| reread.readers);
        let (Some(fewest), Some(most)) = (readers().min(), readers().max()) else { continue };
        let readers = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
        let arrays = names(repeat.rereads.iter().map(|reread| &reread.array));
        let message = format!(
            "in this loop, {readers} threads of a {} read each element of {arrays} from global memory, where 1 would do",
            words.block
        );
        let finding = Finding::new(Rule::TilingOpportunity, repeat.head, message)
            .impact(format!(
                "the loop requests {}x the {}s that it would if tiled",
                count(repeat.tiling_gain),
                words.sector
            ))
            .suggest(format!("stage {arrays} in {}, one tile at a time", words.shared));
        let staged: Vec<_> = repeat.rereads.iter().map(|reread| reread.array.clone()).collect();
        let finding = subject.priced(finding, Some(Cure::Stage(repeat.head, &staged)));
        findings.push(repeat.rereads.iter().fold(finding, |finding, reread| {
            finding.related(reread.span, format!("`{}` is re-read here", reread.array))
        }));
    }
}

#[test]
fn a_naive_product_rereads_both_operands() {
    let body = "
        int row = blockIdx.y * 16 + threadIdx.y; float sum = 0.0f;
        for (int k = 0; k < n; ++k) sum += b[row * n + k] * keys[k * n + i];
        a[row * n + i] = sum;";
    crate::testing::check(
        Rule::TilingOpportunity,
        "16, 16",
        body,
        expect_test::expect![[r#"
        warning: in this loop, 16 threads of a block read each element of `b` and `keys` from global memory, where 1 would do
    "#]],
    );
}
