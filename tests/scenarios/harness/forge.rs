//! A forge for the scenario's repository. A remote alone is `TestRemote::origin_of(&world.repo)`.

use threadgate_fakes::TestRemote;
use threadgate_fakes::forge::{FakeForge, Kind, TOKEN};

use super::World;

impl World {
    /// Gives `shop` an `origin` that is on a forge, and sets `on_accept = "pr"` for the next start.
    pub async fn use_forge(&mut self, kind: Kind) -> FakeForge {
        let forge = FakeForge::start(kind, &TestRemote::origin_of(&self.repo)).await;
        self.set_secret("FORGE_TOKEN", TOKEN).configure(&format!(
            r#"
            [repos.shop]
            on_accept = "pr"
            forge_url = "{}"
            forge_token_env = "FORGE_TOKEN"
            "#,
            forge.api_url()
        ));
        forge
    }

    /// Makes `shop` a repository that the daemon clones.
    pub fn use_url(&mut self, url: &str) -> &mut Self {
        self.unconfigure(&["repos", "shop"], "path").configure(&format!("repos.shop.url = {url:?}"))
    }
}
