//! Runs the commands of the walk-through, and finds the lines that it shows in their output.

use crate::support::Project;

#[test]
fn the_walk_through_holds() {
    let project = Project::new(&[("naive.cu", include_str!("../../examples/naive.cu")), (".git/HEAD", "")]);
    let (mut printed, mut shown) = (String::new(), 0);
    for block in include_str!("../../docs/walkthrough.md").split("```").skip(1).step_by(2) {
        let mut lines = block.lines();
        if lines.next() == Some("sh") {
            let ran = lines.map(|command| project.run(&command.split(' ').skip(1).collect::<Vec<_>>()));
            printed = ran.map(|ran| ran.stdout + &ran.stderr).collect();
            continue;
        }
        for line in lines {
            assert!(printed.lines().any(|own| own == line), "{line}\nis not in\n{printed}");
            shown += 1;
        }
    }
    assert!(shown > 10, "{shown}");
}
