//! The inputs with which fuzzing crashed warplens, cut down. A panic, even a contained one, shows on standard error.

use crate::support::Project;

#[test]
fn no_input_that_once_crashed_does_now() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/crashes");
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let (project, name) = (Project::new(&[]), path.file_name().unwrap().to_str().unwrap());
        project.write(name, std::fs::read(&path).unwrap());
        for gpu in ["a100", "mi300x"] {
            let ran = project.run(&["check", "--with-fixes", "--format", "json", "--gpu", gpu]);
            assert!(ran.status < 2 && !ran.stdout.contains("a bug in warplens"), "{name}: {ran:?}");
            assert_ne!(ran.json()["files"][0]["kernels"], serde_json::json!([]), "{name}");
        }
    }
}
