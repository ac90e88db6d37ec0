//! `/access` and `/pair`. Grants add to the configuration's entries and never take from them.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Marker, Span};

use super::access::{Principal, Role, Roster};
use super::command::{first_word, unpunctuated};
use super::excerpt::excerpt;
use super::refusal::Refusal;

#[derive(Clone, Debug, PartialEq)]
pub enum AccessRequest {
    List,
    /// `None` removes the grant.
    Set(Principal, Option<Role>),
}

impl AccessRequest {
    /// Reads `add ID [ROLE]`, in either order, `remove ID`, or nothing.
    pub fn parse(text: &str, prefix: char) -> Result<Self, Refusal> {
        let usage = || {
            Refusal::Admission(format!(
                "Write {prefix}access add ID ROLE or {prefix}access remove ID. The roles are member, approver and \
                 admin. People get their id by writing to me."
            ))
        };
        let (verb, rest) = first_word(unpunctuated(text));
        let (roles, entries): (Vec<_>, Vec<_>) =
            rest.split_whitespace().partition(|word| Role::named(word).is_some());
        let entry = || match entries[..] {
            [entry] => excerpt(entry.trim_matches('`'), 80)
                .parse::<Principal>()
                .map_err(|bad| Refusal::Admission(format!("{bad}."))),
            _ => Err(usage()),
        };
        match (verb.to_ascii_lowercase().as_str(), &roles[..]) {
            ("" | "list", []) if entries.is_empty() => Ok(Self::List),
            ("add", []) => Ok(Self::Set(entry()?, Some(Role::Member))),
            ("add", [role]) => Ok(Self::Set(entry()?, Role::named(role))),
            ("remove", []) => Ok(Self::Set(entry()?, None)),
            _ => Err(usage()),
        }
    }
}

/// Checks a change of grant, and gives the sentence that reports it.
pub fn change(
    entry: &Principal,
    role: Option<Role>,
    file: &Roster,
    grants: &Roster,
) -> Result<String, Refusal> {
    let refuse = |sentence| Err(Refusal::Admission(sentence));
    let role_in = |roster: &Roster| roster.role_of(std::slice::from_ref(entry));
    let other_admin = grants.entries().any(|(other, role)| other != entry && role == Role::Admin);
    if role != Some(Role::Admin) && !file.has_admin() && !other_admin {
        return refuse(format!("{entry} is the last admin. Add another admin first."));
    }
    match (role, role_in(file), role_in(grants)) {
        (None, None, None) => {
            refuse(format!("{entry} has no entry of its own, so there is nothing to remove."))
        }
        (None, None, Some(_)) => Ok(format!("{entry} is removed.")),
        (_, Some(fixed), granted) if role < Some(fixed) => {
            let sentence = format!(
                "The configuration file gives {entry} the role {}, which only a change to the file takes away.",
                fixed.name()
            );
            if granted.is_some() { Ok(format!("The grant is gone. {sentence}")) } else { refuse(sentence) }
        }
        (_, _, _) => Ok(format!("{entry} now has the role {}.", role.map_or("", Role::name))),
    }
}

pub fn listing(file: &Roster, grants: &Roster) -> Document {
    let item = |(entry, role): (&Principal, Role), source: &str| {
        Block::item(
            Marker::Bullet,
            [Span::code(entry.as_str()), Span::plain(format!(" {}{source}", role.name()))],
        )
    };
    let mut blocks = vec![Block::paragraph([Span::bold("Who is admitted")])];
    blocks.extend(file.entries().map(|entry| item(entry, ", by the configuration file")));
    blocks.extend(grants.entries().map(|entry| item(entry, "")));
    Document { blocks }
}

/// Makes the first admin. It has 50 bits, too many to guess through a chat.
#[derive(Clone, Debug)]
pub struct PairingCode(String);

impl PairingCode {
    pub fn new(random: u64) -> Self {
        // No 0, 1, I or O, which people misread.
        const ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
        Self((0..10).map(|place| char::from(ALPHABET[(random >> (5 * place)) as usize % 32])).collect())
    }

    pub fn matches(&self, typed: &str) -> bool {
        typed.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_uppercase()).eq(self.0.chars())
    }
}

impl std::fmt::Display for PairingCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", &self.0[..5], &self.0[5..])
    }
}
