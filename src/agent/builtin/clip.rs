//! Shortens a text to its head and tail, where commands say what they do and how it went.

/// The result is no longer than `most_bytes`, unless that is too little for the mark of the cut.
pub fn clip(text: String, most_bytes: usize) -> String {
    if text.len() <= most_bytes {
        return text;
    }
    let mark = |bytes: usize| format!("\n[{bytes} bytes are left out here.]\n");
    let half = most_bytes.saturating_sub(mark(text.len()).len()) / 2;
    let (head_end, tail_start) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    [&text[..head_end], &mark(tail_start - head_end), &text[tail_start..]].concat()
}
