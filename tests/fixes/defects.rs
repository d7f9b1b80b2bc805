//! The fixes that repair a defect where it stands. The manual has the plain case of each.

use crate::support::Project;

/// The file after a fix, and what was said of it.
fn fix(id: &str, text: &str) -> (String, String) {
    let project = Project::new(&[("a.cu", text)]);
    let ran = project.run(&["fix", "a.cu", "--fix", id]);
    (project.read("a.cu"), ran.stderr)
}

fn kernel(count: &str, body: &str) -> String {
    format!(
        "__global__ void k(float* a, {count} n) {{\n  {body}\n}}\n\
         void run(float* a, {count} n) {{ k<<<(n + 255) / 256, 256>>>(a, n); }}\n"
    )
}

#[test]
fn a_loose_guard_is_tightened_in_each_spelling() {
    for (loose, exact) in [("(i <= n)", "(i < n)"), ("(n >= i)", "(n > i)"), ("(i > n) return;", "(i >= n) return;")] {
        let [before, after] = [loose, exact].map(|guard| {
            kernel("int", &format!("int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if {guard} a[i] = 0.0f;"))
        });
        assert_eq!(fix("add-bounds-guard", &before).0, after);
    }
}

#[test]
fn no_thread_is_made_to_return_before_a_shuffle() {
    let text = kernel("int", "int i = blockIdx.x * blockDim.x + threadIdx.x;\n  a[i] = __shfl_xor_sync(~0u, a[i], 1);");
    let (after, said) = fix("add-bounds-guard", &text);
    assert!(after == text && said.contains("work together"), "{said}");
}

#[test]
fn a_cast_goes_on_the_first_factor_and_only_where_it_cures() {
    let with = |index: &str| kernel("size_t", &format!("{index} + threadIdx.x;\n  if (i < n) a[i] = 0.0f;"));
    assert_eq!(
        fix("widen-index", &with("long i = (blockIdx.x + 0) * 256")).0,
        with("long i = (long long)(blockIdx.x + 0) * 256")
    );
    let narrow = with("unsigned i = blockIdx.x * 256");
    let (after, said) = fix("widen-index", &narrow);
    assert!(after == narrow && said.contains("kept in 32 bits"), "{said}");
}

#[test]
fn a_stream_follows_the_shared_bytes_that_are_there() {
    let with = |rest: &str| {
        format!(
            "__global__ void k(float* a) {{ a[threadIdx.x] = 0; }}\nvoid run(float* a, cudaStream_t s) {{ k<<<1, 32, 64{rest} >>>(a); }}\n"
        )
    };
    assert_eq!(fix("pass-stream", &with("")).0, with(", s"));
}
