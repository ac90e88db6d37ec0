//! Works out from a Git remote which forge it is on, where that forge's API is, and the project's name there.

use url::Url;

use crate::config::{ForgeConfig, ForgeKind};

pub struct Address {
    pub kind: ForgeKind,
    pub api: Url,
    /// The parts of `group/subgroup/name`. There are at least two.
    pub project: Vec<String>,
}

impl Address {
    /// The error says what to set.
    pub fn of(remote: &str, config: &ForgeConfig) -> Result<Self, &'static str> {
        let (site, path) = split(remote);
        let mut project: Vec<_> =
            path.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        if let Some(name) = project.last_mut() {
            name.truncate(name.strip_suffix(".git").unwrap_or(name).len());
        }
        let named = config.api.iter().chain(&site).find_map(kind_of);
        // Other forges copy GitHub's API, and none GitLab's.
        let kind = config.kind.or(named).or(config.api.as_ref().map(|_| ForgeKind::GitHub));
        let kind = kind.ok_or("Set `forge` to \"github\" or \"gitlab\"")?;
        let api = match (&config.api, &site) {
            (Some(api), _) if api.path() != "/" => api.clone(),
            (Some(api), site) if kind == ForgeKind::GitHub && !is_same_site(api, site.as_ref()) => {
                api.clone()
            }
            (Some(site), _) | (None, Some(site)) => api_of(kind, site).ok_or("Set `forge_url`")?,
            (None, None) => return Err("Set `forge_url`"),
        };
        let surplus = match kind {
            // A GitLab that is served under a folder has that folder in its API's address too.
            ForgeKind::GitLab if site.is_some() => {
                let folders = api.path_segments().into_iter().flatten().take_while(|part| *part != "api");
                folders.zip(&project).take_while(|(folder, part)| folder == part).count()
            }
            ForgeKind::GitLab | ForgeKind::GitHub => project.len().saturating_sub(2),
        };
        project.drain(..surplus);
        if project.len() < 2 {
            return Err("Give it a remote whose address ends in OWNER/NAME");
        }
        Ok(Self { kind, api, project })
    }
}

/// The web site of a remote's host, if it has one, and the path there.
fn split(remote: &str) -> (Option<Url>, String) {
    let secure = |host: &str| Url::parse(&format!("https://{host}")).ok();
    match (Url::parse(remote).ok().filter(|_| remote.contains("://")), remote.split_once(':')) {
        (Some(url), _) if url.scheme().starts_with("http") => {
            (Url::parse(&url.origin().ascii_serialization()).ok(), url.path().to_owned())
        }
        (Some(url), _) => (url.host_str().and_then(secure), url.path().to_owned()),
        (None, Some((host, path))) if !host.contains('/') => {
            (host.rsplit('@').next().and_then(secure), path.to_owned())
        }
        (None, _) => (None, remote.to_owned()),
    }
}

fn kind_of(url: &Url) -> Option<ForgeKind> {
    let (path, host) = (url.path().trim_end_matches('/'), url.host_str()?);
    let is_named = |name| host.split('.').any(|label| label == name);
    if path.ends_with("/api/v4") || is_named("gitlab") {
        Some(ForgeKind::GitLab)
    } else {
        (path.ends_with("/api/v3") || is_named("github") || host.ends_with(".ghe.com"))
            .then_some(ForgeKind::GitHub)
    }
}

fn is_same_site(api: &Url, site: Option<&Url>) -> bool {
    site.is_some_and(|site| site.origin() == api.origin())
}

fn api_of(kind: ForgeKind, site: &Url) -> Option<Url> {
    match (kind, site.host_str()?) {
        (ForgeKind::GitHub, "github.com" | "www.github.com" | "ssh.github.com") => {
            Url::parse("https://api.github.com")
        }
        (ForgeKind::GitHub, host) if host.ends_with(".ghe.com") => Url::parse(&format!("https://api.{host}")),
        (ForgeKind::GitHub, _) => site.join("api/v3"),
        (ForgeKind::GitLab, "altssh.gitlab.com") => Url::parse("https://gitlab.com/api/v4"),
        (ForgeKind::GitLab, _) => site.join("api/v4"),
    }
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(remote: &str, kind: Option<ForgeKind>, api: Option<&str>) -> String {
        let config = ForgeConfig { kind, api: api.map(|api| api.parse().unwrap()), token: "t".into() };
        Address::of(remote, &config)
            .map_or_else(str::to_owned, |at| format!("{:?} {} {}", at.kind, at.api, at.project.join("/")))
    }

    #[test]
    fn every_spelling_of_a_remote_names_its_forge() {
        for remote in [
            "https://github.com/team/shop",
            "https://me:secret@GitHub.com/team/shop.git/",
            "git@github.com:team/shop.git",
            "ssh://git@ssh.github.com:443/team/shop.git",
        ] {
            assert_eq!(resolve(remote, None, None), "GitHub https://api.github.com/ team/shop");
        }
        let nested = resolve("git@gitlab.com:a/b/shop.git", None, None);
        assert_eq!(nested, "GitLab https://gitlab.com/api/v4 a/b/shop");
    }

    #[test]
    fn a_self_hosted_forge_needs_a_word_only_if_its_name_does_not_tell() {
        let remote = "https://code.example.com:8443/git/a/shop.git";
        assert_eq!(resolve(remote, None, None), "Set `forge` to \"github\" or \"gitlab\"");
        let told = resolve(remote, Some(ForgeKind::GitLab), None);
        assert_eq!(told, "GitLab https://code.example.com:8443/api/v4 git/a/shop");
        let in_folder = resolve(remote, None, Some("https://code.example.com:8443/git/api/v4"));
        assert_eq!(in_folder, "GitLab https://code.example.com:8443/git/api/v4 a/shop");
        let named = resolve("git@github.example.com:a/shop", None, Some("https://github.example.com"));
        assert_eq!(named, "GitHub https://github.example.com/api/v3 a/shop");
        assert_eq!(resolve("/srv/a/shop.git", Some(ForgeKind::GitHub), None), "Set `forge_url`");
    }
}
