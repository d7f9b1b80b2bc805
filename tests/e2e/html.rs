//! The HTML report, as text. `editors/tests` tries it in a browser.

use crate::support::{CONFLICT, Project};

const MARKUP: &str = "\
// </code><script>document.title = 'ran'</script><img src=x>
__global__ void halve(float* a) { a[threadIdx.x * 8 /* '><img src=x> */] *= 0.5f; }
void go(float* a) { halve<<<500, 256>>>(a); }
";

fn project() -> Project {
    let project = Project::new(&[("flip.cu", CONFLICT), ("halve.cu", MARKUP)]);
    assert_eq!(project.run(&["report", ".", "--html", "report.html"]).status, 0);
    project
}

#[test]
fn the_page_loads_nothing_and_keeps_the_users_text_as_text() {
    let page = project().read("report.html");
    assert!(page.contains("&lt;script&gt;document.title = &#39;ran&#39;"));
    for absent in ["<script>document", "<img", "http:", "https:", "url(", "NaN"] {
        assert!(!page.contains(absent), "{absent}");
    }
}

#[test]
fn a_gpu_with_no_known_rates_or_a_file_with_no_kernels_still_gets_a_page() {
    let project = Project::new(&[("flip.cu", CONFLICT), ("empty.cu", "")]);
    project.run(&["report", "flip.cu", "--gpu", "sm_61", "--html", "old.html"]);
    assert!(project.read("old.html").contains("id='kernel-1'") && !project.read("old.html").contains("Roofline on"));
    project.run(&["report", "empty.cu", "--html", "empty.html"]);
    assert!(project.read("empty.html").contains("No kernels were found: this code defines no kernel"));
}
