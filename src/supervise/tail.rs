//! The end of a child's output, in bounded memory.

use rocdxg_doctor_checks::logs;

use crate::text;

const KEPT_BYTES: usize = 32 << 10;
const LAST_LINES: usize = 6;
/// A stack trace can push the line that names the fault out of the last few.
const EARLIER_TELLING_LINES: usize = 3;

#[derive(Default)]
pub struct Tail {
    bytes: Vec<u8>,
    pub total: u64,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > 2 * KEPT_BYTES {
            self.bytes.drain(..self.bytes.len() - KEPT_BYTES);
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let plain = text::plain(&self.bytes);
        let decoded = String::from_utf8_lossy(&plain);
        // What is left of a word that was cut in two could escape redaction.
        let is_cut = self.total > self.bytes.len() as u64;
        let whole = decoded
            .split_once(char::is_whitespace)
            .filter(|_| is_cut)
            .map_or(&*decoded, |(_, rest)| rest);
        let mut lines: Vec<String> = Vec::new();
        for line in whole.rsplit(['\n', '\r']).filter(|line| !line.is_empty()) {
            let telling = logs::signatures().find(|(_, signature)| signature.matches(line));
            let has_room = lines.len()
                < LAST_LINES + if logs::is_telling(line) { EARLIER_TELLING_LINES } else { 0 };
            let line = logs::excerpt(line, telling.map_or("", |(_, signature)| signature.phrase));
            if has_room && !line.is_empty() && !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.reverse();
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_that_names_the_fault_outlives_a_stack_trace() {
        let mut tail = Tail::default();
        tail.push(&b"noise\n".repeat(100_000));
        tail.push(b"\x1b[31mFound 0 rocprofiler agents and 2 HSA agents.\x1b[0m\n");
        (0..40).for_each(|frame| tail.push(format!("frame {frame}\n").as_bytes()));
        let lines = tail.lines();
        assert_eq!(lines[0], "Found 0 rocprofiler agents and 2 HSA agents.");
        assert_eq!((lines.len(), lines[6].as_str()), (7, "frame 39"));
        assert!(tail.bytes.len() <= 2 * KEPT_BYTES);
    }
}
