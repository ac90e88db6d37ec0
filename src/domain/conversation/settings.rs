//! A conversation's repository and mode.

use threadgate_adapter::Document;

use super::choices::Between;
use super::{Conversation, RepoIs, Request, is_open};
use crate::domain::access::{Caller, Role};
use crate::domain::audit::Audit;
use crate::domain::command::Manner;
use crate::domain::context::Context;
use crate::domain::letter::Letter;
use crate::domain::policy::{Mode, Policy, RepoPolicy};
use crate::domain::refusal::Refusal;
use crate::domain::transcript::Entry;

impl Conversation {
    pub(super) fn set_mode(
        &mut self,
        caller: &Caller,
        name: Option<&str>,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let repo = self.admit(caller, context.policy)?;
        if let Some(name) = name {
            let mode = Mode::named(name).filter(|mode| repo.modes.contains(mode));
            let (old, new) = (repo.mode(self.mode), self.permitted(mode, caller, repo)?);
            if new.works_in_place() && old != Mode::Auto {
                self.keep_requests_in(old);
            }
            self.mode = Some(new);
            context.audit(Audit::setting(
                &caller.actor.person,
                format!("mode {} for {}", repo.mode(self.mode).name(), repo.name),
            ));
        }
        let mode = repo.mode(self.mode);
        let others: Vec<_> =
            repo.modes.iter().filter(|other| **other != mode).map(|other| other.name()).collect();
        let others = if others.is_empty() {
            String::new()
        } else {
            format!(" {} also allows {}.", repo.name, others.join(", "))
        };
        self.tell(caller, format!("The mode is {}: {}.{others}", mode.name(), mode.meaning()), context);
        Ok(())
    }

    pub(super) fn mode_for(&self, manner: Manner, caller: &Caller, policy: &Policy) -> Result<Mode, Refusal> {
        let repo = self.admit(caller, policy)?;
        self.permitted(manner.mode_in(repo), caller, repo)
    }

    fn permitted(&self, mode: Option<Mode>, caller: &Caller, repo: &RepoPolicy) -> Result<Mode, Refusal> {
        match mode.ok_or_else(|| Refusal::ModeClosed(repo.name.clone(), repo.modes.clone()))? {
            mode if !mode.works_in_place() => Ok(mode),
            _ if self.repo().is_none() => Err(Refusal::NoRepoYet),
            _ if repo.role_of(&caller.actor) < Some(Role::Approver) => {
                Err(Refusal::NeedsRoleIn(Role::Approver, repo.name.clone()))
            }
            mode => Ok(mode),
        }
    }

    /// What was asked under a more careful mode is no confirmation of work in a bolder one.
    fn keep_requests_in(&mut self, mode: Mode) {
        let waiting = self.queue.iter_mut().chain(&mut self.failed).map(|waiting| &mut waiting.request);
        for request in waiting.chain(self.turn.as_mut().map(|turn| &mut turn.request)) {
            request.mode.get_or_insert(mode);
        }
    }

    pub(super) fn set_repo(
        &mut self,
        caller: &Caller,
        name: Option<&str>,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let policy = context.policy;
        let Some(name) = name else {
            let open: Vec<_> =
                policy.repos.iter().filter(|repo| is_open(repo, caller)).map(|it| it.name.as_str()).collect();
            self.tell(caller, format!("{} Open to you here: {}.", self.summary(), open.join(", ")), context);
            return Ok(());
        };
        let repo = find_repo(name, caller, policy)?;
        let mut text = format!("This conversation is about {}.", repo.name);
        if self.repo().is_some_and(|current| current != repo.name) {
            let old = self.admit(caller, policy)?;
            if self.repo_is == RepoIs::Locked {
                return Err(Refusal::RepoLocked(self.repo.clone()));
            } else if let Some(task) = self.proposed.last() {
                return Err(Refusal::ProposalOpen(*task));
            } else if self.is_answering() {
                return Err(Refusal::Answering);
            }
            // What was read in a restricted repository must not reach people who only have the new one.
            if self.head().is_some() && (old.members.is_some() || old.allowed_in.is_some()) {
                self.transcript.branch_from(None);
                text += " I have set aside what was said before.";
            }
            let note =
                format!("The repository is now {}. Earlier file contents were from {}.", repo.name, old.name);
            self.transcript.extend(self.head().map(|_| Entry::Note(note)), context);
            self.close_choices(None, context);
            self.mode = None;
        }
        if !self.settle_on(repo, context) {
            self.tell(caller, text, context);
        }
        Ok(())
    }

    /// A message that names exactly one of the repositories says which is meant.
    pub(super) fn notice_repo(&mut self, caller: &Caller, text: &str, context: &mut Context) {
        if self.repo_is == RepoIs::Undecided {
            let words = || {
                text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
                    .map(|it| it.trim_matches('.'))
            };
            let is_named = |repo: &&RepoPolicy| {
                is_open(repo, caller) && words().any(|it| it.eq_ignore_ascii_case(&repo.name))
            };
            if let [only] = context.policy.repos.iter().filter(is_named).collect::<Vec<_>>()[..] {
                self.settle_on(only, context);
            }
        }
    }

    pub(super) fn ask_which_repo(&mut self, caller: &Caller, request: &Request, context: &mut Context) {
        if self.repo_is == RepoIs::Undecided {
            let names = likely_repos(caller, context.policy).into_iter().map(|repo| repo.name.clone());
            self.offer(request, Between::Repos(names.collect()), context);
        }
    }

    /// True if that answers a card, which then says so.
    fn settle_on(&mut self, repo: &RepoPolicy, context: &mut Context) -> bool {
        self.repo = repo.name.clone();
        if self.repo_is != RepoIs::Undecided {
            return false;
        }
        self.repo_is = RepoIs::Chosen;
        self.turn_away_outsiders(repo, context);
        let was_asked = self.choices.is_some();
        self.close_choices(Some(&format!("This conversation is about {}.", repo.name)), context);
        was_asked
    }

    fn tell(&self, caller: &Caller, text: String, context: &mut Context) {
        let letter = Letter::notice(context.id(), &caller.address, Document::text(text));
        context.send(letter.within(self.id));
    }
}

pub(super) fn find_repo<'p>(
    name: &str,
    caller: &Caller,
    policy: &'p Policy,
) -> Result<&'p RepoPolicy, Refusal> {
    let found =
        policy.repos.iter().find(|repo| repo.name.eq_ignore_ascii_case(name) && is_open(repo, caller));
    found.ok_or_else(|| Refusal::RepoClosed(name.into()))
}

/// The repositories that are the default in this place, or with none all that are open to the caller there.
pub(super) fn likely_repos<'p>(caller: &Caller, policy: &'p Policy) -> Vec<&'p RepoPolicy> {
    let open = policy.repos.iter().filter(|repo| is_open(repo, caller));
    let (defaults, others): (Vec<_>, _) = open.partition(|repo| repo.is_default_in(&caller.places));
    if defaults.is_empty() { others } else { defaults }
}
