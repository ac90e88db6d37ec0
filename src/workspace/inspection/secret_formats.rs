//! Credentials that can be told by their form. A finding blocks Accept, so there is no guessing from
//! variable names or entropy.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// Each pattern has one group: the part that is random in a real credential.
const FORMATS: [(&str, &str); 19] = [
    ("an AWS access key", r"\b(?:AKIA|ASIA)([A-Z2-7]{16})\b"),
    ("an AWS secret key", r#"(?i:aws_?secret_?access_?key)["' ]*[:=]["' ]*([A-Za-z0-9/+]{40})"#),
    ("a GitHub token", r"\b(?:gh[pousr]|github_pat)_(\w{36,})"),
    ("a GitLab token", r"\bgl(?:pat|dt|rt|ptt)-([\w-]{20,})"),
    ("a Slack token", r"\b(?:xox[abeprs]|xapp-\d-\w+)-\d{8,}-([A-Za-z0-9-]{20,})"),
    ("a Slack webhook", r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    ("a Telegram bot token", r"\d{8,12}:AA([\w-]{33})"),
    ("a Discord bot token", r"\b[MNO][\w-]{23,27}\.[\w-]{6}\.([\w-]{38})\b"),
    ("a Discord webhook", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{60,})"),
    ("an Anthropic key", r"\bsk-ant-[a-z]+\d\d-([\w-]{80,})"),
    ("an OpenAI key", r"\bsk-([\w-]{20,}T3BlbkFJ[\w-]{20,})"),
    ("a Google API key", r"\bAIza([\w-]{35})"),
    ("a Stripe live key", r"\b[sr]k_live_([A-Za-z0-9]{24,})"),
    ("an npm token", r"\bnpm_([A-Za-z0-9]{36})\b"),
    ("a PyPI token", r"\bpypi-AgEIcHlwaS5vcmc([\w-]{50,})"),
    ("a Hugging Face token", r"\bhf_([A-Za-z]{34})\b"),
    ("a SendGrid key", r"\bSG\.[\w-]{22}\.([\w-]{43})"),
    ("an Azure storage key", r"AccountKey=([A-Za-z0-9/+]{86})=="),
    (PRIVATE_KEY, r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\\r|\\n|\s)*([A-Za-z0-9/+]{40,})"),
];
const PRIVATE_KEY: &str = "a private key";
/// A random string of 16 characters or more has at least this many different ones.
const FEWEST_DISTINCT: usize = 8;

static ANY_FORMAT: LazyLock<Regex> = LazyLock::new(|| ascii(&FORMATS.map(|(_, form)| form).join("|")));
static KEY_HEADER: LazyLock<Regex> = LazyLock::new(|| ascii(r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----"));
static KEY_BODY: LazyLock<Regex> = LazyLock::new(|| ascii(r"[A-Za-z0-9/+]{60}"));

fn ascii(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the patterns are valid")
}

/// Looks at the added lines of one file, in order.
#[derive(Default)]
pub struct Recogniser {
    /// A key's header is no secret, since parsers hold it too. A body just below it is.
    last_key_header: Option<u64>,
}

impl Recogniser {
    pub fn kinds_in(&mut self, number: u64, line: &[u8]) -> Vec<&'static str> {
        let mut kinds = Vec::new();
        if self.last_key_header.is_some_and(|header| number <= header + 4) && KEY_BODY.is_match(line) {
            self.last_key_header = None;
            kinds.push(PRIVATE_KEY);
        } else if KEY_HEADER.is_match(line) {
            self.last_key_header = Some(number);
        }
        if ANY_FORMAT.is_match(line) {
            kinds.extend(ANY_FORMAT.captures_iter(line).filter_map(|groups| {
                let mut formats = FORMATS.iter().zip(groups.iter().skip(1));
                formats.find_map(|((kind, _), group)| looks_random(group?.as_bytes()).then_some(*kind))
            }));
        }
        kinds
    }
}

/// False for the stand-ins of manuals and tests.
fn looks_random(part: &[u8]) -> bool {
    let part = String::from_utf8_lossy(part).to_ascii_lowercase();
    let is_stand_in = ["example", "xxxxxx", "123456789", "abcdefgh"].iter().any(|word| part.contains(word));
    !is_stand_in && part.bytes().collect::<HashSet<_>>().len() >= FEWEST_DISTINCT
}
