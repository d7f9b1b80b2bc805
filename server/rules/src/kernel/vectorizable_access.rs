//! `vectorizable-access`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::{vector_stem, verb};

pub const MANUAL: &str = "\
Adjacent scalar accesses to global memory could be one vector access.

The compiler cannot merge them, because it does not know that the pointer is aligned.

```cuda
float a = in[4 * i], b = in[4 * i + 1], c = in[4 * i + 2], d = in[4 * i + 3];
// float4 v = reinterpret_cast<const float4*>(in)[i];
```

It is reported only where the offsets keep the vector aligned, given a pointer as aligned as `cudaMalloc` leaves it.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for run in &subject.facts.vector_runs {
        let (count, bytes) = (run.count, u64::from(run.count) * run.element.size().unwrap_or(0));
        let message = format!(
            "each thread {} {count} adjacent elements of `{}` in {count} requests, where 1 would do",
            verb(run.kind),
            run.array
        );
        let suggestion = match vector_stem(&run.element).filter(|_| count <= 4) {
            Some(stem) => format!("move them as one `{stem}{count}`"),
            None => format!("move them as one aligned {bytes}-byte value"),
        };
        let cause = subject.facts.vector_runs.iter().position(|other| other.array == run.array).unwrap_or(0);
        findings.push(
            subject.priced(
                Finding::new(Rule::VectorizableAccess, run.first, message)
                    .impact(format!("{count}x the requests"))
                    .suggest(suggestion)
                    .cause(cause as u32),
                Some(Cure::Vectorize(&run.array)),
            ),
        );
    }
}

#[test]
fn aligned_neighbours_but_not_shifted_ones() {
    let body = "a[i] = b[2 * i] + b[2 * i + 1] + keys[2 * i + 1] + keys[2 * i + 2];";
    crate::testing::check(
        Rule::VectorizableAccess,
        "128",
        body,
        expect_test::expect![[r#"
        hint: each thread reads 2 adjacent elements of `b` in 2 requests, where 1 would do
    "#]],
    );
}
