//! The configuration as its author meets it: files and variables go in, and `threadgate validate` answers.

mod home;

use home::{Home, Outcome, SECRET};

const EXAMPLE: &str = include_str!("../../config/threadgate.example.toml");
const FILE: &str = ".config/threadgate/threadgate.toml";
const ENV_FILE: &str = ".config/threadgate/.env";

const TELEGRAM: (&str, &str) = ("TELEGRAM_BOT_TOKEN", "42:s3cr3t-telegram");
const SLACK_BOT: (&str, &str) = ("SLACK_BOT_TOKEN", "xoxb-s3cr3t");
const SLACK_APP: (&str, &str) = ("SLACK_APP_TOKEN", "xapp-s3cr3t");
const SLACK_SIGNING: (&str, &str) = ("SLACK_SIGNING_SECRET", "s3cr3t-signing");
const ANTHROPIC: (&str, &str) = ("ANTHROPIC_API_KEY", "s3cr3t-anthropic");
const OPENAI: (&str, &str) = ("OPENAI_API_KEY", "s3cr3t-openai");
const ENOUGH: &[(&str, &str)] = &[TELEGRAM, ANTHROPIC];

fn validate_file(text: &str) -> Outcome {
    Home::new().write(FILE, text).validate(ENOUGH)
}

#[test]
fn a_token_and_a_key_are_enough_and_admit_nobody() {
    let home = Home::new();
    home.write("shop/src/main.rs", "");
    let rows = [
        "file none",
        "state ~/.local/share/threadgate",
        "database SQLite",
        "http 127.0.0.1:7420",
        "slack off",
        "telegram https://api.telegram.org, long polling, 30 messages a second",
        "discord off",
        "admins none",
        "approvers none",
        "members none",
        "model default claude-sonnet-5-6 from anthropic",
        "repository shop ~/shop",
    ];
    home.run_in("shop/src", &["validate"], ENOUGH).shows(&rows).says(&[]);
    assert!(!home.path.join(".local").exists(), "validate wrote something");
}

#[test]
fn the_example_is_valid_as_it_is_and_with_every_line_switched_on() {
    let home = Home::new();
    let shipped = home.write(FILE, EXAMPLE).validate(ENOUGH);
    shipped.shows(&[]).says(&[]);

    let switched_on =
        EXAMPLE.replace("\n# ", "\n").replace("/srv/shop", "~/shop").replace("/opt/node", "~/node");
    let variables = [
        TELEGRAM,
        SLACK_BOT,
        SLACK_APP,
        OPENAI,
        ("DISCORD_BOT_TOKEN", "s3cr3t-discord"),
        ("TELEGRAM_WEBHOOK_SECRET", "s3cr3t-webhook"),
        ("MODEL_KEY", "s3cr3t-model"),
        ("NODE_OPTIONS", "--s3cr3t"),
        ("FORGE_TOKEN", "s3cr3t-forge"),
    ];
    let full = home.write("node/bin/node", "").write(FILE, switched_on).validate(&variables);
    let rows = [
        "state /var/lib/threadgate",
        "time zone Europe/Berlin",
        "transcription whisper-1 at https://api.openai.com/v1",
        "slack https://slack.com/api, Socket Mode",
        "discord https://discord.com, gateway",
        "admins telegram:4242",
        "approvers discord:role:81384788765712385, slack:U0123ABCD",
        "model default qwen3-coder from openai-compatible",
        "key set",
        "price $0.3 in, $1.2 out, for a million tokens",
        "images false",
        "extra_body temperature",
        "setup npm ci",
        "check npm test",
        "env NODE_OPTIONS",
        "mount ~/node",
        "host packages.example.com",
        "sandbox bubblewrap, else Landlock",
        "git_author Bot <bot@example.com>",
        "allowed_in slack:channel:C0456ABCD",
        "repository blog https://code.example.com/team/blog.git",
        "on_accept pr",
        "forge GitLab at https://code.example.com/api/v4, with a token",
    ];
    full.shows(&rows).says(&[]);

    let limits = |outcome: &Outcome| outcome.summary.split_once("\nlimits\n").unwrap().1.to_owned();
    assert_eq!(limits(&full), limits(&shipped), "the example shows the default limits");
}

#[test]
fn every_limit_can_be_set_and_is_in_the_example_and_the_manual() {
    let defaults = validate_file("").summary;
    let rows = defaults.split_once("\nlimits\n").unwrap().1.lines().take_while(|row| !row.is_empty());
    let keys: Vec<_> = rows.map(|row| row.split_once(' ').unwrap().0).collect();
    assert_eq!(keys.len(), 17);

    let numbered = || keys.iter().zip(101..);
    let outcome =
        validate_file(&numbered().map(|(key, n)| format!("limits.{key} = {n}\n")).collect::<String>());
    for (key, n) in numbered() {
        let unit = if key.ends_with("usd") { "$" } else { "" };
        outcome.shows(&[&format!("{key} {unit}{n}")]);
        assert!(EXAMPLE.contains(&format!("# {key} = ")), "{key}");
        assert!(include_str!("../../docs/configuration.md").contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn with_nothing_set_it_says_what_to_set() {
    let home = Home::new();
    for arguments in [&["validate"][..], &["run"], &[]] {
        home.run_in("", arguments, &[("TELEGRAM_BOT_TOKEN", " ")]).refuses(&[
            "Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or TELEGRAM_BOT_TOKEN, or DISCORD_BOT_TOKEN, in the \
             environment or in ~/.config/threadgate/.env",
            "Set one of ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY",
            "Pass --repo PATH",
        ]);
    }
}

#[test]
fn unknown_keys_are_named_with_their_line_and_the_nearest_valid_key() {
    let text = r#"statedir = "state"
[acess]
[telegram]
token = "42:s3cr3t"
[limits]
concurent_task = 2
timezone = "UTC"
[repos.shop]
path = "~/shop"
check = ["true"]
listen = "127.0.0.1:1"
"#;
    validate_file(text).refuses(&[
        "error: ~/.config/threadgate/threadgate.toml:1: statedir: unknown key. The nearest valid key is `state_dir`",
        ":2: acess: unknown key. The nearest valid key is `access`",
        "secrets go in the environment, or in a .env beside this file",
        ":6: limits.concurent_task: unknown key. The nearest valid key is `concurrent_tasks`",
        "`timezone` belongs above the first table",
        ":10: repos.shop.check: unknown key. The nearest valid key is `checks`",
        "`listen` belongs in [http]",
    ]);
}

#[test]
fn a_bad_value_is_named_with_its_line_and_what_was_expected() {
    let cases = [
        ("limits.queue = 0", "limits.queue: expected a whole number of 1 or more"),
        ("limits.queue = [1]", "limits.queue: expected one value, not a list"),
        ("limits.command_seconds = 9_000_000_000", "limits.command_seconds: 9000000000 is too large"),
        ("limits.task_usd = nan", "limits.task_usd: expected US dollars"),
        ("limits.task_usd = '1,50'", "limits.task_usd: expected US dollars"),
        ("limits.task_usd = 0", "limits.task_usd: a cap of nothing"),
        ("limits = { queue = 1, QUEUE = 2 }", "limits.QUEUE: already set as `queue`"),
        ("[[limits]]", "limits: expected a table, written [limits]"),
        ("timezone = 'Mars/Olympus'", "timezone: \"Mars/Olympus\" is not a known time zone"),
        ("state_dir = ''", "state_dir: this cannot be empty"),
        ("state_dir = 'threadgate.toml'", "state_dir: ~/.config/threadgate/threadgate.toml is a file"),
        ("http.listen = 7420", "http.listen: expected an IP address and a port"),
        ("slack.api_url = 'me:s3cr3t@proxy:80'", "slack.api_url: expected a URL that starts with https://"),
        ("access.admins = [4242]", "access.admins: \"4242\" is not an access entry"),
        ("access.admins = ['telegram:@ana']", "access.admins: \"telegram:@ana\" is not an access entry"),
        (
            "access.admins = ['telegram:ana']",
            "access.admins: \"telegram:ANA\" needs an id, as in telegram:4242",
        ),
        ("access.members = ['telegram:chat:100']", "access.members: \"telegram:chat:100\" needs an id"),
        ("access.members = ['slack:C0456']", "access.members: \"slack:C0456\" needs an id"),
        ("access.members = ['slack:role:1']", "access.members: \"slack:role:1\" is not a known kind"),
        ("access.members = ['matrix:1']", "access.members: \"matrix:1\" is not a known kind"),
        (
            "models.a = { provider = 'x', id = 'm' }",
            "models.a.provider: \"x\" is not one of anthropic, openai,",
        ),
        ("models.a.provider = 'ollama'", "models.a.id: this key is required"),
        (
            "models.a = { provider = 'openai-compatible', id = 'm' }",
            "models.a.base_url: this key is required",
        ),
        ("models.a.provider = 'gemini'", "models.a.provider: GEMINI_API_KEY is not set"),
        ("models.a = { provider = 'openai', api_key_env = 'KEY' }", "models.a.api_key_env: KEY is not set"),
        (
            "models.a = { provider = 'openai', api_key_env = 'sk-s3cr3t' }",
            "models.a.api_key_env: expected the name",
        ),
        (
            "models.a = { provider = 'openai', api_key_env = 'sk_s3cr3t' }",
            "models.a.api_key_env: expected the name",
        ),
        (
            "models.a = { provider = 'anthropic', price.input = 1 }",
            "models.a.price.output: this key is required",
        ),
        ("models.provider = 'anthropic'", "models.provider: put this in a table with a name"),
        ("transcription.model = 'whisper-1'", "transcription.url: this key is required"),
        ("repos.a.base = 'main'", "repos.a.path: this key is required"),
        ("repos.a.path = '~/gone'", "repos.a.path: cannot open ~/gone"),
        ("repos.a.path = '~'", "repos.a.path: ~ is not a Git repository"),
        (
            "repos.a.path = '~/shop/.git'",
            "repos.a.path: ~/shop/.git is only part of a Git repository. Name ~/shop",
        ),
        ("repos.a = { path = '~/shop', base = '--all' }", "repos.a.base: \"--all\" is not a branch name"),
        ("repos.a = { path = '~/shop', git_author = 'Bot' }", "repos.a.git_author: expected a name and an"),
        ("repos.a = { path = '~/shop', mounts = ['~/gone'] }", "repos.a.mounts: cannot open ~/gone"),
        ("repos.a = { path = '~/shop', hosts = '*.example.com' }", "repos.a.hosts: expected a host"),
        (
            "repos.a = { path = '~/shop', hosts = 'https://me:s3cr3t@example.com' }",
            "repos.a.hosts: expected a host",
        ),
        ("sandbox.backends = 'docker'", "sandbox.backends: \"docker\" is not one of bubblewrap, landlock,"),
        ("repos.a = { path = '~/shop', approvals = 0 }", "repos.a.approvals: expected a whole number"),
        (
            "repos.a = { path = '~/shop', env = ['ANTHROPIC_API_KEY'] }",
            "repos.a.env: ANTHROPIC_API_KEY holds one of",
        ),
        ("token = s3cr3t value", "not valid TOML"),
    ];
    for pasted in ["timezone = “UTC”", "timezone\u{a0}= 'UTC'", "timezone =\u{a0}'UTC'"] {
        validate_file(pasted).refuses(&["Retype the line's no-break spaces and curly quotes"]);
    }
    validate_file("```toml\ntimezone = 'UTC'\n```").refuses(&["Remove the ``` lines"]);
    let home = Home::new();
    for (line, message) in cases {
        let outcome = home.write(FILE, format!("# Ours.\n{line}\n")).validate(ENOUGH);
        outcome.refuses(&[&format!("threadgate.toml:2: {message}")]);
    }
    validate_file("[access]\nadmins = [\n  'telegram:1',\n  'telegram:-1',\n]")
        .refuses(&[":4: access.admins"]);
}

#[test]
fn what_this_version_lacks_is_a_warning_only_where_ignoring_it_is_harmless() {
    let harmless = r#"assistant = "builtin"
[repos.shop]
path = "~/shop"
on_accept = "commit"
modes = ["governed", "ask"]
hosts = ["packages.example.com"]
forge_url = "https://forge.example.com"
forge = "gitlab"
env = ["UNSET"]
[agents.claude]
acp = ["claude-agent-acp"]
members = ["telegram:4242"]
[mcp.tracker]
command = ["tracker-mcp"]
read_only = ["get_*"]
[limits]
person_day_usd = 25
day_usd = 200
"#;
    validate_file(harmless).shows(&[]).says(&[
        "warning: ~/.config/threadgate/threadgate.toml:7: repos.shop.forge_url: ignored",
        ":8: repos.shop.forge: ignored",
        ":9: repos.shop.env: UNSET is not set",
        ":10: agents: ignored",
        ":13: mcp: ignored",
        ":17: limits.person_day_usd: ignored",
        ":18: limits.day_usd: ignored",
    ]);

    let promising = r#"assistant = "claude"
[repos.shop]
url = "https://me:s3cr3t@forge.example.com/shop.git"
on_accept = "pr"
modes = ["auto", "governed"]
"#;
    validate_file(promising).refuses(&[
        ":1: assistant: only \"builtin\"",
        ":4: repos.shop.on_accept: \"pr\" needs a token",
        ":5: repos.shop.modes: \"auto\" needs working files",
    ]);
}

#[test]
fn a_url_is_shown_without_its_login_and_a_bad_one_is_not_repeated() {
    for login in ["me:s3cr3t", "s3cr3t"] {
        validate_file(&format!("repos.a.url = 'https://{login}@example.com/team/shop.git'"))
            .shows(&["repository a https://example.com/team/shop.git", "on_accept push"]);
    }
    for url in
        ["--upload-pack=s3cr3t", "ext::s3cr3t", "ssh://me:s3cr3t@example.com/a", "me:s3cr3t@example.com:a"]
    {
        validate_file(&format!("repos.a.url = '{url}'")).refuses(&["repos.a.url: expected an address"]);
    }
    validate_file("repos.a = { url = 'git@example.com:a/b', on_accept = 'edit' }")
        .refuses(&["\"edit\" needs working files"]);
}

#[test]
fn slack_needs_both_halves_of_a_pair() {
    let home = Home::new();
    let with = |slack: &[(&str, &str)]| home.validate(&[ENOUGH, slack].concat());
    with(&[SLACK_BOT]).refuses(&["SLACK_APP_TOKEN is not set"]);
    with(&[SLACK_APP]).refuses(&["SLACK_BOT_TOKEN is not set"]);
    with(&[SLACK_SIGNING]).refuses(&["SLACK_BOT_TOKEN is not set"]);
    with(&[(SLACK_BOT.0, SLACK_APP.1), (SLACK_APP.0, SLACK_BOT.1)]).refuses(&[
        "SLACK_BOT_TOKEN takes the token that starts with xoxb-",
        "SLACK_APP_TOKEN takes the token that starts with xapp-",
    ]);
    with(&[SLACK_BOT, SLACK_SIGNING]).shows(&["slack https://slack.com/api, webhook"]);
    with(&[SLACK_BOT, SLACK_SIGNING, SLACK_APP]).shows(&["slack https://slack.com/api, Socket Mode"]);
}

#[test]
fn a_telegram_webhook_needs_https_and_a_secret_that_telegram_takes() {
    let home = Home::new();
    let with_secret = |secret| home.validate(&[TELEGRAM, ANTHROPIC, ("TELEGRAM_WEBHOOK_SECRET", secret)]);
    home.write(FILE, "telegram.webhook_url = 'https://bot.example.com/in'");
    with_secret("").refuses(&[":1: telegram.webhook_url: TELEGRAM_WEBHOOK_SECRET is not set"]);
    with_secret("s3cr3t+/=").refuses(&["TELEGRAM_WEBHOOK_SECRET must be at most 256 letters"]);
    with_secret("s3cr3t").shows(&[
        "telegram https://api.telegram.org, webhook https://bot.example.com/in, 30 messages a second",
    ]);
    home.write(FILE, "telegram.webhook_url = 'http://bot.example.com/in'");
    with_secret("s3cr3t").refuses(&["Telegram calls only https://"]);
}

#[test]
fn the_model_comes_from_the_file_or_else_from_the_provider_key() {
    let home = Home::new();
    home.validate(&[TELEGRAM, OPENAI]).shows(&["model default gpt-6.2-sol from openai"]);
    home.validate(&[TELEGRAM, ("GEMINI_API_KEY", SECRET)])
        .shows(&["model default gemini-3.1-pro-preview from gemini"]);
    home.validate(&[TELEGRAM, OPENAI, ANTHROPIC]).shows(&["model default claude-sonnet-5-6 from anthropic"]);

    let table = |name| {
        format!(
            "[models.{name}]\nprovider = 'openai-compatible'\nid = 'm'\nbase_url = 'http://me:s3cr3t@localhost/v1'\n"
        )
    };
    let outcome =
        home.write(FILE, ["zeta", "alpha", "default"].map(table).concat()).validate(&[TELEGRAM, OPENAI]);
    outcome.shows(&["base_url http://localhost/v1", "key none"]);
    let names = outcome.summary.lines().filter_map(|row| row.strip_prefix("model ")?.split(' ').next());
    assert_eq!(names.collect::<Vec<_>>(), ["default", "zeta", "alpha"]);
}

#[test]
fn the_database_url_selects_postgresql_and_is_never_repeated() {
    let home = Home::new();
    let with = |url| home.validate(&[TELEGRAM, ANTHROPIC, ("THREADGATE_DATABASE_URL", url)]);
    with("postgres://me:s3cr3t@localhost/threadgate").shows(&["database PostgreSQL"]);
    with("mysql://me:s3cr3t@localhost/threadgate").refuses(&["THREADGATE_DATABASE_URL must look like"]);
}

#[test]
fn files_in_the_working_directory_are_never_read() {
    let home = Home::new();
    home.write("shop/threadgate.toml", "access.admins = ['telegram:666']");
    home.write("shop/.env", "DISCORD_BOT_TOKEN=s3cr3t").write(".env", "DISCORD_BOT_TOKEN=s3cr3t");
    home.validate(ENOUGH).shows(&["file none", "admins none", "discord off"]);
}

#[test]
fn a_named_file_must_exist_and_brings_its_own_env_file_and_folder() {
    let home = Home::new();
    home.write(ENV_FILE, "DISCORD_BOT_TOKEN=s3cr3t");
    home.write("etc/bot.toml", "state_dir = 'state'\nrepos.store.path = '../shop'");
    home.write("etc/.env", "TELEGRAM_BOT_TOKEN=42:s3cr3t\nOPENAI_API_KEY=s3cr3t");
    let by_option =
        home.run_in("", &["--config", "etc/bot.toml", "validate"], &[("THREADGATE_CONFIG", "other")]);
    by_option.shows(&["file ~/etc/bot.toml", "state ~/etc/state", "repository store ~/shop", "discord off"]);
    assert_eq!(home.run_in("", &["validate"], &[("THREADGATE_CONFIG", "etc/bot.toml")]), by_option);
    home.run_in("", &["validate", "--config", "gone.toml"], ENOUGH)
        .refuses(&["no configuration file at ~/gone.toml"]);
    home.run_in("", &["validate", "--config", "etc"], ENOUGH).refuses(&["cannot read ~/etc"]);
}

#[test]
fn the_environment_wins_over_the_env_file_whose_mistakes_are_named_by_line() {
    let home = Home::new();
    home.write(ENV_FILE, "TELEGRAM_BOT_TOKEN='42: s3cr3t'");
    home.validate(&[ANTHROPIC]).refuses(&["TELEGRAM_BOT_TOKEN holds a space"]);
    home.validate(ENOUGH).shows(&[]);
    for mistake in ["KEY: s3cr3t", "KEY=s3cr3t words", "KEY=\"s3cr3t"] {
        home.write(ENV_FILE, format!("# Ours.\nA=1\n{mistake}\nB=2\n"));
        home.validate(ENOUGH).refuses(&["~/.config/threadgate/.env:3: expected NAME=value"]);
    }
}

#[test]
fn the_repo_option_adds_a_repository_but_lifts_no_rule_of_the_file() {
    let home = Home::new();
    home.git_init(&["--bare", "blog.git"]);
    home.git_init(&["old/store"]);
    let with_repo = |path| home.run_in("", &["validate", "--repo", path], ENOUGH);
    with_repo("shop/").shows(&["repository shop ~/shop"]);
    with_repo("old").refuses(&["--repo: ~/old is not a Git repository"]);
    home.write("moved/.git", "gitdir: ../gone");
    with_repo("moved").refuses(&["~/moved"]);

    home.write(FILE, "[repos.store]\npath = '~/shop'\napprovals = 2");
    assert_eq!(with_repo("shop"), home.validate(ENOUGH));
    with_repo("blog.git").shows(&["repository blog ~/blog.git", "repository store ~/shop", "approvals 2"]);
    with_repo("old/store").refuses(&["--repo: [repos.store] is another repository"]);
}

#[test]
fn files_as_people_save_and_type_them_mean_the_same_as_clean_ones() {
    let clean = r#"timezone = "Europe/Berlin"
[access]
admins = ["slack:U0123"]
[models.default]
provider = "openai-compatible"
id = "m"
base_url = "http://127.0.0.1:8080/v1"
api_key_env = "MODEL_KEY"
[repos.shop]
path = "~/shop"
self_approval = false
[limits]
task_usd = 2.5
queue = 3
[http]
listen = "127.0.0.1:0"
"#;
    let loose = r#"TimeZone = "europe/berlin"
[Access]
Admins = " Slack:u0123 "
[MODELS.default]
provider = "OpenAI_Compatible"
ID = "m"
base-url = " HTTP://127.0.0.1:8080/v1/"
api_key_env = "$MODEL_KEY"
[repos.shop]
path = "~/shop/"
self-approval = "False"
[limits]
task_usd = "$2.50"
queue = "3"
[http]
listen = "localhost:0"
"#;
    let clean_env = "TELEGRAM_BOT_TOKEN=42:s3cr3t\nMODEL_KEY=s3cr3t\n";
    let loose_env =
        "export telegram_bot_token = \" 42:s3cr3t \" # Ours.\n\nMODEL_KEY=\nMODEL_KEY='Bearer s3cr3t' ";
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r").into(),
        |text| text.into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| [b"# Caf\xe9, in Latin-1.\n", text.as_bytes()].concat(),
    ];

    let home = Home::new();
    let expected = home.write(FILE, clean).write(ENV_FILE, clean_env).validate(&[]);
    expected.shows(&["admins slack:U0123", "self_approval false", "task_usd $2.50", "queue 3"]);
    for encode in encodings {
        for (file, env) in [(clean, clean_env), (loose, loose_env)] {
            assert_eq!(home.write(FILE, encode(file)).write(ENV_FILE, encode(env)).validate(&[]), expected);
        }
    }
    home.write(FILE, b"state_dir = 'caf\xe9'")
        .validate(ENOUGH)
        .refuses(&[":1: state_dir: this is not UTF-8"]);
}
