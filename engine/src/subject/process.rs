//! A child process, and lines to and from it. One thread serves all three pipes.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Lost;
use super::lines::{Lines, MAX_LINE_BYTES, TooLong};
use crate::interrupt::{is_insistent, is_interrupted};
use crate::text::visible;

/// How much of the adapter's log an error shows. A traceback fits.
const LOG_TAIL_BYTES: usize = 2000;
/// How soon a wait notices Ctrl-C, a deadline, or a death that left the pipes open.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// Waking a sleeping core costs more than a quick adapter takes to answer.
const EAGER_WAIT: Duration = Duration::from_micros(200);
/// How long an adapter may take to clean up after its last reply.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How long it may go on answering what was sent before the end of its input.
const MAX_EXIT_WAIT: Duration = Duration::from_secs(10);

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
    incoming: Lines,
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
        let process = Self {
            warden,
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            child,
            outgoing: Vec::new(),
            written: 0,
            incoming: Lines::new(MAX_LINE_BYTES),
            chunk: vec![0; 1 << 16].into(),
            log: Vec::new(),
        };
        if let Some(stdin) = &process.stdin {
            rustix::io::ioctl_fionbio(stdin, true)?;
        }
        Ok(process)
    }

    /// The next line, without its line feed. Outgoing bytes are written meanwhile.
    pub fn read_line(&mut self, timeout: Option<Duration>) -> Result<&[u8], Lost> {
        let too_long = |TooLong| {
            let limit = MAX_LINE_BYTES >> 20;
            Lost::Broken(format!("the reply is longer than the limit of {limit} MiB"))
        };
        let mut started = None;
        loop {
            if let Some(line) = self.incoming.take().map_err(too_long)? {
                return Ok(self.incoming.at(line));
            }
            if self.stdout.is_none() {
                return Err(self.death());
            }
            if is_interrupted() {
                return Err(Lost::Interrupted);
            }
            let waited = started.get_or_insert_with(Instant::now).elapsed();
            self.flush();
            // Even with no time at all, what has already come is read.
            if timeout == Some(Duration::ZERO)
                && (self.pump(&Timespec::default()) || self.has_ended())
            {
                continue;
            }
            if let Some(timeout) = timeout.filter(|timeout| waited >= *timeout) {
                return Err(Lost::Hung(timeout));
            }
            if waited < EAGER_WAIT { self.wait_awake() } else { self.wait_asleep() }
        }
    }

    fn wait_awake(&mut self) {
        if !self.pump(&Timespec::default()) {
            std::thread::yield_now();
        }
    }

    fn has_ended(&mut self) -> bool {
        if self.has_exited() {
            self.wait_asleep();
        }
        self.stdout.is_none() || self.has_exited()
    }

    /// A child of the adapter may hold the pipes open, so silence after its exit is their end.
    fn wait_asleep(&mut self) {
        if !self.pump(&TICK) && self.has_exited() && !self.pump(&TICK) {
            self.stdout = None;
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
        self.pump(&TICK);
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

    /// Waits up to this long, and reads what is there. Returns whether anything came on standard output.
    fn pump(&mut self, wait: &Timespec) -> bool {
        let mut pipes = Vec::with_capacity(3);
        pipes.extend(self.stdout.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        pipes.extend(self.stderr.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        pipes.extend(
            self.stdin
                .as_ref()
                .filter(|_| !self.outgoing.is_empty())
                .map(|pipe| PollFd::new(pipe, PollFlags::OUT)),
        );
        if pipes.is_empty() || poll(&mut pipes, Some(wait)).is_err() {
            return false;
        }
        let mut ready = pipes.iter().map(|pipe| !pipe.revents().is_empty());
        let output = self.stdout.is_some() && ready.next() == Some(true);
        let log = self.stderr.is_some() && ready.next() == Some(true);
        if output {
            self.incoming.push(read_some(&mut self.stdout, &mut self.chunk));
        }
        if log {
            self.log.extend_from_slice(read_some(&mut self.stderr, &mut self.chunk));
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
        let mut last_output = started;
        while !self.has_exited() && !is_insistent() {
            if last_output.elapsed() > EXIT_GRACE || started.elapsed() > MAX_EXIT_WAIT {
                return;
            }
            if self.pump(&TICK) {
                last_output = Instant::now();
            }
            self.incoming.discard_unread();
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

/// What the pipe has. At its end, the pipe is dropped.
fn read_some<'a>(pipe: &mut Option<impl Read>, chunk: &'a mut [u8]) -> &'a [u8] {
    match pipe.as_mut().map(|pipe| pipe.read(chunk)) {
        Some(Ok(count)) if count > 0 => return &chunk[..count],
        Some(Err(error)) if error.kind() == ErrorKind::Interrupted => {}
        _ => *pipe = None,
    }
    &[]
}
