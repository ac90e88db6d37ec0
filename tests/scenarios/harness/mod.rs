//! The real daemon among fake platforms, a scripted model and a small repository.
//!
//! A scenario is an `async fn(World)`, and [`on_every_platform`] makes a test of it for each platform.
//! Nothing sleeps. To show that something did not happen, wait for something later, then look.

mod chat;
mod database;
mod forge;
mod log;
mod process;
mod pulse;
pub mod work;
mod world;

use threadgate_fakes::User;

pub use self::chat::Chat;
pub use self::database::Postgres;
pub use self::pulse::Pulse;
pub use self::world::{Platform, World};

/// An admin.
pub const ADA: User = person(1, "Ada");
/// An approver.
pub const BEN: User = person(2, "Ben");
/// A member.
pub const MIA: User = person(3, "Mia");
/// A stranger.
pub const SAM: User = person(4, "Sam");

pub const fn person(number: u32, name: &'static str) -> User {
    User { number, name, is_bot: false }
}

#[track_caller]
pub fn assert_holds(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is missing from {text:?}");
}

/// Makes the tests `SCENARIO::slack`, `SCENARIO::telegram` and `SCENARIO::discord` of each scenario.
macro_rules! on_every_platform {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            $crate::harness::on_every_platform!(@test $scenario, slack, Slack);
            $crate::harness::on_every_platform!(@test $scenario, telegram, Telegram);
            $crate::harness::on_every_platform!(@test $scenario, discord, Discord);
        }
    )+};
    (@test $scenario:ident, $name:ident, $platform:ident) => {
        #[tokio::test]
        async fn $name() {
            super::$scenario($crate::harness::World::on($crate::harness::Platform::$platform).await).await;
        }
    };
}

pub(crate) use on_every_platform;

/// Makes the tests `SCENARIO::bubblewrap` and `SCENARIO::landlock` of each `async fn(Backend)`.
macro_rules! on_every_backend {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[tokio::test]
            async fn bubblewrap() {
                super::$scenario(threadgate::config::Backend::Bubblewrap).await;
            }

            #[tokio::test]
            async fn landlock() {
                super::$scenario(threadgate::config::Backend::Landlock).await;
            }
        }
    )+};
}

pub(crate) use on_every_backend;
