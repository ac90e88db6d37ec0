//! Other people's text, shortened.

use proptest::prelude::*;
use threadgate::domain::excerpt::{Room, excerpt};
use unicode_segmentation::UnicodeSegmentation;

const TEXT: &str = "([a-z]{1,6}|[ \t\r\n\u{85}\u{2028}]|e\u{301}|👨‍👩‍👧|🇩🇪|語){0,30}";

proptest! {
    #![proptest_config(super::seeded(500))]

    #[test]
    fn an_excerpt_is_the_start_of_the_text_on_one_line(text in TEXT, most in 0..80_usize) {
        let (whole, short) = (text.split_whitespace().collect::<Vec<_>>().join(" "), excerpt(&text, most));
        if whole.chars().count() <= most {
            prop_assert_eq!(short, whole);
        } else {
            let kept = short.strip_suffix('…').expect("a cut is marked");
            prop_assert!(whole.starts_with(kept) && kept.chars().count() <= most);
            prop_assert!(whole.grapheme_indices(true).any(|(start, _)| start == kept.len()));
        }
    }

    #[test]
    fn a_room_is_never_overdrawn_and_knows_what_it_cut(first in TEXT, output in TEXT, size in 0..200_usize, most in 0..200_usize) {
        let mut room = Room::new(size);
        let (line, tail) = (room.take(&first, most), room.take_tail(&output, most));
        prop_assert!(output.trim_end().ends_with(tail));
        prop_assert!(line.trim_end_matches('…').chars().count() + tail.chars().count() + room.left() <= size);
        prop_assert_eq!(room.cut, line.ends_with('…') || tail != output.trim_end());
    }
}
