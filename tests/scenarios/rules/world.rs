//! A conversation and its tasks, stepped in memory, with what must hold after every step.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use threadgate::domain::access::{Actor, Caller, Person, Role};
use threadgate::domain::approval::{Approval, ConfirmedPlan};
use threadgate::domain::command::{Action, Command, Target, Verb};
use threadgate::domain::context::{Context, Effect, Surfaces};
use threadgate::domain::conversation::{self, Conversation};
use threadgate::domain::excerpt::excerpt;
use threadgate::domain::ids::{PostId, RunId, TaskId};
use threadgate::domain::letter::{Content, Letter};
use threadgate::domain::plan::{CommitId, Terms};
use threadgate::domain::policy::Mode;
use threadgate::domain::refusal::Refusal;
use threadgate::domain::run::Job;
use threadgate::domain::task::{self, Directory, Proposal, Ruling, Task};
use threadgate_adapter::View;
use threadgate_adapter::document::Block;

use super::cast::{ADAPTERS, CONVERSATION, Cast, decision};

pub struct World {
    pub cast: Cast,
    pub conversation: Conversation,
    pub tasks: BTreeMap<TaskId, Task>,
    /// Those that have not reported their end.
    pub runs: BTreeMap<RunId, Job>,
    pub cancelled: BTreeSet<RunId>,
    /// Every button that was ever shown, oldest first.
    pub offered: Vec<Action>,
    /// Every choice that was ever shown: its card and its number.
    pub choices: Vec<(Target, usize)>,
    /// The last letter of each post.
    pub shown: BTreeMap<PostId, Letter>,
    /// The commit that each task's last checks ran on, and whether they and its reviews let it pass.
    pub checked: BTreeMap<TaskId, (CommitId, bool)>,
    pub delivered: usize,
    plans: BTreeMap<TaskId, Proposal>,
    /// Who asked for work in place while they could approve it.
    self_started: BTreeMap<TaskId, Person>,
    cards: BTreeMap<(TaskId, u32), Witness>,
    answers: BTreeSet<PostId>,
}

/// The test's own record of one card: what it stood for, and the decisions that were taken on it.
struct Witness {
    proposal: Proposal,
    commit: Option<(CommitId, bool)>,
    decisions: Vec<(Verb, Actor)>,
}

impl World {
    pub fn new(cast: Cast) -> Self {
        Self {
            conversation: Conversation::begin(CONVERSATION, &cast.caller(0, false), None, &cast.policy)
                .unwrap(),
            cast,
            tasks: BTreeMap::new(),
            runs: BTreeMap::new(),
            cancelled: BTreeSet::new(),
            offered: Vec::new(),
            choices: Vec::new(),
            shown: BTreeMap::new(),
            checked: BTreeMap::new(),
            delivered: 0,
            plans: BTreeMap::new(),
            self_started: BTreeMap::new(),
            cards: BTreeMap::new(),
            answers: BTreeSet::new(),
        }
    }

    pub fn tell_conversation(&mut self, input: conversation::Input) {
        let effects = self.step_conversation(input);
        self.carry_out(effects);
    }

    pub fn tell_task(&mut self, id: TaskId, input: task::Input) {
        let effects = self.step_task(id, input).unwrap_or_default();
        self.carry_out(effects);
    }

    pub fn press(&mut self, caller: Caller, action: Action, words: Option<String>) {
        let verb = action.verb;
        let Some(Target::Task(id, card)) = action.target else {
            let number = action.target.and_then(|target| match target {
                Target::Request(number, _) => Some(number),
                Target::Task(..) => None,
            });
            return self.tell_conversation(conversation::Input::Act { caller, verb, number });
        };
        let seen = (id, card.unwrap_or(current_card(&self.tasks[&id])));
        let actor = caller.actor.clone();
        if let Some(effects) = self.step_task(id, decision(caller, verb, card, words.clone())) {
            words.inspect(|words| check_readable(words, &effects));
            if let Some(witness) = self.cards.get_mut(&seen) {
                witness.decisions.push((verb, actor));
            }
            self.carry_out(effects);
        }
    }

    pub fn choose(&mut self, caller: Caller, card: Target, number: usize) {
        match card {
            Target::Request(request, _) => {
                self.tell_conversation(conversation::Input::Choose { caller, request, number })
            }
            Target::Task(id, seen) => {
                if let Ok(words) = self.tasks[&id].choice(&caller, seen, number, &self.cast.policy) {
                    self.press(caller, Verb::Steer.on(card), Some(words));
                }
            }
        }
    }

    fn directory(&self) -> Directory {
        let occupant = self.tasks.values().find(|task| task.occupies().is_some()).map(|task| task.id);
        Directory { occupant, ..self.cast.directory() }
    }

    fn step_conversation(&mut self, input: conversation::Input) -> Vec<Effect> {
        let is_request = matches!(input, conversation::Input::Asked(..) | conversation::Input::Revise(_));
        let stepped =
            attempt(&mut self.conversation, self.cast.context(), |it, context| it.step(input, context));
        if is_request && let Some(effects) = &stepped {
            assert!(
                effects.iter().any(|it| matches!(it, Effect::Start(..) | Effect::Send(_))),
                "a request vanished"
            );
        }
        stepped.unwrap_or_default()
    }

    fn step_task(&mut self, id: TaskId, input: task::Input) -> Option<Vec<Effect>> {
        let (directory, task) = (self.directory(), self.tasks.get_mut(&id)?);
        attempt(task, self.cast.context(), |task, context| task.step(input, &directory, context).map(drop))
    }

    fn propose(&mut self, proposal: Proposal) -> Vec<Effect> {
        if let Some(id) = proposal.revises
            && let Some(effects) = self.step_task(id, task::Input::Revise(Box::new(proposal.clone())))
        {
            self.plans.insert(id, proposal);
            return effects;
        }
        let (id, directory) = (TaskId(self.tasks.len() as i64 + 1), self.directory());
        self.plans.insert(id, proposal.clone());
        let may_approve = self.cast.policy.roster.role_of(&proposal.by.principals) >= Some(Role::Approver);
        if proposal.terms.works_in_place()
            && proposal.revises.is_none()
            && may_approve
            && self.cast.policy.repos[0].self_approval
            && directory.occupant.is_none()
        {
            self.self_started.insert(id, proposal.by.person.clone());
        }
        let mut context = self.cast.context();
        self.tasks.insert(id, Task::propose(id, proposal, &directory, &mut context));
        context.effects
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        let mut effects = VecDeque::from(effects);
        while let Some(effect) = effects.pop_front() {
            match effect {
                Effect::Send(letter) => self.show(letter),
                Effect::Start(run, job) => {
                    self.check_gates(&job);
                    self.runs.insert(run, round_trip(&job));
                }
                Effect::Cancel(run) => drop(self.cancelled.insert(run)),
                Effect::Propose(proposal) => effects.extend(self.propose(*proposal)),
                Effect::Tell(_, input) => effects.extend(self.step_conversation(input)),
                Effect::Record(_) | Effect::Audit(_) => {}
            }
        }
        self.check_runs();
        self.check_buttons();
    }

    fn show(&mut self, letter: Letter) {
        if let Some(view) = card(&letter) {
            let platform = &letter.to.thread.platform;
            assert!(
                ADAPTERS.fits(platform, &view.body.blocks),
                "too long for {platform}: {}",
                view.body.plain_text()
            );
            assert!(!view.body.is_blank() && view.buttons.len() <= 5);
            assert_eq!(
                view.buttons.iter().map(|it| &it.payload).collect::<BTreeSet<_>>().len(),
                view.buttons.len()
            );
        }
        for action in actions(&letter) {
            if let Some(Target::Task(id, Some(number))) = action.target {
                let (proposal, commit) = (self.plans[&id].clone(), self.checked.get(&id).cloned());
                self.cards.entry((id, number)).or_insert(Witness { proposal, commit, decisions: Vec::new() });
            }
            if !self.offered.contains(&action) {
                self.offered.push(action);
            }
        }
        for command in commands(&letter) {
            if let Command::Choose(card, number) = command {
                self.choices.push((card, number));
            }
        }
        if let Some(earlier) = self.shown.insert(letter.id, round_trip(&letter)) {
            assert_eq!(earlier.to.thread, letter.to.thread, "a post moved");
        }
    }

    fn check_gates(&mut self, job: &Job) {
        match job {
            Job::Conversation(_, job) => drop(self.answers.insert(job.answering().post)),
            Job::Export(_) => {}
            Job::Task(id, job) => match &**job {
                task::Job::Build { plan, asks_first, ruling } => {
                    self.check_confirmed(*id, plan);
                    self.check_ruling(*id, ruling.as_ref());
                    let is_trusted = self.decisions(*id).any(|(verb, _)| *verb == Verb::AllowTask);
                    assert!(
                        *asks_first || is_trusted || plan.terms().mode() != Mode::Direct,
                        "nobody is asked"
                    );
                }
                task::Job::Check { plan, ruling, .. } => {
                    self.check_confirmed(*id, plan);
                    self.check_ruling(*id, ruling.as_ref());
                }
                task::Job::Review { plan, .. } | task::Job::Rebase { plan, .. } => {
                    self.check_confirmed(*id, plan)
                }
                task::Job::Deliver { change, description } => {
                    self.check_confirmed(*id, change.plan());
                    let (commit, has_passed) =
                        self.carried(*id, Verb::Accept, change.approval()).commit.as_ref().unwrap();
                    assert_eq!(commit, change.commit(), "another commit was shown");
                    let results = self.cards.range((*id, 0)..=(*id, u32::MAX)).map(|(_, card)| card);
                    let on_it =
                        results.filter(|card| card.commit.as_ref().is_some_and(|(it, _)| it == commit));
                    let mut decisions = on_it.flat_map(|card| &card.decisions);
                    assert!(
                        *has_passed
                            || decisions.any(|(verb, by)| (*verb, by.role) == (Verb::Override, Role::Admin))
                    );
                    assert!(change.plan().terms().boundary <= self.tasks[id].terms().boundary);
                    assert!(description.chars().count() < 65_000 && !description.contains("@1"));
                    self.delivered += 1;
                }
                task::Job::RemoveCopy | task::Job::CompareBase(_) | task::Job::DraftRevert(_) => {}
            },
        }
    }

    /// Only the base may move, by Rebase, and the boundary may only narrow.
    fn check_confirmed(&self, id: TaskId, plan: &ConfirmedPlan) {
        let seen = match self.self_started.get(&id) {
            Some(requester) => {
                assert_eq!(plan.approval().by(), std::slice::from_ref(requester));
                &self.plans[&id]
            }
            None => &self.carried(id, Verb::Confirm, plan.approval()).proposal,
        };
        let terms = plan.terms();
        assert_eq!((plan.task(), plan.plan()), (id, &seen.plan));
        assert_eq!(
            *terms,
            Terms { base: terms.base.clone(), boundary: terms.boundary, ..seen.terms.clone() }
        );
        assert!(terms.boundary <= seen.terms.boundary);
        assert!(terms.base == seen.terms.base || self.decisions(id).any(|(verb, _)| *verb == Verb::Rebase));
    }

    /// Leave comes from a press on the card that asked for it.
    fn check_ruling(&self, id: TaskId, ruling: Option<&Ruling>) {
        let least = match ruling {
            None | Some(Ruling::Denied) => return,
            Some(Ruling::Allowed) => Role::Approver,
            Some(Ruling::AllowedUnconfined(_)) => Role::Admin,
        };
        let (verb, by) = self.cards[&(id, current_card(&self.tasks[&id]))].decisions.last().unwrap();
        assert!(matches!(verb, Verb::Allow | Verb::AllowTask) && by.role >= least);
    }

    fn decisions(&self, id: TaskId) -> impl Iterator<Item = &(Verb, Actor)> {
        self.cards.range((id, 0)..=(id, u32::MAX)).flat_map(|(_, card)| &card.decisions)
    }

    /// The newest card that was voted on, which must have had enough votes from those who may cast them.
    fn carried(&self, id: TaskId, verb: Verb, approval: &Approval) -> &Witness {
        let mut cards = self.cards.range((id, 0)..=(id, u32::MAX)).map(|(_, card)| card);
        let card =
            cards.rfind(|card| card.decisions.iter().any(|(it, _)| *it == verb)).expect("nobody voted");
        let (repo, requester) = (&self.cast.policy.repos[0], self.tasks[&id].people().next().unwrap());
        let mut voters = BTreeMap::<_, BTreeSet<_>>::new();
        for (_, Actor { person, role, .. }) in card.decisions.iter().filter(|(it, _)| *it == verb) {
            assert!(*role >= Role::Approver && (repo.self_approval || person.account != *requester));
            assert!(approval.by().contains(person));
            voters.entry(&person.account.platform).or_default().insert(person.id);
        }
        assert!(voters.values().any(|people| people.len() >= repo.approvals.get()), "too few votes");
        card
    }

    /// A cancelled turn only reads, but a task's run holds its copy until it has ended.
    fn check_runs(&self) {
        let mut busy = BTreeSet::new();
        for (run, job) in &self.runs {
            match job {
                Job::Conversation(..) if self.cancelled.contains(run) => {}
                Job::Conversation(..) => assert!(busy.insert(None), "two turns"),
                Job::Export(_) => {}
                Job::Task(_, job) if matches!(**job, task::Job::DraftRevert(_)) => {}
                Job::Task(id, _) => assert!(busy.insert(Some(*id)), "two runs of {id}"),
            }
        }
        assert!(self.tasks.values().filter_map(Task::occupies).count() <= 1, "two tasks work in place");
        assert_eq!(self.conversation.is_answering(), busy.contains(&None));
        for task in self.tasks.values().filter(|task| task.is_open()) {
            assert_ne!(task.is_waiting(), busy.contains(&Some(task.id)), "{}", task.standing());
        }
    }

    fn check_buttons(&self) {
        for action in self.live_actions() {
            let Some(Target::Task(id, Some(number))) = action.target else { continue };
            let settles = |verb| matches!(verb, Verb::Allow | Verb::AllowTask | Verb::Deny);
            let is_current = if settles(action.verb) {
                !self.cards[&(id, number)].decisions.iter().any(|(verb, _)| settles(*verb))
            } else {
                number == current_card(&self.tasks[&id])
            };
            assert!(
                action.verb == Verb::Details || is_current && self.tasks[&id].is_open(),
                "stale: {action}"
            );
        }
    }

    pub fn live_actions(&self) -> Vec<Action> {
        self.shown.values().flat_map(actions).collect()
    }

    /// For when every run has ended.
    pub fn check_nobody_is_left_waiting(&self) {
        assert!(self.answers.iter().all(|post| self.shown.contains_key(post)), "a turn ended in no letter");
        let live = self.live_actions();
        assert!(live.iter().all(|action| action.verb != Verb::Remove), "a request is still queued");
        for task in self.tasks.values().filter(|task| task.is_open()) {
            assert!(
                live.iter().any(|action| action.target == Some(task.target())),
                "{} has no card",
                task.id
            );
        }
    }
}

/// Wherever a steer can be allowed, all of its words can be read.
fn check_readable(words: &str, effects: &[Effect]) {
    let letters =
        || effects.iter().filter_map(|it| if let Effect::Send(letter) = it { Some(letter) } else { None });
    let one_line = |text: &str| excerpt(text, usize::MAX);
    let has_words = |letter: &Letter| match &letter.content {
        Content::Notice(view) | Content::Card(view) | Content::Progress(view) => {
            view.body.blocks.iter().flat_map(Block::spans).any(|span| one_line(&span.text) == one_line(words))
        }
        Content::Answer { .. } | Content::Withdrawn => false,
    };
    for held in letters().filter(|letter| actions(letter).any(|action| action.verb == Verb::Allow)) {
        assert!(
            letters().any(|letter| letter.to == held.to && has_words(letter)),
            "part of a steer is hidden"
        );
    }
}

/// Steps a copy, as the engine does, and keeps it by way of JSON unless the step is refused.
fn attempt<S: Clone + Debug + PartialEq + Serialize + DeserializeOwned>(
    subject: &mut S,
    mut context: Context,
    step: impl FnOnce(&mut S, &mut Context) -> Result<(), Refusal>,
) -> Option<Vec<Effect>> {
    let mut copy = subject.clone();
    step(&mut copy, &mut context).ok()?;
    *subject = round_trip(&copy);
    Some(context.effects)
}

fn round_trip<T: Debug + PartialEq + Serialize + DeserializeOwned>(value: &T) -> T {
    let read = serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap();
    assert_eq!(*value, read);
    read
}

fn current_card(task: &Task) -> u32 {
    let Target::Task(_, Some(number)) = task.target() else { panic!("{} names no card", task.id) };
    number
}

fn card(letter: &Letter) -> Option<&View> {
    match &letter.content {
        Content::Card(view) | Content::Progress(view) => Some(view),
        Content::Answer { .. } | Content::Notice(_) | Content::Withdrawn => None,
    }
}

fn commands(letter: &Letter) -> impl Iterator<Item = Command> {
    card(letter).into_iter().flat_map(|view| &view.buttons).map(|button| {
        match Command::payload(&button.payload) {
            Some(Ok(command @ (Command::Act(_, None) | Command::Choose(..))))
                if button.payload.len() <= 64 =>
            {
                command
            }
            read => panic!("{button:?} reads as {read:?}"),
        }
    })
}

fn actions(letter: &Letter) -> impl Iterator<Item = Action> {
    commands(letter)
        .filter_map(|command| if let Command::Act(action, _) = command { Some(action) } else { None })
}
