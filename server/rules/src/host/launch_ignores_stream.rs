//! `launch-ignores-stream`

use warplens_base::{Finding, Rule};
use warplens_warp::Launch;

pub const MANUAL: &str = "\
A launch names no stream, in a function that was given one or got one from a call.

The kernel goes to the default stream. It then races with the work on a non-blocking stream, and breaks the capture of a \
graph.

```cuda
void scale(float* a, int n, cudaStream_t stream) {
  scale_kernel<<<blocks, 256>>>(a, n);  // <<<blocks, 256, 0, stream>>>
}
```

Pass the stream as the fourth argument. To use the default stream on purpose, write `0` there. Streams that the function \
creates itself are not counted.";

pub fn check(launch: &Launch) -> Option<Finding> {
    let (stream, declared) = launch.ignored_stream.as_ref()?;
    let finding = Finding::new(
        Rule::LaunchIgnoresStream,
        launch.span,
        format!("this launch goes to the default stream, not to `{stream}`"),
    )
    .impact(format!("it may not be ordered with the work on `{stream}`"))
    .suggest(format!("pass `{stream}` as the launch's fourth argument"))
    .related(*declared, "the function has this stream");
    Some(finding)
}

#[test]
fn a_stream_that_is_given_or_fetched_must_be_named() {
    let text = "#include <torch/extension.h>
        __global__ void k(float* a) { a[threadIdx.x] = 0.0f; }
        void given(float* a, cudaStream_t queue) { k<<<1, 32>>>(a); k<<<1, 32, 0, queue>>>(a); k<<<1, 32, 0, 0>>>(a); }
        void fetched(float* a) { auto current = at::cuda::getCurrentCUDAStream(); k<<<1, 32>>>(a); }
        void created(float* a) { cudaStream_t own; cudaStreamCreate(&own); k<<<1, 32>>>(a); }";
    crate::testing::check_on(
        &Default::default(),
        None,
        Rule::LaunchIgnoresStream,
        text,
        expect_test::expect![[r#"
        warning: this launch goes to the default stream, not to `queue`
        warning: this launch goes to the default stream, not to `current`
    "#]],
    );
}
