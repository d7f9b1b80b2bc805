//! `--profile`. The tables have the layout of Nsight Compute 2026.1, and made-up figures.

use serde_json::{Value, json};

use crate::support::Project;

const KERNELS: &str = "\
template <class T, bool ADD> __global__ void spread(T* a) { a[(blockIdx.x * 256 + threadIdx.x) * 16] = ADD; }
__global__ void large(float* a) { a[(blockIdx.x * 256 + threadIdx.x) * 16] = 0; }
void go(float* a, double* b) {
  spread<float, true><<<4096, 256>>>(a);
  spread<double, true><<<4096, 256>>>(b);
  large<<<65536, 256>>>(a);
}
";

/// Each launch has a name, a time, and the bytes that it read and also wrote.
fn table(units: [&str; 2], launches: &[[&str; 3]]) -> String {
    let quoted = |cells: &[&str]| format!("\"{}\"\n", cells.join("\",\""));
    let head = [
        "ID",
        "Process ID",
        "Process Name",
        "Kernel Name",
        "Block Size",
        "Grid Size",
        "CC",
        "device__attribute_display_name",
        "dram__bytes_read.sum",
        "dram__bytes_write.sum",
        "gpu__time_duration.sum",
        "launch__registers_per_thread",
    ];
    let row = |&[name, time, bytes]: &[&str; 3]| {
        quoted(&[
            "0",
            "77",
            "app",
            name,
            "(256, 1, 1)",
            "(4096, 1, 1)",
            "8.9",
            "NVIDIA GeForce RTX 4090",
            bytes,
            bytes,
            time,
            "16",
        ])
    };
    let units = quoted(&["", "", "", "", "", "", "", "", units[1], units[1], units[0], "register/thread"]);
    quoted(&head) + &units + &launches.iter().map(row).collect::<String>()
}

const SPREAD: &str = "void ns::spread<float, (bool)1>(T1 *)";

fn measured(csv: impl AsRef<[u8]>) -> Vec<Value> {
    let project = Project::new(&[("a.cu", KERNELS)]);
    project.write("p.csv", csv);
    let report = project.check(&["--profile", "p.csv"]);
    report["files"][0]["kernels"].as_array().unwrap().iter().map(|kernel| kernel["measured"].clone()).collect()
}

#[test]
fn every_locale_unit_and_way_of_saving_gives_the_same_figures() {
    let one = |units, time, bytes| table(units, &[[SPREAD, time, bytes]]);
    let plain = one(["us", "Mbyte"], "1420.500000", "2.500000");
    let expected = measured(&plain);
    let own = expected.iter().find(|kernel| !kernel.is_null()).unwrap();
    assert_eq!(
        [&own["microseconds"], &own["dram_bytes"], &own["registers"]],
        [&json!(1420.5), &json!(5e6), &json!(16)]
    );
    assert_eq!(expected.iter().filter(|kernel| !kernel.is_null()).count(), 1);
    let others = [
        one(["usecond", "Kbyte"], "1,420.50", "2,500"),
        one(["us", "Mbyte"], "1.420,500000", "2,500000"),
        one(["us", "byte"], "1\u{202f}420,5", "2\u{202f}500\u{202f}000"),
        one(["ns", "byte"], "1,420,500", "2,500,000"),
        one(["ms", "Gbyte"], "1,420500", "0,002500").replace("\",\"", ";").replace('"', "").replace("CC", "C C"),
        format!("\u{feff}==PROF== Connected\nthe program says \"hello\n{plain}==PROF== Disconnected\n")
            .replace('\n', "\r\n"),
    ];
    for csv in others {
        assert_eq!(measured(&csv), expected, "{csv}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(measured(utf16), expected);
}

#[test]
fn measured_time_ranks_findings_and_kernels_on_the_measured_gpu() {
    let launches = [["_Z6spreadIfLb1EEvPT_", "30.5", "1"], ["large(float *)", "50.5", "1"], ["gemm", "9.5", "1"]];
    let csv = table(["us", "Mbyte"], &launches)
        + &table(["ms", "Mbyte"], &[[SPREAD, "0.0405", "1"], [SPREAD, "0.0355", "1"]]);
    let project = Project::new(&[("a.cu", KERNELS), ("p.csv", &csv)]);
    let first = |extra: &[&str]| project.run(&[&["check", "--top", "1", "--format", "concise"], extra].concat());
    assert!(first(&[]).stdout.starts_with("a.cu:2:"));
    let ran = first(&["--profile", "p.csv"]);
    assert!(
        ran.stdout.starts_with("a.cu:1:") && ran.stderr.contains("1 kernel of the profile, such as `gemm`"),
        "{ran:?}"
    );
    let cards = project.run(&["report", "--profile", "p.csv"]).stdout;
    assert!(cards.starts_with("spread<float, true> at a.cu:1, on RTX 4090"), "{cards}");
    assert!(cards.contains("measured   35.5 µs (predicted: ") && cards.contains("the median of 3 launches"), "{cards}");
    assert_eq!(project.check(&["--profile", "p.csv", "--gpu", "h100"])["gpu"], "h100");
    project.run(&["report", "--profile", "p.csv", "--html", "page.html"]);
    assert!(project.read("page.html").contains("<td class='measured figure' data-order='1.065e2'>"));
}

#[test]
fn a_table_that_cannot_be_read_says_why() {
    let whole = table(["us", "Mbyte"], &[[SPREAD, "1.5", "1"]]);
    let cases = [
        ("a,b\n1,2\n".to_owned(), "is not a CSV file from Nsight Compute"),
        (whole.replace("\"CC\"", "\"Metric Name\""), "--page raw"),
        (whole.replace("gpu__time", "other__time"), "has no times"),
        (whole[..whole.len() - 20].to_owned(), "p.csv:3"),
        (table(["us", "Mbyte"], &[]), "lists no launch"),
        (table(["cycle", "Mbyte"], &[[SPREAD, "15", "1"]]), "`15 cycle`, in a unit that is not known"),
        (table(["us", "Mbyte"], &[[SPREAD, "1,420", "1"]]), "locales read differently"),
        (table(["us", "Mbyte"], &[[SPREAD, "1,5", "2.5"]]), "both points and commas"),
        (table(["us", "Mbyte"], &[[SPREAD, "nan", "1"]]), "not a number"),
    ];
    for (csv, why) in cases {
        let ran = Project::new(&[("a.cu", KERNELS), ("p.csv", &csv)]).run(&["check", "--profile", "p.csv"]);
        assert!(ran.status == 2 && ran.stderr.contains(why), "{why}: {ran:?}");
    }
}
