//! Text files as people save them. A model sees UTF-8 with plain line ends, and a change keeps the
//! file's own encoding, byte order mark and line ends.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::error::PathProblem;

pub struct TextFile {
    /// With the line ends that it was saved with.
    text: String,
    encoding: &'static Encoding,
    mark: Vec<u8>,
}

impl TextFile {
    pub fn decode(bytes: &[u8]) -> Result<Self, PathProblem> {
        // Any bytes survive a round trip through Windows-1252, so a wrong guess damages nothing.
        let unmarked = || (if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }, 0);
        let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or_else(unmarked);
        let (mark, body) = bytes.split_at(mark_length);
        let text = encoding.decode_without_bom_handling_and_without_replacement(body);
        let text = text.filter(|text| !text.contains('\0')).ok_or(PathProblem::NotText)?;
        Ok(Self { text: text.into_owned(), encoding, mark: mark.to_vec() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// True if this only stands in for a file that Git LFS keeps.
    pub fn is_lfs_pointer(&self) -> bool {
        self.text.len() < 1024 && self.text.starts_with("version https://git-lfs.github.com/spec/")
    }

    /// The file's bytes if it held `content` instead.
    pub fn rewritten(&self, content: &str) -> Result<Vec<u8>, PathProblem> {
        self.encode(&self.with_own_line_ends(content.trim_start_matches('\u{feff}')))
    }

    /// The file's bytes with the one occurrence of `old` replaced.
    pub fn edited(&self, old: &str, new: &str) -> Result<Vec<u8>, PathProblem> {
        let (plain, old) = (self.text.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
        let first_char = old.chars().next().ok_or(PathProblem::NothingToReplace)?;
        let start = plain.find(&old).ok_or(PathProblem::NoMatch)?;
        if plain[start + first_char.len_utf8()..].contains(&old) {
            return Err(PathProblem::ManyMatches);
        }
        let before = &self.text[..self.saved_offset(start)];
        let after = &self.text[self.saved_offset(start + old.len())..];
        self.encode(&[before, &self.with_own_line_ends(new), after].concat())
    }

    /// Where an offset into the text with plain line ends falls in the saved text.
    fn saved_offset(&self, plain_offset: usize) -> usize {
        let line_ends = self.text.match_indices("\r\n");
        line_ends.fold(plain_offset, |offset, (at, _)| offset + usize::from(at < offset))
    }

    fn with_own_line_ends(&self, text: &str) -> String {
        if self.text.matches("\r\n").count() * 2 > self.text.matches('\n').count() {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>, PathProblem> {
        let mut bytes = self.mark.clone();
        // encoding_rs reads UTF-16 but does not write it.
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else if let (body, _, false) = self.encoding.encode(text) {
            bytes.extend_from_slice(&body);
        } else {
            return Err(PathProblem::Unencodable);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::TextFile;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edit_changes_no_byte_around_it(
            before in "(a|é|\n|\r\n){0,12}",
            inside in "(a|é|\n|\r\n){0,6}",
            after in "(a|é|\n|\r\n){0,12}",
        ) {
            let file = TextFile::decode(format!("{before}<{inside}>{after}").as_bytes()).unwrap();
            let old = format!("<{}>", inside.replace('\r', ""));
            prop_assert_eq!(file.edited(&old, "new").unwrap(), format!("{before}new{after}").into_bytes());
        }

        #[test]
        fn what_decodes_is_saved_as_the_same_bytes(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
            if let Ok(file) = TextFile::decode(&bytes) {
                prop_assert_eq!(file.encode(file.text()).unwrap(), bytes);
            }
        }
    }
}
