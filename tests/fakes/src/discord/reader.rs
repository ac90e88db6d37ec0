//! Reads a message's content as Discord's clients do: by trying rules at each position in turn, where a
//! style runs to the next of its marks whatever lies between. Discord publishes no grammar.

use crate::Post;

const LONGEST_MESSAGE: usize = 2000;

/// What the content shows. `pinged` holds whatever it draws as a mention.
pub fn read(content: &str) -> Result<Post, String> {
    let length = content.chars().count();
    if length > LONGEST_MESSAGE {
        return Err(format!("{length} characters are more than {LONGEST_MESSAGE}"));
    }
    let mut reader = Reader::default();
    reader.read(content.trim(), true);
    Ok(reader.post)
}

/// The ids in mentions such as `<@1>`, escaped or not.
pub(super) fn ids_after<'a>(content: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    content.split(opening).skip(1).filter_map(|rest| Some(leading_id(rest)?.0))
}

#[derive(Default)]
struct Reader {
    post: Post,
    in_quote: bool,
}

/// Each rule shows what it matches at the start of the text, and gives the rest.
impl Reader {
    fn read(&mut self, mut text: &str, mut at_line_start: bool) {
        while let Some(first) = text.chars().next() {
            let block = if at_line_start { self.block(text) } else { None };
            let rest = block.or_else(|| self.inline(text)).unwrap_or_else(|| {
                self.post.text.push(first);
                &text[first.len_utf8()..]
            });
            at_line_start = text[..text.len() - rest.len()].ends_with('\n');
            text = rest;
        }
    }

    fn block<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let line = text.trim_start_matches(' ');
        if let Some(rest) = line.strip_prefix(">>> ").filter(|_| !self.in_quote) {
            self.quote(rest);
            return Some("");
        }
        if line.starts_with("> ") && !self.in_quote {
            let lines =
                text.split_inclusive('\n').take_while(|line| line.trim_start_matches(' ').starts_with("> "));
            self.quote(&lines.clone().map(|line| &line.trim_start_matches(' ')[2..]).collect::<String>());
            return Some(&text[lines.map(str::len).sum::<usize>()..]);
        }
        if let Some(heading) = ["# ", "## ", "### "].iter().find_map(|mark| line.strip_prefix(mark)) {
            let (heading, rest) = heading.split_at(heading.find('\n').unwrap_or(heading.len()));
            self.bold(heading.trim().trim_end_matches('#'));
            return Some(rest);
        }
        if let Some(item) = line.strip_prefix("- ").or_else(|| line.strip_prefix("* ")) {
            self.post.text.push_str("• ");
            return Some(item);
        }
        line.strip_prefix("-# ")
    }

    fn quote(&mut self, text: &str) {
        self.in_quote = true;
        self.read(text, true);
        self.in_quote = false;
    }

    fn inline<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let mut chars = text.chars();
        match chars.next()? {
            '\\' => {
                self.post
                    .text
                    .push(chars.next().filter(|c| !c.is_ascii_alphanumeric() && !c.is_whitespace())?);
                Some(chars.as_str())
            }
            '`' => self.code_block(text).or_else(|| self.code(text)),
            '<' => self.mention(text).or_else(|| {
                let (url, rest) = text[1..].split_once('>').filter(|(url, _)| is_address(url))?;
                Some(self.link(url, url, rest))
            }),
            'h' if is_address(text.split([' ', '\n', '<']).next()?) => {
                let url =
                    text.split([' ', '\n', '<']).next()?.trim_end_matches(['.', ',', ':', ';', ')', ']']);
                Some(self.link(url, url, &text[url.len()..]))
            }
            '[' => self.masked_link(text),
            '*' | '_' | '~' | '|' => self.style(text),
            '@' if text.starts_with("@everyone") || text.starts_with("@here") => {
                self.post.pinged.push("everyone".to_owned());
                None
            }
            ':' => text.strip_prefix(":smile:").inspect(|_| self.post.text.push('😄')),
            _ => None,
        }
    }

    fn code_block<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (inside, rest) = text.strip_prefix("```")?.split_once("```")?;
        let is_language = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_+-.#".contains(c));
        let code =
            inside.split_once('\n').filter(|(name, _)| is_language(name)).map_or(inside, |(_, code)| code);
        self.post.text.push_str(code.trim_matches('\n'));
        Some(rest)
    }

    fn code<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let inside = text.trim_start_matches('`');
        let fence = &text[..text.len() - inside.len()];
        let is_whole_run =
            |at: &usize| !inside[..*at].ends_with('`') && !inside[at + fence.len()..].starts_with('`');
        let end = inside.match_indices(fence).map(|(at, _)| at).find(is_whole_run)?;
        let code = &inside[..end];
        let code = code.strip_prefix(' ').filter(|code| code.starts_with('`')).unwrap_or(code);
        self.post.text.push_str(code.strip_suffix(' ').filter(|code| code.ends_with('`')).unwrap_or(code));
        Some(&inside[end + fence.len()..])
    }

    fn mention<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (id, rest) = leading_id(text.strip_prefix("<@")?.trim_start_matches(['!', '&']))?;
        self.post.text.extend(["@", id]);
        self.post.pinged.push(id.to_owned());
        Some(rest)
    }

    /// A backslash in the label stays, and a label that holds an address makes no link.
    fn masked_link<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (label, after) = text[1..].split_once(']')?;
        let (target, rest) = after.strip_prefix('(')?.split_once(')')?;
        let url = target.trim_start_matches('<').trim_end_matches('>');
        if !is_address(url) || label.contains("://") || label.trim().is_empty() {
            return None;
        }
        let mut shown = Self::default();
        shown.read(&label.replace('\\', "\\\\"), false);
        Some(self.link(&shown.post.text, url, rest))
    }

    fn link<'a>(&mut self, label: &str, url: &str, rest: &'a str) -> &'a str {
        self.post.text.push_str(label);
        self.post.links.push((label.to_owned(), url.to_owned()));
        rest
    }

    fn style<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (mark, inside, rest) = ["**", "__", "~~", "||", "*", "_"].into_iter().find_map(|mark| {
            let (inside, rest) = until_mark(text.strip_prefix(mark)?, mark)?;
            let is_loose = inside.starts_with(char::is_whitespace) || inside.ends_with(char::is_whitespace);
            let is_in_word =
                self.post.text.ends_with(char::is_alphanumeric) || rest.starts_with(char::is_alphanumeric);
            (!(mark == "*" && is_loose || mark == "_" && is_in_word)).then_some((mark, inside, rest))
        })?;
        if mark == "**" {
            self.bold(inside)
        } else {
            self.read(inside, false)
        }
        Some(rest)
    }

    fn bold(&mut self, text: &str) {
        let start = self.post.text.len();
        self.read(text, false);
        self.post.bold.push(self.post.text[start..].to_owned());
    }
}

/// Splits at the first unescaped mark that no more of its kind follow.
fn until_mark<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match text[at..].strip_prefix(mark) {
            Some(rest) if at > 0 && !rest.starts_with(c) => return Some((&text[..at], rest)),
            _ if c == '\\' => drop(chars.next()),
            _ => {}
        }
    }
    None
}

fn leading_id(text: &str) -> Option<(&str, &str)> {
    text.split_once('>').filter(|(id, _)| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_address(text: &str) -> bool {
    let host = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    host.is_some_and(|host| !host.is_empty() && !host.contains(char::is_whitespace))
}
