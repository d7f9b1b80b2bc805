//! A child process that ends, with all that it started, when it is dropped or when warplens dies.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

pub(super) struct Process {
    child: Child,
    #[cfg(unix)]
    _group: Group,
}

impl Process {
    #[cfg(unix)]
    pub fn spawn(command: &mut Command) -> io::Result<Process> {
        use std::os::unix::process::CommandExt;
        let group = Group::new()?;
        Ok(Process { child: command.process_group(group.0.id() as i32).spawn()?, _group: group })
    }

    #[cfg(not(unix))]
    pub fn spawn(command: &mut Command) -> io::Result<Process> {
        Ok(Process { child: command.spawn()? })
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if cfg!(windows) && matches!(self.child.try_wait(), Ok(None)) {
            let tree = ["/F", "/T", "/PID", &self.child.id().to_string()];
            _ = Command::new("taskkill").args(tree).stdout(Stdio::null()).stderr(Stdio::null()).status();
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A new process group, whose leader kills it when the pipe from this process closes. The system closes that pipe
/// even if this process is killed, which no handler here could survive.
#[cfg(unix)]
struct Group(Child);

#[cfg(unix)]
impl Group {
    fn new() -> io::Result<Group> {
        use std::os::unix::process::CommandExt;
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read line; kill -s KILL -- -$$"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Group)
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        _ = self.0.wait();
    }
}
