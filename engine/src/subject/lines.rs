//! Splits bytes into lines, however they arrive.

use std::ops::Range;

/// The longest reply.
pub(super) const MAX_LINE_BYTES: usize = 64 << 20;

pub(super) struct Lines {
    limit: usize,
    bytes: Vec<u8>,
    /// Where the next line begins.
    start: usize,
    /// No line feed lies between `start` and here.
    searched: usize,
}

/// A line is past the limit, whether or not it has ended.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TooLong;

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self { limit, bytes: Vec::new(), start: 0, searched: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Takes the next whole line, without its line feed, for [`Lines::at`] to show.
    pub fn take(&mut self) -> Result<Option<Range<usize>>, TooLong> {
        let found = memchr::memchr(b'\n', &self.bytes[self.searched..]);
        let end = found.map_or(self.bytes.len(), |offset| self.searched + offset);
        if end - self.start > self.limit {
            return Err(TooLong);
        }
        if found.is_none() {
            self.bytes.drain(..self.start);
            self.start = 0;
            self.searched = self.bytes.len();
            return Ok(None);
        }
        let line = self.start..end;
        self.start = end + 1;
        self.searched = self.start;
        Ok(Some(line))
    }

    /// Valid until the next [`Lines::take`].
    pub fn at(&self, line: Range<usize>) -> &[u8] {
        &self.bytes[line]
    }

    /// Forgets what has not been looked at.
    pub fn discard_unread(&mut self) {
        self.bytes.truncate(self.searched);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(lines: &mut Lines) -> Vec<Vec<u8>> {
        std::iter::from_fn(|| lines.take().unwrap().map(|line| lines.at(line).to_vec())).collect()
    }

    #[test]
    fn lines_are_the_same_however_the_bytes_are_cut() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: Vec<u8> =
                (0..random.usize(..200)).map(|_| b"ab\r\n"[random.usize(..4)]).collect();
            let mut expected: Vec<_> = text.split(|byte| *byte == b'\n').collect();
            expected.pop();

            let (mut lines, mut read) = (Lines::new(200), Vec::new());
            for chunk in text.chunks(random.usize(1..20)) {
                lines.push(chunk);
                if random.bool() {
                    read.extend(drain(&mut lines));
                }
            }
            read.extend(drain(&mut lines));
            assert_eq!(read, expected, "seed {seed}");
        }
    }

    #[test]
    fn the_limit_is_on_one_line_and_strikes_before_its_end() {
        let mut lines = Lines::new(4);
        lines.push(b"1234\n1234\n1234");
        assert_eq!(drain(&mut lines).len(), 2);
        lines.push(b"5");
        assert_eq!(lines.take(), Err(TooLong));
    }

    #[test]
    fn lines_that_were_read_take_no_room() {
        let mut lines = Lines::new(100);
        for _ in 0..1000 {
            lines.push(b"line\nli");
            drain(&mut lines);
        }
        assert_eq!(lines.bytes, b"li");
    }
}
