//! Runs a program that might never end, or that must outlive its caller.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use crate::machine::Machine;

/// For input and output that fit in a pipe. What the program leaves running is ended with it.
pub fn output_within(command: &mut Command, input: &[u8], timeout: Duration) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = Group::spawn(command)?;
    // A program that is gone already says why in its own output.
    let _ = group.0.stdin.take().map(|mut pipe| pipe.write_all(input));
    ends_within(&mut group.0, timeout)?;
    let status = group.status()?.ok_or(io::ErrorKind::TimedOut)?;
    let (stdout, stderr) = (group.0.stdout.take(), group.0.stderr.take());
    drop(group);
    // Something that left the group may hold the pipes open.
    #[cfg(unix)]
    {
        stdout.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        stderr.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    }
    Ok(Output { status, stdout: rest_of(stdout)?, stderr: rest_of(stderr)? })
}

fn rest_of(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match pipe.map(|mut pipe| pipe.read_to_end(&mut bytes)) {
        Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Ok(bytes),
    }
}

/// The first word of `program --version` that starts with a digit.
pub fn version_of(program: &Path, timeout: Duration) -> Option<String> {
    let output = output_within(Command::new(program).arg("--version"), b"", timeout);
    let is_version =
        |word: &&str| word.len() < 40 && word.starts_with(|c: char| c.is_ascii_digit());
    let text = String::from_utf8_lossy(&output.ok()?.stdout).into_owned();
    text.split_whitespace().find(is_version).map(|word| word.trim_end_matches('.').to_owned())
}

pub fn ends_within(child: &mut Child, timeout: Duration) -> io::Result<bool> {
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > timeout {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    Ok(true)
}

/// Starts `tempa` itself, apart from the hook's group, which a harness may kill when the hook ends.
pub fn detach<'a>(
    machine: &Machine,
    arguments: impl IntoIterator<Item = &'a str>,
) -> io::Result<Child> {
    let mut command = Command::new((machine.binary)()?);
    command.args(arguments).current_dir(&machine.home);
    // A relative one would name another folder there.
    command.env("TEMPA_HOME", &machine.tempa_home);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0200); // No window, own group.
    command.spawn()
}

/// A program together with what it starts. All of them end when this is dropped.
pub struct Group(Child);

impl Group {
    /// How long a program has to end what it started outside its group.
    const GRACE: Duration = Duration::from_secs(3);

    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command.spawn().map(Self)
    }

    /// `None` while the program itself runs.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// Lets it clear up first, where the system has a way to ask.
    pub fn stop(mut self) {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::TERM);
        let asked = Instant::now();
        while cfg!(unix) && matches!(self.status(), Ok(None)) && asked.elapsed() < Self::GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        // It fails only when none of them is left.
        let _ =
            rustix::process::kill_process_group(rustix::process::Pid::from_child(&self.0), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::KILL);
        #[cfg(windows)]
        if matches!(self.status(), Ok(None)) {
            let id = self.0.id().to_string();
            let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id]).output();
        }
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_is_left_behind_does_not_hold_up_the_output() {
        let mut command = Command::new("sh");
        command.args(["-c", "sleep 100000 & echo done"]);
        assert_eq!(output_within(&mut command, b"", Duration::MAX).unwrap().stdout, b"done\n");
    }
}
