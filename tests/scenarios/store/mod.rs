//! One suite for the store, which both databases pass.

/// Makes each named function a test on SQLite and a test on PostgreSQL.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::store::site::Site;

            #[tokio::test]
            async fn sqlite() {
                super::$test(&mut Site::sqlite("state").await).await;
            }

            #[tokio::test]
            async fn postgres() {
                let server = crate::harness::Postgres::create().await;
                super::$test(&mut Site::postgres(&server).await).await;
            }
        }
    )*};
}

/// Queues a write, which borrows copies of the listed values.
macro_rules! queue {
    ($site:expr, [$($name:ident),*], |$tx:ident| $work:expr) => {
        $site.store.write(($(Clone::clone(&$name),)*), |$tx, ($($name,)*)| Box::pin(async move { $work }))
    };
}

/// A write that must succeed.
macro_rules! commit {
    ($($write:tt)*) => {
        queue!($($write)*).await.unwrap()
    };
}

mod commits;
mod conversations;
mod inputs;
mod opening;
mod outbox;
mod people;
mod runs;
mod site;
