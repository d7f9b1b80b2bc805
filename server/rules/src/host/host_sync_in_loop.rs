//! `host-sync-in-loop`

use warplens_base::{Finding, Rule};
use warplens_warp::NeedlessWait;

pub const MANUAL: &str = "\
A loop of launches on one stream waits for the GPU in each round, though the host uses no result.

Launches on one stream already run in order. After each wait, the GPU idles until the next launch arrives.

```cuda
for (int step = 0; step < steps; ++step) {
  advance<<<grid, block>>>(state);
  cudaDeviceSynchronize();
}
```

Wait once, after the loop. Loops that read a clock, check the status, print, copy or touch memory are not reported.";

pub fn check(wait: &NeedlessWait) -> Finding {
    let rounds = wait.rounds.map_or("every round".into(), |rounds| format!("each of {rounds} rounds"));
    Finding::new(Rule::HostSyncInLoop, wait.span, format!("the host waits for the GPU in {rounds}, and uses no result"))
        .impact("the GPU idles between launches")
        .suggest("wait once, after the loop")
        .related(wait.loop_head, "in this loop")
}

#[test]
fn a_wait_is_needless_unless_its_status_or_a_result_is_used() {
    let body = "
        for (int step = 0; step < 10; ++step) { k<<<n, 256>>>(a); cudaDeviceSynchronize(); }
        for (int step = 0; step < 20; ++step) { k<<<n, 256>>>(a); if (cudaDeviceSynchronize()) return; }
        for (int step = 0; step < 30; ++step) { k<<<n, 256>>>(a); cudaDeviceSynchronize(); host[step] = a[0]; }";
    crate::testing::check_host_code(
        Rule::HostSyncInLoop,
        body,
        expect_test::expect![[r#"
        hint: the host waits for the GPU in each of 10 rounds, and uses no result
    "#]],
    );
}
