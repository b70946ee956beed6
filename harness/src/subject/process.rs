//! A child process, and lines to and from it. One thread serves all three pipes.

use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Lost;
use crate::text::visible;

/// The longest reply.
pub(super) const MAX_LINE_BYTES: usize = 64 << 20;
/// How much of the adapter's log an error shows. A traceback fits.
const LOG_TAIL_BYTES: usize = 2000;
/// How soon a wait notices Ctrl-C, a deadline, or a death that left the pipes open.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// Waking a sleeping core costs more than a quick adapter takes to answer.
const EAGER_WAIT: Duration = Duration::from_micros(200);
/// How long an adapter may take to clean up after the end of its input.
const EXIT_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Process {
    /// Leads the process group, and kills it when Tenter's end of its input closes. That happens
    /// however Tenter ends, SIGKILL included, and it reaches the adapter's own children.
    warden: Child,
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    pub outgoing: Vec<u8>,
    written: usize,
    incoming: Vec<u8>,
    consumed: usize,
    /// No line feed lies between `consumed` and here.
    searched: usize,
    chunk: Box<[u8]>,
    log: Vec<u8>,
}

impl Process {
    pub fn spawn(command: &[String]) -> io::Result<Self> {
        let (program, arguments) =
            command.split_first().ok_or(io::Error::other("the command is empty"))?;
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        let mut warden =
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut adapter = Command::new(program);
        adapter.args(arguments).process_group(Pid::from_child(&warden).as_raw_nonzero().get());
        let spawned =
            adapter.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.inspect_err(|_| drop(warden.wait()))?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (outgoing, incoming, log, chunk) =
            (Vec::new(), Vec::new(), Vec::new(), vec![0; 1 << 16].into());
        let process = Self {
            warden,
            child,
            stdin,
            stdout,
            stderr,
            outgoing,
            written: 0,
            incoming,
            consumed: 0,
            searched: 0,
            chunk,
            log,
        };
        if let Some(stdin) = &process.stdin {
            rustix::io::ioctl_fionbio(stdin, true)?;
        }
        Ok(process)
    }

    /// The next line, without its line feed. Outgoing bytes are written meanwhile.
    pub fn read_line(&mut self, timeout: Option<Duration>) -> Result<&[u8], Lost> {
        let mut started = None;
        loop {
            let line = self.take_line();
            if line.as_ref().map_or(self.incoming.len() - self.consumed, Range::len)
                > MAX_LINE_BYTES
            {
                return Err(Lost::Broken(format!(
                    "the reply is longer than the limit of {} MiB",
                    MAX_LINE_BYTES >> 20
                )));
            }
            if let Some(line) = line {
                return Ok(&self.incoming[line]);
            }
            if self.stdout.is_none() {
                return Err(self.death());
            }
            if crate::engine::is_interrupted() {
                return Err(Lost::Interrupted);
            }
            if let Some(timeout) = timeout
                .filter(|timeout| started.get_or_insert_with(Instant::now).elapsed() > *timeout)
            {
                return Err(Lost::Hung(timeout));
            }
            self.flush();
            if !self.pump() && self.has_exited() && !self.pump() {
                self.stdout = None;
            }
        }
    }

    /// Writes as much as the pipe takes now.
    pub fn flush(&mut self) {
        let Some(stdin) = self.stdin.as_mut().filter(|_| !self.outgoing.is_empty()) else { return };
        match stdin.write(&self.outgoing[self.written..]) {
            Ok(count) => self.written += count,
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            // The reader will see the end of the output, and report the death.
            Err(_) => self.stdin = None,
        }
        if self.written == self.outgoing.len() {
            self.outgoing.clear();
            self.written = 0;
        }
    }

    pub fn kill(&mut self) {
        // The warden is not reaped until the drop, so its id still names our group.
        kill_process_group(Pid::from_child(&self.warden), Signal::KILL).ok();
        self.child.kill().ok();
        self.child.wait().ok();
    }

    /// The end of the log, each line behind a bar so that it cannot pass for Tenter's own.
    pub fn log_tail(&mut self) -> String {
        self.pump();
        let lines: String = String::from_utf8_lossy(&self.log)
            .lines()
            .map(|line| format!("\n  | {}", visible(line)))
            .collect();
        if lines.is_empty() {
            "\nIts log is empty.".into()
        } else {
            format!("\nThe end of its log:{lines}")
        }
    }

    fn take_line(&mut self) -> Option<Range<usize>> {
        let found = memchr::memchr(b'\n', &self.incoming[self.searched..]);
        let Some(end) = found.map(|offset| self.searched + offset) else {
            self.incoming.drain(..self.consumed);
            (self.consumed, self.searched) = (0, self.incoming.len());
            return None;
        };
        let line = self.consumed..end;
        (self.consumed, self.searched) = (end + 1, end + 1);
        Some(line)
    }

    /// Waits up to one tick, and reads what is there. Returns whether anything came on standard output.
    fn pump(&mut self) -> bool {
        let mut pipes = Vec::with_capacity(3);
        pipes.extend(self.stdout.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        pipes.extend(self.stderr.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        pipes.extend(
            self.stdin
                .as_ref()
                .filter(|_| !self.outgoing.is_empty())
                .map(|pipe| PollFd::new(pipe, PollFlags::OUT)),
        );
        if pipes.is_empty() || wait_for(&mut pipes).is_err() {
            return false;
        }
        let mut ready = pipes.iter().map(|pipe| !pipe.revents().is_empty());
        let output = self.stdout.is_some() && ready.next() == Some(true);
        let log = self.stderr.is_some() && ready.next() == Some(true);
        if output {
            read_some(&mut self.stdout, &mut self.chunk, &mut self.incoming);
        }
        if log {
            read_some(&mut self.stderr, &mut self.chunk, &mut self.log);
            self.log.drain(..self.log.len().saturating_sub(LOG_TAIL_BYTES));
        }
        output
    }

    fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Lets it finish its last words.
    fn await_exit(&mut self) {
        self.stdin = None;
        let started = Instant::now();
        while !self.has_exited()
            && started.elapsed() < EXIT_GRACE
            && !crate::engine::is_interrupted()
        {
            self.pump();
            self.incoming.truncate(self.searched);
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    fn death(&mut self) -> Lost {
        self.await_exit();
        Lost::Died(match self.child.try_wait() {
            Ok(Some(status)) => format!("it ended ({status})"),
            _ => "it closed its output".into(),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.await_exit();
        self.kill();
        self.warden.wait().ok();
    }
}

/// Stays awake at first, giving way to whatever else can run, and then sleeps for up to a tick.
fn wait_for(pipes: &mut [PollFd<'_>]) -> rustix::io::Result<()> {
    let started = Instant::now();
    while started.elapsed() < EAGER_WAIT {
        if poll(pipes, Some(&Timespec::default()))? > 0 {
            return Ok(());
        }
        std::thread::yield_now();
    }
    poll(pipes, Some(&TICK)).map(drop)
}

fn read_some(pipe: &mut Option<impl Read>, chunk: &mut [u8], into: &mut Vec<u8>) {
    match pipe.as_mut().map(|pipe| pipe.read(chunk)) {
        Some(Ok(count)) if count > 0 => into.extend_from_slice(&chunk[..count]),
        Some(Err(error)) if error.kind() == ErrorKind::Interrupted => {}
        _ => *pipe = None,
    }
}
