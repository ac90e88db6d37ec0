//! `[access]`. Entries are checked against what each platform can vouch for, since a mistyped one would
//! silently match nobody.

use super::table::{Parsed, Table};
use crate::domain::access::{Principal, Role, Roster};

/// One form of entry: all that precedes the id, and how that id looks.
struct Form {
    prefix: &'static str,
    id: Id,
    example: &'static str,
}

enum Id {
    Positive,
    Negative,
    /// Letters and digits, starting with one of these.
    Lettered(&'static str),
}

const FORMS: [Form; 9] = [
    Form { prefix: "slack", id: Id::Lettered("UW"), example: "U0123ABCD" },
    Form { prefix: "slack:channel", id: Id::Lettered("CG"), example: "C0456ABCD" },
    Form { prefix: "slack:workspace", id: Id::Lettered("T"), example: "T0789ABCD" },
    Form { prefix: "telegram", id: Id::Positive, example: "4242" },
    Form { prefix: "telegram:chat", id: Id::Negative, example: "-1001234567890" },
    Form { prefix: "discord", id: Id::Positive, example: "81384788765712384" },
    Form { prefix: "discord:role", id: Id::Positive, example: "81384788765712385" },
    Form { prefix: "discord:channel", id: Id::Positive, example: "81384788765712386" },
    Form { prefix: "discord:guild", id: Id::Positive, example: "81384788765712387" },
];

pub(super) fn read_roster(root: &Table) -> Roster {
    let table = root.table("access");
    let holders = |role: Role| {
        let principals = table.list(&format!("{}s", role.name()), entry).unwrap_or_default();
        principals.into_iter().map(move |principal| (principal, role))
    };
    Role::ALL.into_iter().flat_map(holders).collect()
}

pub(super) fn entry(value: &str) -> Parsed<Principal> {
    let principal = value.parse::<Principal>().map_err(|error| error.to_string())?;
    check_principal(&principal).map(|()| principal)
}

/// Says why an entry cannot name anyone: an unknown platform or kind of group, or a malformed id.
pub fn check_principal(principal: &Principal) -> Result<(), String> {
    let (prefix, id) = principal.as_str().rsplit_once(':').unwrap_or_default();
    match FORMS.iter().find(|form| form.prefix == prefix) {
        Some(form) if form.id.fits(id) => Ok(()),
        Some(Form { example, .. }) => {
            Err(format!("\"{principal}\" needs an id, as in {prefix}:{example}. Names cannot be used"))
        }
        None => {
            let forms: Vec<_> = FORMS.iter().map(|form| format!("{}:ID", form.prefix)).collect();
            Err(format!("\"{principal}\" is not a known kind of entry. Use {}", forms.join(", ")))
        }
    }
}

impl Id {
    fn fits(&self, id: &str) -> bool {
        let is_number = |digits: &str| !digits.starts_with('0') && digits.parse::<u64>().is_ok();
        match self {
            Self::Positive => is_number(id),
            Self::Negative => id.strip_prefix('-').is_some_and(is_number),
            Self::Lettered(initials) => {
                id.len() > 1 && id.starts_with(|initial| initials.contains(initial)) && !id.contains('-')
            }
        }
    }
}
