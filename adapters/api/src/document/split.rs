//! Divides a document into messages.
//!
//! Only [`Markup::fits`] knows a platform's limits, so each part is found by search. A search starts
//! from the size of the last full part, and so usually ends after two or three tries.

use std::vec;

use super::cut::Cutter;
use super::{Block, Content, Document, Markup, Span, Target};

/// No platform takes a message this large, so none is asked to measure one.
const LARGEST_PART: usize = 256 * 1024;
const FIRST_GUESS: usize = 2000;

impl Document {
    /// Parts that each fit one message and together hold all the text, made as they are asked for.
    /// No part is blank, so a blank document has none.
    ///
    /// A block is cut only if it fits no message whole. Code then keeps its language and a table repeats
    /// its header. A link or a row that fits no message becomes text.
    pub fn split(self, markup: &dyn Markup) -> impl Iterator<Item = Document> {
        let (whole, blocks) =
            if fits(markup, &self.blocks) { (Some(self), Vec::new()) } else { (None, self.blocks) };
        let parts = Parts { markup, blocks: blocks.into_iter(), cutter: None, guess: FIRST_GUESS };
        whole.into_iter().chain(parts).filter(|part| !part.is_blank())
    }
}

struct Parts<'a> {
    markup: &'a dyn Markup,
    blocks: vec::IntoIter<Block>,
    /// Holds a block that is being cut. Its place in `blocks` is where its pieces are tried.
    cutter: Option<Cutter>,
    /// About how many bytes a message holds.
    guess: usize,
}

impl Iterator for Parts<'_> {
    type Item = Document;

    fn next(&mut self) -> Option<Document> {
        while self.blocks.len() > 0 {
            let blocks = match self.cutter.take() {
                Some(cutter) => self.continue_cutting(cutter),
                None => Some(self.whole_blocks()),
            };
            if let Some(blocks) = blocks {
                return Some(Document { blocks });
            }
        }
        None
    }
}

impl Parts<'_> {
    /// As many whole blocks as fit. If the next must be cut anyway, its cutting begins.
    fn whole_blocks(&mut self) -> Vec<Block> {
        let blocks = self.blocks.as_slice();
        let guess = count_within(self.guess, blocks.iter().map(Block::size));
        let count = most_that_fit(guess, blocks.len(), |count| fits(self.markup, &blocks[..count]));
        let size: usize = blocks[..count].iter().map(Block::size).sum();
        let must_cut_next = count == 0
            || count < blocks.len() && size < self.guess / 2 && !fits(self.markup, &blocks[count..=count]);
        if !must_cut_next {
            self.guess = size.max(self.guess / 2);
            return self.blocks.by_ref().take(count).collect();
        }

        let next = std::mem::replace(&mut self.blocks.as_mut_slice()[count], Content::Rule.into());
        let mut cutter = Cutter::new(next);
        // A short introduction shares its message with the start of what it introduces.
        let length = if count > 0 { self.longest_piece(&cutter, count) } else { 0 };
        let mut part: Vec<_> = self.blocks.by_ref().take(count).collect();
        if (1..cutter.remaining()).contains(&length) && !cutter.breaks_grapheme(length) {
            let piece = cutter.piece(length);
            if piece.size() > size {
                part.push(piece);
                cutter.advance(length);
            }
        }
        self.cutter = Some(cutter);
        part
    }

    /// The next piece of the block being cut, or `None` once what is left of it is back among the blocks.
    fn continue_cutting(&mut self, mut cutter: Cutter) -> Option<Vec<Block>> {
        if cutter.remaining() == 0 {
            self.blocks.next();
            return None;
        }
        let length = self.longest_piece(&cutter, 0);
        let rest = match length {
            0 => cutter.simplified(|block| fits(self.markup, &[block])),
            _ => (length == cutter.remaining()).then(|| cutter.piece(length)),
        };
        if let Some(rest) = rest {
            self.blocks.as_mut_slice()[0] = rest;
            return None;
        }
        let piece = if length == 0 { cutter.take_character() } else { cutter.piece(length) };
        cutter.advance(length);
        self.guess = piece.size().max(self.guess / 2);
        self.cutter = Some(cutter);
        Some(vec![piece])
    }

    /// The length of the longest piece that fits after the first `before` blocks, or zero.
    fn longest_piece(&mut self, cutter: &Cutter, before: usize) -> usize {
        let part = &mut self.blocks.as_mut_slice()[..=before];
        let (mut longest, mut refused) = (0, usize::MAX);
        most_that_fit(cutter.units_in(self.guess), cutter.remaining(), |wanted| {
            let length = cutter.best_length(wanted);
            if length > longest && length < refused {
                part[before] = cutter.piece(length);
                *(if fits(self.markup, part) { &mut longest } else { &mut refused }) = length;
            }
            length <= longest
        });
        longest
    }
}

fn fits(markup: &dyn Markup, blocks: &[Block]) -> bool {
    count_within(LARGEST_PART, blocks.iter().map(Block::size)) == blocks.len() && markup.fits(blocks)
}

/// An amount up to `all` that `fits` accepted, within an eighth of the greatest; zero if it refuses one.
fn most_that_fit(guess: usize, all: usize, mut fits: impl FnMut(usize) -> bool) -> usize {
    let (mut accepted, mut refused) = (0, None);
    let mut amount = guess.max(1).min(all);
    let mut step = (amount / 8).max(1);
    while accepted < all {
        if fits(amount) {
            accepted = amount;
        } else {
            refused = Some(amount);
        }
        amount = match refused {
            None => (accepted + step).min(all),
            Some(refused) if refused - accepted <= accepted / 8 + 1 => break,
            Some(refused) => refused.saturating_sub(step).max(accepted.midpoint(refused)),
        };
        step = step.saturating_mul(2);
    }
    accepted
}

/// How many of the first `sizes` add up to no more than `limit`.
pub(super) fn count_within(limit: usize, sizes: impl Iterator<Item = usize>) -> usize {
    sizes.scan(limit, |left, size| left.checked_sub(size).map(|rest| *left = rest)).count()
}

impl Block {
    /// Roughly its bytes, and never zero.
    fn size(&self) -> usize {
        1 + match &self.content {
            Content::Code { text, .. } => text.len(),
            Content::Table(rows) => rows.len() + self.spans().map(Span::size).sum::<usize>(),
            Content::Paragraph(_) | Content::Heading { .. } | Content::Rule => {
                self.spans().map(Span::size).sum()
            }
        }
    }
}

impl Span {
    pub(super) fn size(&self) -> usize {
        match &self.target {
            Some(Target::Link(url)) => self.text.len() + url.len(),
            Some(Target::Mention(_)) | None => self.text.len(),
        }
    }
}
