//! Standard input and output, and the end of the process.

use std::io::Write;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::io::{AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

use super::frames::{self, Frame};

/// Queues whole messages for one writer, so that the server never waits for the editor to read.
#[derive(Clone)]
pub struct Output {
    /// An empty message ends the writer.
    queue: mpsc::Sender<Vec<u8>>,
}

impl Output {
    pub fn start() -> (Output, JoinHandle<()>) {
        let (queue, messages) = mpsc::channel::<Vec<u8>>();
        let writer = std::thread::spawn(move || {
            let mut stdout = std::io::stdout().lock();
            let mut messages = messages.into_iter().take_while(|message| !message.is_empty());
            messages.try_for_each(|message| stdout.write_all(&message).and_then(|()| stdout.flush())).ok();
        });
        (Output { queue }, writer)
    }

    /// Sends a message that is already JSON.
    pub fn send(&self, body: &[u8]) {
        self.queue.send(frames::wrap(body)).ok();
    }

    pub fn close(&self) {
        self.queue.send(Vec::new()).ok();
    }
}

/// tower-lsp writes whole frames, and a write here takes all that it is given, so frames never interleave.
impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<std::io::Result<usize>> {
        Poll::Ready(self.queue.send(bytes.to_vec()).map(|()| bytes.len()).map_err(std::io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Forwards checked messages until `exit` or the end of the input, and says whether `shutdown` came first.
pub fn forward_input(mut server: DuplexStream, runtime: &Handle, output: &Output) -> bool {
    let (mut input, mut shut_down) = (std::io::stdin().lock(), false);
    while let Some(frame) = frames::read(&mut input) {
        match frame {
            Frame::Rejected(answer) => output.send(answer.to_string().as_bytes()),
            Frame::Message { method: Some(method), .. } if method == "exit" => break,
            Frame::Message { method, body } => {
                shut_down |= method.as_deref() == Some("shutdown");
                if runtime.block_on(server.write_all(&frames::wrap(&body))).is_err() {
                    break;
                }
            }
        }
    }
    shut_down
}

/// Calls `then` once the editor's process is gone. Its children may hold our input open long after.
#[cfg(unix)]
pub fn watch_editor(id: u32, then: impl FnOnce() + Send + 'static) {
    use rustix::process::{Pid, test_kill_process};
    let Some(id) = i32::try_from(id).ok().and_then(Pid::from_raw) else { return };
    let is_alive = move || test_kill_process(id) != Err(rustix::io::Errno::SRCH);
    // From inside a container, the editor cannot be seen at all.
    if is_alive() {
        std::thread::spawn(move || {
            while is_alive() {
                std::thread::sleep(Duration::from_secs(1));
            }
            then();
        });
    }
}

/// On Windows the end of the input is the sign.
#[cfg(not(unix))]
pub fn watch_editor(_: u32, _: impl FnOnce() + Send + 'static) {}

/// How long requests that are under way may take to finish, once the editor has gone.
pub const GRACE: Duration = Duration::from_secs(2);
