//! Small real projects, whose own test runners run confined with no `mounts`.

use std::env;
use std::path::PathBuf;

use serde_json::json;
use threadgate::config::Backend;
use threadgate_fakes::model::Script;

use crate::harness::{BEN, Platform, World, on_every_backend};

struct Project {
    /// The first returns 500, and a test among them expects 400.
    files: &'static [(&'static str, &'static str)],
    runner: &'static str,
    on_failure: &'static str,
}

const RUST: Project = Project {
    files: &[
        ("src/lib.rs", "pub fn login() -> u16 {\n    500\n}\n"),
        ("tests/login.rs", "#[test]\nfn empty_password() {\n    assert_eq!(shop::login(), 400);\n}\n"),
        ("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n"),
        (".gitignore", "/target\n/Cargo.lock\n"),
    ],
    runner: "cargo test",
    on_failure: "test empty_password ... FAILED",
};
const NODE: Project = Project {
    files: &[
        ("login.js", "module.exports = () => 500\n"),
        (
            "login.test.js",
            "require('node:test')('empty password', () => require('node:assert').equal(require('./login')(), 400))\n",
        ),
        ("package.json", r#"{ "name": "shop", "scripts": { "test": "node --test" } }"#),
    ],
    runner: "npm test",
    on_failure: "500 == 400",
};
const PYTHON: Project = Project {
    files: &[
        ("login.py", "def login():\n    return 500\n"),
        (
            "test_login.py",
            "from login import login\n\ndef test_empty_password():\n    assert login() == 400\n",
        ),
        (".gitignore", "__pycache__\n"),
    ],
    runner: "pytest",
    on_failure: "assert 500 == 400",
};

/// The model sees the test fail and mends the code, the check passes, and the branch holds only the mend.
async fn is_mended(project: Project, backend: Backend) {
    let (Project { files, runner, on_failure }, mut world) = (project, World::on(Platform::Telegram).await);
    world.repo.commit("Add the project", files);
    world.configure(&format!("sandbox.backends = ['{backend}']\nrepos.shop.checks = [{runner:?}]"));
    // The daemon's home folder is not the one that these are installed in.
    for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        world.set_variable(
            name,
            env::var_os(name).map_or(dirs::home_dir().unwrap().join(usual), PathBuf::from),
        );
    }
    let chat = world.start().await;
    world
        .model
        .will(Script::call("propose", json!({ "title": "Reject empty passwords", "steps": ["Edit"] })));
    let thread = chat.in_dm(BEN, "Make it a 400");
    let proposal = chat.card(&thread, "Confirm").await;

    let source = files[0].0;
    let command = format!("cat {} 2>/dev/null || {runner}", world.config_file().display());
    world.model.will(Script::call("run_command", json!({ "command": command })));
    // The length changes too, or Python could take the old bytecode for new.
    world.model.will(Script::call("edit_file", json!({ "path": source, "old": "500", "new": "399 + 1" })));
    chat.click(BEN, &proposal, "Confirm").await;
    let result = chat.card(&thread, "Accept").await;
    assert!(result.text.contains(&format!("{runner} passed")), "{}", result.text);
    assert!(world.model.requests().iter().any(|request| request.body.to_string().contains(on_failure)));

    chat.click(BEN, &result, "Accept").await;
    chat.sees(&thread, "threadgate/").await;
    assert_eq!(world.repo.changes_in("threadgate/T1-reject-empty-passwords"), [format!("M {source}")]);
}

on_every_backend!(rust, node, python);

async fn rust(backend: Backend) {
    is_mended(RUST, backend).await;
}

async fn node(backend: Backend) {
    is_mended(NODE, backend).await;
}

async fn python(backend: Backend) {
    is_mended(PYTHON, backend).await;
}
