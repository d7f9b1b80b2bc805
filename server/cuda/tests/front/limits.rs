//! Input past each limit gets a message that names it, and leaves its neighbours whole.

use crate::{check, lowered, on_large_stack, unit};

#[track_caller]
fn check_limit(before: String, body: String, expected: &'static str) {
    on_large_stack(move || {
        let unit = unit(&format!(
            "{before}\n__global__ void k(float* a, int i) {{ {body} }}\n__global__ void fine(int* p) {{ *p = 1; }}"
        ));
        let kernels = lowered(&unit);
        let reasons: Vec<_> = kernels[0].skipped.iter().map(|skipped| &skipped.reason).collect();
        assert!(reasons.iter().any(|reason| reason.contains(expected)), "{reasons:?}");
        assert!(kernels[1].skipped.is_empty() && kernels[0].parameters.len() == 2);
    });
}

#[test]
fn nesting() {
    check_limit(
        String::new(),
        format!("a[{}i{}] = 0;", "(".repeat(5000), ")".repeat(5000)),
        "brackets nest deeper than the limit",
    );
    check_limit(String::new(), format!("a[i{}] = 0;", " + i".repeat(5000)), "nests deeper than the limit");
    check_limit(String::new(), "if (i) ".repeat(2000) + "*a = 0;", "nests deeper than the limit");
}

#[test]
fn length() {
    check_limit(String::new(), format!("a[i{}] = 0;", "+i".repeat(160_000)), "longer than the limit");
}

#[test]
fn macros_that_double() {
    let macros: String = (0..60).map(|level| format!("#define M{} M{level} + M{level}\n", level + 1)).collect();
    check_limit(macros, "a[M60] = 0;".into(), "a macro grows past the limit");
    check_limit(
        "#define F(x) x x\n".into(),
        format!("{}i{};", "F(".repeat(300), ")".repeat(300)),
        "a macro grows past the limit",
    );
}

#[test]
fn endless_templates() {
    check_limit(
        "template <int N> __device__ int f() { return f<N + 1>(); }".into(),
        "a[f<0>()] = 0;".into(),
        "nest deeper than the limit",
    );
    check_limit(
        "template <int N> __device__ int f() { return f<2 * N>() + f<2 * N + 1>(); }".into(),
        "a[f<1>()] = 0;".into(),
        "the limit of",
    );
}

#[test]
fn definitions_that_go_in_circles_end() {
    on_large_stack(|| {
        let circles = "struct A : A { A inner; }; typedef B B; using C = D; using D = C; constexpr int e = e + 1;
            constexpr int spin() { while (true) {} return 1; } template <class T> struct G : G<G<T>> {}; namespace n = n;";
        let kernels = lowered(&unit(&format!(
            "{circles} __global__ void k(A* a, B b, C c, G<int> g) {{ float v[spin()]; a[e].x = g.y + n::z; }}"
        )));
        assert!(!kernels[0].skipped.is_empty());
    });
}

#[test]
fn arithmetic_that_has_no_value_is_left_as_it_is() {
    let text = "__global__ void k(long* p) { __shared__ int s[1ull << 62][1ull << 62]; p[1 / 0] = (-9223372036854775807LL - 1) / -1 + (1 << 200); }";
    check(text, &["(1 / 0)", "(-9223372036854775808 / -1)", "(1 << 200)"]);
}

#[test]
fn a_long_table_keeps_its_name_and_loses_its_values() {
    check(
        &format!(
            "__device__ const int table[] = {{{}}};\n__global__ void k(int* p) {{ *p = table[9]; }}",
            "1, -2,".repeat(50_000)
        ),
        &["*p = table[9]"],
    );
}
