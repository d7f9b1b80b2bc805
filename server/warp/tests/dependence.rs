//! Which loops are proven to have independent iterations, and on what premises.

use warplens_cuda::{Options, Source, Target, Unit};
use warplens_gpu::Gpu;
use warplens_warp::dependence::{Dependence, prove_independent};
use warplens_warp::{Argument, LaunchShape, Size};

/// The verdict on `for (int i = 0; i < n; ++i) BODY`, with `a` and `b` in these allocations.
fn verdict(body: &str, allocations: [u32; 2]) -> String {
    verdict_of("n", body, allocations)
}

fn verdict_of(trips: &str, body: &str, allocations: [u32; 2]) -> String {
    let text =
        format!("__global__ void k(float* a, float* b, int n, int m) {{ for (int i = 0; i < {trips}; ++i) {body} }}");
    let options = Options { target: Target::Nvidia { arch: 800 }, defines: Vec::new() };
    let unit = Unit::new(Source::new("k.cu".into(), text.into()), &options, &());
    let (kernel, _) = unit.lower(&unit.kernels()[0].defaults[0]).unwrap();
    let arguments = allocations.map(|allocation| Argument::Pointer { allocation, offset: Size::Known(0) }).into();
    let mut trace = warplens_warp::trace(&kernel, &LaunchShape { arguments, ..Default::default() }, &Gpu::default());
    let proof = prove_independent(&mut trace, 0, &[]);
    let name = |buffer: u32| &trace.buffers[buffer as usize].name;
    match proof {
        Err(Dependence::Control) => "control".into(),
        Err(Dependence::Memory { written, other }) => format!("{} meets {}", name(written), name(other)),
        Ok(premises) => {
            let distinct = premises.distinct.iter().map(|&[one, other]| format!(", {} != {}", name(one), name(other)));
            let nonzero = premises.nonzero.iter().map(|&size| format!(", {} != 0", trace.arena.show(size).unwrap()));
            let all: std::collections::BTreeSet<String> = distinct.chain(nonzero).collect();
            format!("independent{}", String::from_iter(all))
        }
    }
}

#[test]
fn windows_that_never_meet_are_independent() {
    let body = |gap: u32| format!("{{ a[i] = 0; a[i + {gap}] = 1; }}");
    assert_eq!(verdict_of("64", &body(64), [0, 1]), "independent");
    assert_eq!(verdict_of("64", &body(63), [0, 1]), "a meets a");
    assert_eq!(verdict(&body(64), [0, 1]), "a meets a");
}

#[test]
fn two_accesses_are_independent_if_their_windows_fit_in_one_stride() {
    for (body, expected) in [
        ("a[i] *= 2;", "independent"),
        ("a[2 * i] = a[2 * i + 1];", "independent"),
        ("a[n - i] += 1;", "independent"),
        ("for (int j = 0; j < m; ++j) a[i * m + j] += 1;", "independent"),
        ("atomicAdd(a, 1.0f);", "independent"),
        ("a[i * m] = 0;", "independent, m != 0"),
        ("a[i] = a[i + 1];", "a meets a"),
        ("a[i] = a[2 * i];", "a meets a"),
        ("a[0] += i;", "a meets a"),
        ("for (int j = 0; j < m; ++j) a[i + j] += 1;", "a meets a"),
        ("{ if (a[i] < 0) break; a[i] = 0; }", "control"),
    ] {
        assert_eq!(verdict(body, [0, 1]), expected, "{body}");
    }
}

#[test]
fn two_pointers_are_distinct_unless_the_launch_passes_one_allocation() {
    assert_eq!(verdict("a[i] = b[i + 1];", [0, 1]), "independent, a != b");
    assert_eq!(verdict("a[i] = b[i + 1];", [0, 0]), "a meets b");
    assert_eq!(verdict("a[i] = b[i];", [0, 0]), "independent");
}
