//! Reading a file in small pieces that lie close together, with few system calls.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

const SIZE: usize = 2048;

/// Unlike a `BufReader`, it keeps what it has read when it seeks.
pub struct Window<'a> {
    file: &'a File,
    position: u64,
    /// Where in the file `bytes` are from.
    start: u64,
    bytes: Vec<u8>,
}

impl<'a> Window<'a> {
    pub fn new(file: &'a File) -> Self {
        Self { file, position: 0, start: 0, bytes: Vec::new() }
    }
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !(self.start..self.start + self.bytes.len() as u64).contains(&self.position) {
            let mut bytes = vec![0; buffer.len().max(SIZE)];
            let length = self.file.read_at(&mut bytes, self.position)?;
            bytes.truncate(length);
            (self.start, self.bytes) = (self.position, bytes);
        }
        let length = (&self.bytes[(self.position - self.start) as usize..]).read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Window<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => self.file.metadata()?.len().checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn it_gives_the_files_bytes_across_its_edges_and_none_past_the_end() {
        let bytes: Vec<_> = (0..3 * SIZE).map(|at| (at % 251) as u8).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        let mut window = Window::new(&file);
        for (at, length) in [(9, 4), (SIZE, 20), (0, 3 * SIZE), (3 * SIZE - 1, 1), (5, 1)] {
            let mut read = vec![0; length];
            window.seek(SeekFrom::Start(at as u64)).unwrap();
            window.read_exact(&mut read).unwrap();
            assert_eq!(read, bytes[at..at + length]);
        }
        assert_eq!(window.seek(SeekFrom::End(-1)).unwrap(), bytes.len() as u64 - 1);
        assert!(window.read_exact(&mut [0; 2]).is_err());
    }
}
