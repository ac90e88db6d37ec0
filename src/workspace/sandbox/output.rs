//! Keeps the start and the end of what a command prints, in bounded memory.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

pub struct HeadAndTail {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    half: usize,
    left_out: usize,
}

impl HeadAndTail {
    pub fn new(most_bytes: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), half: most_bytes / 2, left_out: 0 }
    }

    /// Reads to the end. What was read is kept if this is dropped sooner.
    pub async fn fill(&mut self, mut from: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let (head, tail) = buffer[..length].split_at(length.min(self.half - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            let excess = self.tail.len().saturating_sub(self.half);
            self.tail.drain(..excess);
            self.left_out += excess;
        }
    }

    pub fn into_text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        // PostgreSQL cannot store a NUL in text.
        String::from_utf8_lossy(&self.head).replace('\0', "\u{fffd}")
    }
}
