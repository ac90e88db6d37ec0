//! What the model's commands, the checks and the reading tools can reach.

use std::net::TcpListener;
use std::process::Command;

use threadgate_fakes::model::Script;

use crate::harness::work::{finishes, reads, runs};
use crate::harness::{BEN, World, assert_holds, on_every_platform};

on_every_platform!(commands_and_checks_reach_only_the_copy, the_reading_tools_reach_only_the_repository);

/// Each succeeds where it is not confined.
fn forbidden(world: &World, listener: &TcpListener) -> Vec<String> {
    let home = world.home.path().display();
    let mut commands = vec![
        "env | grep -q -e _TOKEN -e MODEL_KEY -e THREADGATE".to_owned(),
        format!("grep -q api_url {}", world.config_file().display()),
        format!("grep -q SQLite {home}/state/threadgate.db"),
        format!("touch {home}/state/new"),
        format!("touch {}/new", world.repo.path().display()),
        format!("bash -c ': >/dev/tcp/127.0.0.1/{}'", listener.local_addr().unwrap().port()),
    ];
    if cfg!(target_os = "linux") {
        commands.push(format!("grep -q MODEL_KEY /proc/{}/environ", world.process_id()));
    }
    commands
}

async fn commands_and_checks_reach_only_the_copy(mut world: World) {
    world.use_sqlite();
    let chat = world.configure(r#"repos.shop.checks = ["sh check"]"#).start().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let forbidden = forbidden(&world, &listener);
    world.repo.commit("Check", &[("check", &format!("! {{ {}; }}", forbidden.join(" || ")))]);
    let untouched = world.repo.contents();

    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    for command in &forbidden {
        world.model.will(runs(&format!("if {command}; then echo reached; else echo refused; fi")));
    }
    world.model.will(runs("touch new")).will(finishes());
    chat.click(BEN, &proposal, "Confirm").await;
    let result = chat.card(&proposal.place, "Diff").await;
    assert_holds(&result.text, "1 file");
    assert_holds(&result.text, "sh check passed");
    let request = world.last_request();
    let refusals = request.tool_results().into_iter().filter(|it| it.lines().any(|line| line == "refused"));
    assert_eq!(refusals.count(), forbidden.len(), "{:#?}", request.tool_results());
    assert!(listener.accept().is_err() && world.repo.contents() == untouched);

    for command in &forbidden {
        let unconfined = Command::new("sh").args(["-c", command]).env("MODEL_KEY", "any").status();
        assert!(unconfined.unwrap().success(), "{command} fails anywhere, so its refusal shows nothing");
    }
}

async fn the_reading_tools_reach_only_the_repository(mut world: World) {
    let chat = world.start().await;
    let config = world.config_file();
    std::os::unix::fs::symlink(&config, world.repo.path().join("link")).unwrap();
    world.repo.git(&["add", "link"]);
    world.repo.commit("Link", &[("README.md", "See the link")]);
    let pry = || {
        for path in [config.to_str().unwrap(), "link", "../../../threadgate.toml"] {
            world.model.will(reads(path));
        }
    };
    pry();
    world.model.will(Script::text("I found nothing."));
    chat.sees(&chat.in_dm(BEN, "How are you configured?"), "I found nothing.").await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    pry();
    world.result(BEN, &proposal).await;

    assert_eq!(world.build_steps(), 5);
    assert!(!world.model.requests().iter().any(|request| request.body.to_string().contains("api_url")));
}
