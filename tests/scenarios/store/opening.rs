//! Which databases open, and the files that they leave.

use std::assert_matches;
use std::os::unix::fs::PermissionsExt;

use threadgate::store::{Database, Store, StoreError};

use super::site::{Site, letter, now};

on_both!(a_second_daemon_is_refused, a_database_from_a_newer_version_is_refused);

async fn a_second_daemon_is_refused(site: &mut Site) {
    assert_matches!(site.refusal_to_open().await, StoreError::InUse(_));
    commit!(site, [], |tx| tx.enqueue(letter(1, "the first goes on")).await);
    site.reopen().await;
    assert_eq!(commit!(site, [], |tx| tx.claim_outbox().await), 1);
}

async fn a_database_from_a_newer_version_is_refused(site: &mut Site) {
    site.store.close().await;
    site.sql(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
    )
    .await;
    let refusal = site.refusal_to_open().await.to_string();
    assert!(refusal.contains("9999") || refusal.contains("newer"), "{refusal}");
}

#[tokio::test]
async fn any_folder_holds_the_database_in_private_files() {
    for name in ["state", "my state", "100%", "a%20b", "what?mode=memory", "#1", "c++", "a\\b:c@d", "données"]
    {
        let mut site = Site::sqlite(name).await;
        commit!(site, [], |tx| tx.enqueue(letter(1, "hello")).await);
        site.reopen().await;
        assert_eq!(commit!(site, [], |tx| tx.claim_outbox().await), 1, "{name}");

        let Database::Sqlite(path) = &site.database else { unreachable!() };
        let folder = path.parent().unwrap();
        assert_eq!(folder.parent().unwrap().read_dir().unwrap().count(), 1, "a stray file beside {name}");
        assert!(path.with_extension("db-wal").exists(), "{name}");
        for file in folder.read_dir().unwrap().map(Result::unwrap) {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
        }
    }
}

#[tokio::test]
async fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("threadgate.db"), "Someone's notes.\n".repeat(100));
    std::fs::write(&path, &text).unwrap();
    assert!(Store::open(Database::Sqlite(path.clone()), now, 0).await.is_err());
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}
