//! The people, policy and platforms that a step is given.

use std::num::NonZeroU32;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use threadgate::domain::access::{Account, Actor, Caller, Person, Role};
use threadgate::domain::command::Verb;
use threadgate::domain::context::{Context, Surfaces};
use threadgate::domain::ids::{ConversationId, IdSource, PersonId};
use threadgate::domain::plan::{Base, Boundary, Cap, CommitId, Plan, Route, Terms, Workplace};
use threadgate::domain::policy::{Policy, RepoPolicy};
use threadgate::domain::task::{Decision, Directory, Input, Proposal};
use threadgate::domain::transcript::Utterance;
use threadgate_adapter::document::Block;
use threadgate_adapter::{Adapter, Capabilities, Platform, Thread, ThreadId, ThreadKind, UserId};
use threadgate_discord::{self as discord, Discord};
use threadgate_slack::{self as slack, Slack};
use threadgate_telegram::{self as telegram, Telegram};
use url::Url;

pub const PLATFORMS: [&str; 3] = ["slack", "telegram", "discord"];
pub const CONVERSATION: ConversationId = ConversationId(1 << 60);

/// The real adapters. They only measure, and never connect.
pub static ADAPTERS: LazyLock<Adapters> = LazyLock::new(|| {
    let (url, token) = (Url::parse("http://unused.invalid").unwrap(), || "1:unused".into());
    Adapters([
        Arc::new(Slack::new(slack::Settings {
            api_url: url.clone(),
            bot_token: token(),
            transport: slack::Transport::Socket { app_token: token() },
            verify_membership: false,
        })),
        Arc::new(Telegram::new(telegram::Settings {
            api_url: url.clone(),
            token: token(),
            messages_per_second: NonZeroU32::MIN,
            webhook: None,
        })),
        Arc::new(Discord::new(discord::Settings { api_url: url, token: token() })),
    ])
});

pub struct Adapters([Arc<dyn Adapter>; 3]);

impl Adapters {
    fn of(&self, platform: &Platform) -> &dyn Adapter {
        &**self.0.iter().find(|adapter| adapter.capabilities().platform == *platform).unwrap()
    }
}

impl Surfaces for Adapters {
    fn capabilities(&self, platform: &Platform) -> Option<&Capabilities> {
        Some(self.of(platform).capabilities())
    }

    fn fits(&self, platform: &Platform, blocks: &[Block]) -> bool {
        self.of(platform).markup().fits(blocks)
    }
}

pub struct Cast {
    pub policy: Policy,
    /// Two members, two approvers and an admin, and then approvers on another platform.
    pub actors: Vec<Actor>,
    /// Where the conversation is held.
    pub thread: Thread,
    pub now: Timestamp,
    ids: IdSource,
    timezone: TimeZone,
}

impl Cast {
    pub fn plain() -> Self {
        Self::new(0, "someone", 1, RepoPolicy::open("shop"))
    }

    pub fn new(home: usize, name: &str, abroad: usize, repo: RepoPolicy) -> Self {
        let [home, away] = [home, home + 1].map(|index| Platform::new(PLATFORMS[index % 3]));
        let present = [Role::Member, Role::Member, Role::Approver, Role::Approver, Role::Admin];
        let people =
            present.map(|role| (&home, role)).into_iter().chain(vec![(&away, Role::Approver); abroad]);
        let actor = |(number, (platform, role)): (i64, (&Platform, Role))| {
            let account = Account { platform: platform.clone(), user: UserId::new(number.to_string()) };
            let principals = vec![account.principal()];
            Actor {
                person: Person { id: PersonId(number), account, name: name.to_owned() },
                role,
                principals,
            }
        };
        let actors: Vec<_> = (1 << 60..).zip(people).map(actor).collect();
        let roster = actors.iter().map(|actor| (actor.principals[0].clone(), actor.role)).collect();
        let mut policy = Policy { roster, repos: vec![repo], ..Policy::default() };
        policy.limits.queue = 3;
        let thread = Thread { platform: home, id: ThreadId::new("thread"), kind: ThreadKind::Shared };
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        Self { policy, actors, thread, now, ids: IdSource::new(0, 0), timezone: TimeZone::UTC }
    }

    pub fn set_role(&mut self, index: usize, role: Role) {
        self.actors[index].role = role;
        self.policy.roster =
            self.actors.iter().map(|actor| (actor.principals[0].clone(), actor.role)).collect();
    }

    /// Someone who cannot be in the conversation's thread acts from their DM.
    pub fn caller(&self, index: usize, from_dm: bool) -> Caller {
        let actor = self.actors[index % self.actors.len()].clone();
        let account = &actor.person.account;
        let is_present = self.thread.kind != ThreadKind::Direct && account.platform == self.thread.platform;
        let thread = if is_present && !from_dm { self.thread.clone() } else { account.direct_thread() };
        Caller { actor, address: thread.into(), places: Vec::new() }
    }

    pub fn directory(&self) -> Directory {
        let names = self.actors.iter().map(|it| (it.person.account.clone(), it.person.name.clone()));
        Directory { roster: self.policy.roster.deciders(), names: names.collect(), occupant: None }
    }

    pub fn context(&mut self) -> Context<'_> {
        Context {
            now: self.now,
            ids: &mut self.ids,
            policy: &self.policy,
            surfaces: &*ADAPTERS,
            timezone: &self.timezone,
            effects: Vec::new(),
        }
    }

    pub fn proposal(caller: &Caller, plan: Plan) -> Proposal {
        let (by, address) = ((&caller.actor).into(), caller.address.clone());
        Proposal { conversation: CONVERSATION, by, address, plan, terms: terms(), revises: None, after: None }
    }
}

pub fn terms() -> Terms {
    Terms {
        route: Route::Agent("coder".into()),
        repo: "shop".into(),
        base: Base { branch: "main".into(), commit: CommitId("0".repeat(40)) },
        model: "default".into(),
        model_id: "a-model".into(),
        cap: Cap::Tokens(5_000_000),
        boundary: Boundary::Commit,
        workplace: Workplace::Copy,
        hosts: Vec::new(),
        checks: Vec::new(),
        continues: None,
    }
}

pub fn decision(caller: Caller, verb: Verb, card: Option<u32>, words: Option<String>) -> Input {
    let author = caller.actor.person.name.clone();
    let words = words.map(|text| Utterance { author, text, ..Utterance::default() });
    Input::Act(Box::new(Decision { caller, verb, card, words, forwarded: None }))
}
