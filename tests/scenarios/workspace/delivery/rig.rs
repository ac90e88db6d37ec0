//! A repository with a remote and perhaps a forge, and accepted work for it.

use std::path::PathBuf;
use std::sync::Arc;

use threadgate::config::{ForgeConfig, Origin};
use threadgate::domain::approval::AcceptedChange;
use threadgate::domain::delivery::{Delivery, Destination};
use threadgate::domain::ids::TaskId;
use threadgate::domain::plan::{Boundary, Plan, Terms};
use threadgate::workspace::WorkspaceError;
use threadgate_fakes::TestRemote;
use threadgate_fakes::forge::{FakeForge, Kind, TOKEN};

use crate::workspace::site::{BRANCH, REPO, Site, TITLE, Task, approval, branch_of, confirm};

pub const DESCRIPTION: &str = "The plan, the checks and the approvers.";

pub struct Rig {
    pub site: Site,
    pub remote: TestRemote,
    forge: Option<Arc<FakeForge>>,
}

pub struct Work {
    pub task: Task,
    pub accepted: AcceptedChange,
}

impl Rig {
    pub fn new(boundary: Boundary) -> Self {
        let mut site = Site::new();
        site.settings().boundary = boundary;
        Self { remote: TestRemote::origin_of(&site.repo), site, forge: None }
    }

    /// With the boundary `pr`.
    pub async fn on(kind: Kind) -> Self {
        let mut rig = Self::new(Boundary::PullRequest);
        let forge = FakeForge::start(kind, &rig.remote).await;
        let api = Some(forge.api_url().parse().unwrap());
        rig.site.settings().forge = Some(ForgeConfig { kind: None, api, token: TOKEN.into() });
        Self { forge: Some(forge.into()), ..rig }
    }

    /// Makes it a `url` repository, which is reached over HTTP if it has a forge.
    pub fn by_url(mut self) -> Self {
        let url = self.forge.as_deref().map_or_else(|| self.remote.url(), FakeForge::git_url);
        self.site.settings().origin = Some(Origin { url, login: None });
        self.site.settings().path = self.clone_path();
        self
    }

    pub async fn of_every_boundary() -> [Self; 5] {
        [
            Self::new(Boundary::Edit),
            Self::new(Boundary::Commit),
            Self::new(Boundary::Push),
            Self::on(Kind::GitHub).await,
            Self::on(Kind::GitLab).await.by_url(),
        ]
    }

    pub fn forge(&self) -> &Arc<FakeForge> {
        self.forge.as_ref().expect("a rig with a forge")
    }

    pub fn clone_path(&self) -> PathBuf {
        self.site.config.state_dir.join("clones/shop.git")
    }

    /// The daemon's own repository beside the user's.
    pub fn upstream_path(&self) -> PathBuf {
        self.site.config.state_dir.join("upstreams/shop.git")
    }

    /// As a crash just before the record of a delivery leaves things.
    pub fn lose_receipts(&self) {
        std::fs::remove_dir_all(self.upstream_path().join("receipts")).unwrap();
    }

    pub async fn start(&self, id: i64, follows: Option<&Delivery>) -> Task {
        self.start_titled(id, TITLE, follows).await
    }

    pub async fn start_titled(&self, id: i64, title: &str, follows: Option<&Delivery>) -> Task {
        let workspaces = self.site.open().await;
        let (base, continues) = workspaces.starting_point(REPO, follows).await.unwrap();
        let usual = confirm(&workspaces, title).await.terms().clone();
        let terms = Terms { base, continues, boundary: self.site.config.repos[0].boundary, ..usual };
        let plan = approval().confirm(TaskId(id), Plan { title: title.to_owned(), ..Plan::default() }, terms);
        Task::resume(workspaces, plan).await
    }

    pub async fn accept(&self, task: Task) -> Work {
        Work { accepted: task.accept(&task.seal().await), task }
    }

    /// T12, which changes `README.md`.
    pub async fn work(&self) -> Work {
        let task = self.start(12, None).await;
        task.copy.edit_file("README.md", "Shop", "Store").await.unwrap();
        self.accept(task).await
    }

    /// T12, delivered.
    pub async fn delivered(&self) -> Delivery {
        self.work().await.deliver().await.unwrap()
    }

    /// T13, which adds `register`.
    pub async fn follow_up(&self, follows: &Delivery) -> Work {
        let task = self.start(13, Some(follows)).await;
        task.copy.write_file("register", "the same\n").await.unwrap();
        self.accept(task).await
    }

    /// Delivers after a restart.
    pub async fn deliver_again(&self, work: &Work) -> Result<Delivery, WorkspaceError> {
        self.site.open().await.deliver(&work.accepted, DESCRIPTION).await
    }

    /// The commit that a follow-up would start from, and whether it continues the delivery.
    pub async fn starting_point(&self, follows: &Delivery) -> (String, bool) {
        let (base, continues) = self.site.open().await.starting_point(REPO, Some(follows)).await.unwrap();
        assert_eq!(base.branch, "main");
        (base.commit.0, continues.as_ref() == Some(follows))
    }

    /// The id of all the files at a delivery's destination.
    pub fn tree_of(&self, delivery: &Delivery) -> String {
        let repo = &self.site.repo;
        match &delivery.destination {
            Destination::WorkingFiles => {
                repo.git(&["add", "--all", "--force"]);
                repo.git(&["write-tree"])
            }
            Destination::Branch(branch) => repo.commit_of(&format!("{branch}^{{tree}}")),
            Destination::Pushed(branch) | Destination::PullRequest { branch, .. } => {
                self.remote.commit_of(&format!("{branch}^{{tree}}"))
            }
        }
    }

    /// T12 went as far as the boundary and no further, and `main` stayed where it was.
    #[track_caller]
    pub fn assert_delivered_once(&self, delivery: &Delivery) {
        let boundary = self.site.config.repos[0].boundary;
        let is_pushed = matches!(boundary, Boundary::Push | Boundary::PullRequest);
        for (repo, has_it) in [(&self.site.repo, boundary == Boundary::Commit), (&self.remote, is_pushed)] {
            assert_eq!(repo.branches(), ["main", BRANCH][..1 + usize::from(has_it)], "{delivery:?}");
            assert_eq!(repo.tip(BRANCH).as_ref(), has_it.then_some(&delivery.commit.0));
            assert_eq!(repo.commit_of("main"), delivery.base.commit.0);
        }
        if boundary == Boundary::PullRequest {
            assert_eq!((number_of(delivery), self.forge().pulls().len()), (1, 1));
            assert_eq!(branch_of(delivery), BRANCH);
        }
    }
}

impl Work {
    pub fn terms(&self) -> &Terms {
        self.task.plan.terms()
    }

    pub fn commit(&self) -> &str {
        &self.accepted.commit().0
    }

    pub async fn deliver(&self) -> Result<Delivery, WorkspaceError> {
        self.task.workspaces.deliver(&self.accepted, DESCRIPTION).await
    }

    pub async fn newer_base(&self) -> Option<String> {
        self.task.workspaces.newer_base(self.terms()).await.unwrap().map(|base| base.commit.0)
    }

    /// Moves the work to its newer base, and accepts it again.
    pub async fn rebased(self, rig: &Rig) -> Self {
        let base = self.task.workspaces.newer_base(self.terms()).await.unwrap().expect("a newer base");
        let (task, plan) = (self.task.plan.task(), self.task.plan.plan().clone());
        let plan = approval().confirm(task, plan, Terms { base, ..self.terms().clone() });
        let conflicts = self.task.workspaces.rebase(&plan, self.accepted.commit()).await.unwrap();
        assert!(conflicts.is_empty(), "{conflicts:?}");
        rig.accept(Task::resume(self.task.workspaces, plan).await).await
    }
}

#[track_caller]
pub fn number_of(delivery: &Delivery) -> u64 {
    match delivery.destination {
        Destination::PullRequest { number, .. } => number,
        _ => panic!("no pull request: {delivery:?}"),
    }
}
