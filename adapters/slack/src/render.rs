//! Views as Block Kit.
//!
//! Text goes into rich text blocks, whose formatting is structure and never punctuation. Nothing needs
//! escaping there, so no text can mention anyone or forge a link.

use slack_morphism::prelude::*;
use threadgate_adapter::document::layout::{self, Prefix};
use threadgate_adapter::document::{Block, Content, MAX_DEPTH, Marker, Markup, Row, Span, Style, Target};
use threadgate_adapter::{Button, ButtonStyle, View};

use crate::mrkdwn;

/// Bytes of JSON. Slack refuses blocks from about 13,200 characters, and the buttons need the rest.
const LARGEST_BODY: usize = 12_000;
/// Of the 50, one is for the buttons.
const MOST_BLOCKS: usize = 49;
const MOST_TABLE_ROWS: usize = 100;
const MOST_TABLE_COLUMNS: usize = 20;
const LONGEST_LABEL: usize = 75;
const LONGEST_LANGUAGE: usize = 32;
/// An edit takes 4,000 characters of `text`.
const LONGEST_SUMMARY: usize = 3_000;
/// Lists that start higher, or at zero, are numbered in plain text.
const HIGHEST_NUMBER: u64 = 1_000_000;

pub struct BlockKit;

impl Markup for BlockKit {
    fn fits(&self, blocks: &[Block]) -> bool {
        let body = Layout::of(blocks, Surface::Message);
        body.len() <= MOST_BLOCKS && serde_json::to_vec(&body).is_ok_and(|json| json.len() <= LARGEST_BODY)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Surface {
    Message,
    /// A caption or a section of App Home, where the body must be one rich text block.
    TextOnly,
}

/// The `text` beside the blocks is what notifications and screen readers use.
pub fn message(view: &View) -> SlackMessageContent {
    let summary = mrkdwn::escape(&view.body.plain_text(), LONGEST_SUMMARY);
    SlackMessageContent::new().with_text(summary).with_blocks(blocks(view, Surface::Message))
}

pub(crate) fn blocks(view: &View, surface: Surface) -> Vec<SlackBlock> {
    let mut blocks = Layout::of(&view.body.blocks, surface);
    if !view.buttons.is_empty() {
        blocks.push(SlackActionsBlock::new(view.buttons.iter().map(button).collect()).into());
    }
    blocks
}

fn button(button: &Button) -> SlackActionBlockElement {
    SlackActionBlockElement::Button(SlackBlockButtonElement {
        action_id: Some(button.payload.clone().into()),
        text: button.label.chars().take(LONGEST_LABEL).collect::<String>().into(),
        value: Some(button.payload.clone()),
        style: match button.style {
            ButtonStyle::Primary => Some(SlackBlockButtonStyle::Primary),
            ButtonStyle::Plain => None,
            ButtonStyle::Danger => Some(SlackBlockButtonStyle::Danger),
        },
        url: None,
        confirm: None,
        accessibility_label: None,
    })
}

type Inlines = Vec<SlackRichTextInlineElement>;

#[derive(Default)]
struct Layout {
    done: Vec<SlackBlock>,
    /// The rich text block being filled.
    open: Vec<SlackRichTextElement>,
    /// A message can hold only one.
    has_table: bool,
}

impl Layout {
    fn of(blocks: &[Block], surface: Surface) -> Vec<SlackBlock> {
        let mut layout = Self::default();
        for block in blocks {
            let alone = surface == Surface::Message && block.quote_depth == 0 && block.marker.is_none();
            match &block.content {
                Content::Paragraph(spans) => layout.prose(block, inlines(spans, false)),
                Content::Heading { spans, .. } => layout.prose(block, inlines(spans, true)),
                Content::Code { language, text } => layout.code(block, language, text.clone()),
                Content::Table(rows) if alone && !layout.has_table && fits_table_block(rows) => {
                    layout.has_table = true;
                    layout.push_block(table(rows));
                }
                Content::Table(rows) => layout.code(block, "", layout::table(rows)),
                Content::Rule if alone => layout.push_block(SlackDividerBlock::new().into()),
                Content::Rule => layout.prose(block, vec![plain(layout::RULE)]),
            }
        }
        layout.close();
        layout.done
    }

    fn prose(&mut self, block: &Block, mut text: Inlines) {
        match block.marker {
            Some(Marker::Bullet) => return self.item(block, None, text),
            Some(Marker::Number(number @ 1..=HIGHEST_NUMBER)) => return self.item(block, Some(number), text),
            Some(Marker::Number(_)) => text.insert(0, plain(Prefix::of(block, "").first)),
            None if text.is_empty() => return,
            None => {}
        }
        let (quoted, nested) = (block.quote_depth > 0, (block.quote_depth > 1).then_some(1));
        match self.open.last_mut() {
            Some(SlackRichTextElement::List(list))
                if block.list_depth > 0 && block.marker.is_none() && is_at(list, block) =>
            {
                if let Some(SlackRichTextListElement::Section(item)) = list.elements.last_mut() {
                    join(&mut item.elements, "\n", text);
                }
            }
            Some(SlackRichTextElement::Section(last)) if !quoted => join(&mut last.elements, "\n\n", text),
            Some(SlackRichTextElement::Quote(last)) if quoted && last.border == nested => {
                join(&mut last.elements, "\n\n", text);
            }
            _ if quoted => self.open.push(SlackRichTextQuote { elements: text, border: nested }.into()),
            _ => self.open.push(SlackRichTextSection::new(text).into()),
        }
    }

    fn item(&mut self, block: &Block, number: Option<u64>, text: Inlines) {
        let item = SlackRichTextListElement::Section(section(text));
        let style =
            if number.is_some() { SlackRichTextListStyle::Ordered } else { SlackRichTextListStyle::Bullet };
        let offset = number.map(|number| number - 1);
        let next_offset =
            |list: &SlackRichTextList| list.offset.map(|first| first + list.elements.len() as u64);
        match self.open.last_mut() {
            Some(SlackRichTextElement::List(list)) if is_at(list, block) && next_offset(list) == offset => {
                list.elements.push(item);
            }
            _ => {
                let (indent, border) = (indent(block), border(block));
                self.open
                    .push(SlackRichTextList { style, elements: vec![item], indent, offset, border }.into());
            }
        }
    }

    fn code(&mut self, block: &Block, language: &str, text: String) {
        // Slack's lists hold only prose, so an item that starts with code gets a line for its marker.
        self.prose(block, Vec::new());
        if text.is_empty() {
            return;
        }
        let is_name = (1..=LONGEST_LANGUAGE).contains(&language.len())
            && language.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-_".contains(&byte));
        let (elements, language) = (vec![plain(text)], is_name.then(|| language.to_ascii_lowercase()));
        self.open.push(SlackRichTextPreformatted { elements, border: border(block), language }.into());
    }

    fn push_block(&mut self, block: SlackBlock) {
        self.close();
        self.done.push(block);
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.done.push(SlackRichTextBlock::new(std::mem::take(&mut self.open)).into());
        }
    }
}

fn indent(block: &Block) -> Option<u64> {
    (block.list_depth > 1).then(|| u64::from(block.list_depth.min(MAX_DEPTH) - 1))
}

fn border(block: &Block) -> Option<u64> {
    (block.quote_depth > 0).then_some(1)
}

fn is_at(list: &SlackRichTextList, block: &Block) -> bool {
    list.indent == indent(block) && list.border == border(block)
}

fn fits_table_block(rows: &[Row]) -> bool {
    rows.len() <= MOST_TABLE_ROWS && (1..=MOST_TABLE_COLUMNS).contains(&columns(rows))
}

fn columns(rows: &[Row]) -> usize {
    rows.iter().map(Vec::len).max().unwrap_or(0)
}

fn table(rows: &[Row]) -> SlackBlock {
    let columns = columns(rows);
    let cell = |spans: Option<&Vec<Span>>| {
        let section = section(spans.map_or_else(Vec::new, |spans| inlines(spans, false)));
        match &section.elements[..] {
            [SlackRichTextInlineElement::Text(SlackRichTextText { text, style: None })] => {
                SlackTableCell::RawText(SlackTableRawTextCell::new(text.clone()))
            }
            _ => SlackTableCell::RichText(SlackTableRichTextCell::new(vec![section.into()])),
        }
    };
    let rows = rows.iter().map(|row| (0..columns).map(|column| cell(row.get(column))).collect());
    // Unless it wraps, a long cell is cut off.
    let wrapped = SlackTableColumnSetting { align: None, is_wrapped: Some(true) };
    SlackBlock::Table(SlackTableBlock::new(rows.collect()).with_column_settings(vec![wrapped; columns]))
}

/// Slack refuses an empty one.
fn section(text: Inlines) -> SlackRichTextSection {
    SlackRichTextSection::new(if text.is_empty() { vec![plain(" ")] } else { text })
}

fn inlines(spans: &[Span], heading: bool) -> Inlines {
    let inline = |span: &Span| {
        let style = style(Style { bold: span.style.bold || heading, ..span.style });
        let text = (!span.text.is_empty()).then(|| span.text.clone());
        Some(match &span.target {
            None => SlackRichTextInlineElement::Text(SlackRichTextText { text: text?, style }),
            Some(Target::Link(url)) => {
                let url = SlackRelaxedUrl(url.clone());
                SlackRichTextInlineElement::Link(SlackRichTextLink { url, text, unsafe_: None, style })
            }
            Some(Target::Mention(user)) => {
                SlackRichTextInlineElement::User(SlackRichTextUser::new(user.as_str().into()))
            }
        })
    };
    spans.iter().filter_map(inline).collect()
}

fn style(style: Style) -> Option<SlackRichTextStyle> {
    (style != Style::default()).then(|| SlackRichTextStyle {
        bold: style.bold.then_some(true),
        italic: style.italic.then_some(true),
        strike: style.strike.then_some(true),
        code: style.code.then_some(true),
        ..SlackRichTextStyle::new()
    })
}

fn plain(text: impl Into<String>) -> SlackRichTextInlineElement {
    SlackRichTextInlineElement::Text(SlackRichTextText::new(text.into()))
}

/// Merges neighbouring plain text, since every element counts towards the size.
fn join(text: &mut Inlines, gap: &str, more: Inlines) {
    use SlackRichTextInlineElement::Text;
    for element in std::iter::once(plain(gap)).chain(more) {
        match (text.last_mut(), element) {
            (Some(Text(last)), Text(next)) if last.style == next.style => last.text.push_str(&next.text),
            (_, element) => text.push(element),
        }
    }
}
