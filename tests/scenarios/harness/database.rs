//! A database of one scenario's own on the tests' PostgreSQL server.

use sqlx::{AssertSqlSafe, Connection, PgConnection, raw_sql};
use url::Url;

pub struct Postgres {
    server: Url,
    name: String,
}

impl Postgres {
    pub async fn create() -> Self {
        let server = std::env::var("THREADGATE_TEST_POSTGRES")
            .expect("THREADGATE_TEST_POSTGRES names a PostgreSQL server, as it does under tests/run");
        let name = format!("scenario_{:016x}", rand::random::<u64>());
        let database = Self { server: server.parse().unwrap(), name };
        database.administer("CREATE DATABASE {}").await.unwrap();
        database
    }

    pub fn url(&self) -> String {
        let mut url = self.server.clone();
        url.set_path(&self.name);
        url.into()
    }

    pub async fn allow_connections(&self, allowed: bool) {
        self.administer(&format!("ALTER DATABASE {{}} ALLOW_CONNECTIONS {allowed}")).await.unwrap();
    }

    pub async fn end_connections(&self) {
        let end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{}'";
        self.administer(end).await.unwrap();
    }

    /// `{}` stands for its name.
    async fn administer(&self, sql: &str) -> sqlx::Result<()> {
        let mut connection = PgConnection::connect(self.server.as_str()).await?;
        raw_sql(AssertSqlSafe(sql.replace("{}", &self.name))).execute(&mut connection).await?;
        connection.close().await
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // The test's own runtime cannot be blocked on from inside.
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
                let _ = runtime.block_on(self.administer("DROP DATABASE {} WITH (FORCE)"));
            });
        });
    }
}
