//! Reading ptxas's report, and running a compiler.

use warplens_ptx::compiler::{Report, Usage};

fn entry(symbol: &str, registers: u32) -> String {
    format!(
        "ptxas info    : Compiling entry function '{symbol}' for 'sm_80'
ptxas info    : Function properties for {symbol}
    16 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used {registers} registers, used 1 barriers, 48 bytes cumulative stack size, 4096 bytes smem, 360 bytes cmem[0]
ptxas info    : Function properties for _Z6helperv
    32 bytes stack frame, 99 bytes spill stores, 99 bytes spill loads
"
    )
}

#[test]
fn reads_a_kernels_figures_and_not_those_of_its_callees() {
    let expected = Usage {
        registers: 40,
        spill_store_bytes: 12,
        spill_load_bytes: 20,
        stack_bytes: 48,
        shared_bytes: 4096,
        barriers: 1,
    };
    assert_eq!(Report::read(&entry("plain", 40).replace('\n', "\r\n")).find("plain", ["int"]), Some(expected));
}

#[test]
fn tells_instantiations_and_overloads_apart() {
    let symbols = [
        "_Z4copyIfLj256ELb1EEvPT_",
        "_Z4copyIfLj128ELb1EEvPT_",
        "_Z4copyI6__halfLj256ELb0EEvPT_",
        "_Z4fillPfm",
        "_Z4fillPdm",
        "_Z4pickIL4Mode2EEvv",
        "_Z4pickIL4Mode1EEvv",
    ];
    let report =
        Report::read(&symbols.into_iter().zip(1..).map(|(symbol, count)| entry(symbol, count)).collect::<String>());
    let registers =
        |instance, types: &[&str]| report.find(instance, types.iter().copied()).map(|usage| usage.registers);
    assert_eq!(registers("copy<float, 128, true>", &["float*"]), Some(2));
    assert_eq!(registers("copy<half, 256, 0>", &["half* __restrict__"]), Some(3));
    assert_eq!(registers("fill", &["double*", "size_t"]), Some(5));
    assert_eq!(registers("pick<2>", &[]), Some(6));
    // Never compiled, and then not told apart.
    assert_eq!(registers("copy<float, 64, true>", &["float*"]), None);
    assert_eq!(registers("fill", &["real*", "size_t"]), None);
}

#[cfg(unix)]
mod running {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::Command;
    use std::sync::{Mutex, MutexGuard};
    use std::time::Duration;

    use warplens_ptx::compiler::{CompileError, Job};

    /// A script cannot be run while another thread's fork still holds it open for writing.
    fn alone() -> MutexGuard<'static, ()> {
        static TURN: Mutex<()> = Mutex::new(());
        TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn with_script(folder: &Path, script: &str) -> Job {
        let compiler = folder.join("compiler");
        fs::write(&compiler, format!("#!/bin/sh\ncd \"$(dirname \"$0\")\"\n{script}\n")).unwrap();
        fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755)).unwrap();
        Job::new(compiler, folder.join("kernel.cu"), "sm_80")
    }

    #[test]
    fn a_failure_is_one_message() {
        let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
        let message = |job: Job| job.run(&|| false).unwrap_err().to_string();
        let missing = Job::new(folder.path().join("nvcc"), "kernel.cu", "sm_80");
        assert!(message(missing).ends_with("nvcc`: it was not found"));
        let failing = with_script(folder.path(), "echo note; echo 'k.cu(3): error: no `x`' >&2; echo 1 error; exit 2");
        assert_eq!(message(failing), "the compiler failed: k.cu(3): error: no `x`");
        assert!(message(with_script(folder.path(), "true")).ends_with("is it nvcc?"));
        let amd = Job { architecture: "gfx942".into(), ..with_script(folder.path(), "true") };
        assert_eq!(message(amd), "the compiler cannot be used: nvcc has no target `gfx942`");
    }

    #[test]
    fn stopping_ends_all_that_the_compiler_started() {
        let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
        let (job, pid) =
            (with_script(folder.path(), "sleep 600 & echo $! > new; mv new pid; wait"), folder.path().join("pid"));
        assert_eq!(job.run(&|| pid.exists()), Err(CompileError::Cancelled));
        let pid = fs::read_to_string(pid).unwrap();
        let ended = || {
            std::thread::sleep(Duration::from_millis(20));
            let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
            matches!(state.trim_ascii(), [] | [b'Z', ..])
        };
        assert!((0..500).any(|_| ended()));
        let time_limit = Duration::ZERO;
        assert_eq!(Job { time_limit, ..job }.run(&|| false), Err(CompileError::TimedOut(time_limit)));
    }

    #[test]
    fn only_plain_text_reaches_the_command_line() {
        let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
        let job = Job {
            source: "/src/a b.cu".into(),
            includes: vec!["/src/include".into(), "/src/$HOME,more".into()],
            defines: vec!["N=4".into(), "LIST=1,2".into(), "NAME=`id`".into()],
            standard: Some("gnu++17".into()),
            ..with_script(folder.path(), "echo \"$@\" > arguments; echo ptxas")
        };
        job.run(&|| false).unwrap();
        let arguments = fs::read_to_string(folder.path().join("arguments")).unwrap();
        assert!(
            arguments.ends_with(" -std=c++17 -I/src/include -Iinclude1 -DN=4 -include defines.h warplens-unit.cu\n")
        );
        let option = Job { defines: vec!["--run".into()], ..job };
        assert!(matches!(option.run(&|| false), Err(CompileError::Refused(_))));
    }

    #[test]
    fn nvcc_takes_awkward_paths_and_definitions_as_text() {
        let _turn = alone();
        if Command::new("nvcc").arg("--version").output().is_err() {
            assert!(std::env::var_os("WARPLENS_REQUIRE_TOOLS").is_none(), "nvcc is not on PATH");
            return eprintln!("skipped: nvcc is not on PATH");
        }
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("a, b $(echo c)");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("size.h"), "constexpr int size = sizeof(TEXT) * SUM(1, 3);").unwrap();
        let kernel = "__global__ void k(char* a) { __shared__ char s[size]; s[*a] = 1; *a = s[a[1]]; }";
        fs::write(folder.join("`k`.cu"), format!("#include <size.h>\n{kernel}")).unwrap();
        let defines = vec!["TEXT=\"$(echo)\"".into(), "SUM(a,b)=(a + b)".into()];
        let job = Job { includes: vec![folder.clone()], defines, ..Job::new("nvcc", folder.join("`k`.cu"), "sm_80") };
        assert_eq!(job.run(&|| false).unwrap().find("k", ["char*"]).unwrap().shared_bytes, 32);
    }
}
