//! `double-precision`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::{count, plural};

pub const MANUAL: &str = "\
An unsuffixed literal leaves double arithmetic in float code.

`0.1` is a `double`, so the float beside it is widened, the operation runs in double precision, and the result is \
narrowed again. Most GPUs have one double unit for every 32 or 64 float units.

```cuda
a[i] = a[i] * 0.1;  // write 0.1f
```

The suffix can change the last bit of the result. One operation with a literal that a float holds exactly (`x * 0.5`) \
is narrowed by the compiler and not reported. Nor is an expression with a `double` variable or a written cast in it, or \
one whose result stays a `double`.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let gpu = subject.gpu;
    let impact = match gpu.fp32_gflops.zip(gpu.fp64_gflops) {
        Some((single, double)) if single > 1.5 * double => {
            format!("doubles run at 1/{} of the float rate on {}", count((single / double).round()), gpu.name)
        }
        _ => "conversions, and twice the registers".into(),
    };
    for promotion in &subject.facts.promotions {
        let Some((&(span, value), others)) = promotion.literals.split_first() else { continue };
        let message = format!(
            "`{value:?}` is a double, so this float code does {} in double precision",
            plural(promotion.operations.into(), "operation")
        );
        let finding =
            Finding::new(Rule::DoublePrecision, span, message).impact(&impact).suggest("add an `f` to the literal");
        let finding = subject.priced(finding, Some(Cure::Simplify(promotion.span)));
        findings.push(
            others
                .iter()
                .filter(|other| other.0 != span)
                .fold(finding, |finding, other| finding.related(other.0, "so is this")),
        );
    }
}

#[test]
fn only_an_inexact_literal_without_a_suffix_counts() {
    let body = "
        a[i] = b[i] * 0.1;
        a[i] = b[i] * 0.1f;
        a[i] = b[i] * 0.5;";
    crate::testing::check(
        Rule::DoublePrecision,
        "128",
        body,
        expect_test::expect![[r#"
        warning: `0.1` is a double, so this float code does 1 operation in double precision
    "#]],
    );
}
