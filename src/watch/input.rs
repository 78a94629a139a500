//! Whether a command's input can be given to it a second time. A job that gets none may replace
//! its results with an empty file.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{Seek, SeekFrom, stdin};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use nix::poll::{PollFd, PollFlags, poll};

pub enum Input {
    /// A terminal, /dev/null, or a pipe that was empty from the start.
    Repeatable,
    File {
        file: File,
        start: u64,
        was: Metadata,
    },
    Pipe,
}

impl Input {
    /// As it is before the command has read any of it.
    pub fn of(words: &[OsString]) -> Self {
        // Such as the shell's <(command).
        let is_a_pipe = |word: &OsString| {
            let word = word.to_string_lossy();
            let path = Path::new(word.rsplit('=').next().unwrap_or_default());
            path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
                && path != "/dev/stdout"
                && path != "/dev/stderr"
        };
        match stdin().as_fd().try_clone_to_owned() {
            _ if words.iter().any(is_a_pipe) => Self::Pipe,
            Ok(input) => Self::in_file(input.into()).unwrap_or(Self::Pipe),
            Err(_) => Self::Repeatable,
        }
    }

    fn in_file(mut file: File) -> Result<Self> {
        let was = file.metadata()?;
        if was.is_file() {
            return Ok(Self::File { start: file.stream_position()?, file, was });
        }
        let mut ready = [PollFd::new(file.as_fd(), PollFlags::POLLIN)];
        poll(&mut ready, 0u8)?;
        let is_empty = ready[0].revents() == Some(PollFlags::POLLHUP);
        Ok(if is_empty || was.file_type().is_char_device() { Self::Repeatable } else { Self::Pipe })
    }

    /// Makes it as it was, or says why that cannot be done.
    pub fn rewind(&self) -> Result<()> {
        match self {
            Self::Repeatable => {}
            Self::Pipe => bail!("its input came through a pipe, and cannot be given again"),
            Self::File { file, start, was } => {
                let now = file.metadata()?;
                let is_the_same = (now.len(), now.modified()?) == (was.len(), was.modified()?);
                ensure!(is_the_same, "the file that it reads as its input has changed");
                (&*file).seek(SeekFrom::Start(*start))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::fd::OwnedFd;

    use super::*;

    #[test]
    fn a_file_is_given_again_from_where_it_started_unless_it_has_changed() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"header rows").unwrap();
        file.seek(SeekFrom::Start(7)).unwrap();
        let input = Input::in_file(file.try_clone().unwrap()).unwrap();
        for _ in 0..2 {
            input.rewind().unwrap();
            let mut read = String::new();
            file.read_to_string(&mut read).unwrap();
            assert_eq!(read, "rows");
        }
        file.set_len(0).unwrap();
        assert!(input.rewind().is_err());
    }

    #[test]
    fn a_pipe_that_has_or_may_get_something_cannot_be_given_again() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let input = || Input::in_file(OwnedFd::from(reader.try_clone().unwrap()).into()).unwrap();
        assert!(input().rewind().is_err());
        writer.write_all(b"rows").unwrap();
        drop(writer);
        assert!(input().rewind().is_err());
        assert!(Input::in_file(File::open("/dev/null").unwrap()).unwrap().rewind().is_ok());
    }
}
