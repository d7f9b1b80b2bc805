//! x86-64 assembly: both syntaxes, what gcc makes of the example, and input that is not such assembly.

use serde_json::{Value, json};

use crate::support::{Project, tool};

const ATT: &str = "\
    .globl _Z4axpyPfS_fi
_Z4axpyPfS_fi:
    jmp .L2
.L3:  vmovups (%rsi,%rax), %ymm1  # the test comes last
    vfmadd213ps (%rdi,%rax), %ymm0, %ymm1
    vmovups %ymm1, (%rdi,%rax)
    addq $32, %rax
.L2:
    cmpq %rdx, %rax
    jne .L3
.L4:
    jmp .L5
.L6:
    ret
.L5:
    jmp .L6
";

const INTEL: &str = "\
.intel_syntax noprefix
_Z4axpyPfS_fi:
    jmp .L2
.L3:  vmovups ymm1, YMMWORD PTR [rsi+rax]
    vfmadd213ps ymm1, ymm0, ymmword ptr [rdi + rax]
    vmovups YMMWORD PTR [rdi+rax], ymm1
    add rax, 32
.L2:
    cmp rax, rdx
    jne .L3
.L4:
    jmp .L5
.L6:
    ret
.L5:
    jmp .L6
";

fn functions(text: &str) -> Value {
    Project::new(&[("a.s", text)]).check(&["a.s"])["files"][0]["functions"].take()
}

#[test]
fn both_syntaxes_give_the_same_counts_and_a_jump_back_is_no_loop() {
    let all = functions(ATT);
    assert_eq!(all, functions(&INTEL.replace('\n', "\r\n")));
    assert_eq!((&all[0]["name"], &all[0]["vector_bits"]), (&json!("axpy"), &json!(256)));
    let [only] = &all[0]["loops"].as_array().unwrap()[..] else { panic!("{all:#}") };
    let counts = ["instructions", "loads", "stores", "bytes_moved", "flops"].map(|key| only[key].as_u64().unwrap());
    assert_eq!((&only["label"], counts), (&json!(".L3"), [6, 2, 1, 96, 16]));
    assert_eq!(only["registers"], json!({"general": 4, "vector": 2, "mask": 0}));
}

#[test]
fn gcc_vectorises_one_loop_of_the_example() {
    let Some(gcc) = tool("gcc").filter(|_| cfg!(target_arch = "x86_64")) else { return };
    let project = Project::new(&[("loops.c", include_str!("../../examples/host_loops.c")), ("by_hand.s", ATT)]);
    let compiled =
        std::process::Command::new(gcc).args(["-O3", "-g", "-S", "loops.c"]).current_dir(project.path("")).status();
    assert!(compiled.unwrap().success());
    let report = project.check(&[]);
    let [file] = &report["files"].as_array().unwrap()[..] else {
        panic!("a folder takes only compiler output: {report:#}")
    };
    let [finding] = &file["findings"].as_array().unwrap()[..] else { panic!("{file:#}") };
    assert_eq!(
        [&finding["rule"], &finding["kernel"], &finding["related"][0]["line"]],
        [&json!("scalar-loop"), &json!("smooth"), &json!(10)]
    );
    assert!(project.run(&["check"]).stdout.contains("Checked 2 functions in 1 file"));
    assert!(project.run(&["report"]).stdout.contains("128-bit vectors"));
}

#[test]
fn other_input_gets_an_error_at_its_line_or_says_what_it_is() {
    let run = |text: &str| Project::new(&[("a.s", text)]).run(&["check", "a.s"]);
    for (old, new) in [("(%rdi,%rax)\n", "(%rdi,%rax\n"), ("%ymm1, (", "%ymm99, (")] {
        let ran = run(&ATT.replace(old, new));
        assert!(ran.status == 2 && ran.stderr.contains("a.s:6: "), "{ran:?}");
    }
    let arm = run("f:\n  fadd s0, s0, s1\n  ret\n").stdout;
    assert!(arm.contains("not x86-64") && !arm.contains("no findings"), "{arm}");
}
