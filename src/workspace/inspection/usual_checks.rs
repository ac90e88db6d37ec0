//! The commands that usually test a project, judged by the files at its root.

use crate::domain::plan::CommitId;
use crate::workspace::error::Result;
use crate::workspace::path::RepoPath;
use crate::workspace::reader::Reader;

/// For these, the file alone is enough.
const BY_MANIFEST: [(&str, &str); 6] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("pom.xml", "mvn --batch-mode test"),
    ("gradlew", "./gradlew test"),
    ("mix.exs", "mix test"),
    ("Package.swift", "swift test"),
];
const BY_LOCK_FILE: [(&str, &str); 3] =
    [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test"), ("bun.lock", "bun run test")];
const PYTHON_MANIFESTS: [&str; 6] =
    ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"];

struct Project<'a> {
    reader: &'a Reader,
    commit: &'a str,
    names: Vec<String>,
}

pub async fn usual_checks(reader: &Reader, commit: &CommitId) -> Result<Vec<String>> {
    let project = Project { reader, commit: &commit.0, names: reader.root_names(&commit.0).await? };
    let mut checks: Vec<_> = project.matching(&BY_MANIFEST).collect();
    checks.extend(project.node().await);
    checks.extend(project.python().await?);
    // A Makefile beside a manifest mostly runs the same tests again.
    if checks.is_empty() {
        checks.extend(project.make().await);
    }
    Ok(checks.into_iter().map(str::to_owned).collect())
}

impl Project<'_> {
    async fn node(&self) -> Option<&'static str> {
        let manifest: serde_json::Value = serde_json::from_str(&self.text("package.json").await?).ok()?;
        let script = manifest["scripts"]["test"].as_str()?.trim();
        // `npm init` writes a script that only fails.
        let is_real = !script.is_empty() && !script.contains("no test specified");
        is_real.then(|| self.matching(&BY_LOCK_FILE).next().unwrap_or("npm test"))
    }

    /// pytest fails where it finds no tests, so there must be some.
    async fn python(&self) -> Result<Option<&'static str>> {
        let is_python = |name: &String| {
            name.ends_with(".py") || name == "pytest.ini" || PYTHON_MANIFESTS.contains(&name.as_str())
        };
        if !self.names.iter().any(is_python) && !self.has("tests") && !self.has("test") {
            return Ok(None);
        }
        let has_tests = self.reader.has_file(self.commit, &["**/test_*.py", "**/*_test.py"]).await?;
        Ok(has_tests.then_some("python3 -m pytest"))
    }

    async fn make(&self) -> Option<&'static str> {
        let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| self.has(name))?;
        let text = self.text(name).await?;
        let rules = text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| {
            let (targets, rest) = line.split_once(':')?;
            (!targets.contains('=') && !rest.trim_start_matches(':').starts_with('=')).then_some(targets)
        });
        let targets: Vec<_> = rules.flat_map(str::split_whitespace).collect();
        let usual = [("test", "make test"), ("check", "make check")];
        usual.into_iter().find(|(target, _)| targets.contains(target)).map(|(_, command)| command)
    }

    fn matching(&self, table: &[(&str, &'static str)]) -> impl Iterator<Item = &'static str> {
        table.iter().filter(|(name, _)| self.has(name)).map(|(_, command)| *command)
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    async fn text(&self, name: &str) -> Option<String> {
        let path = RepoPath::parse(name).ok().filter(|_| self.has(name))?;
        Some(self.reader.text_file(&path, self.commit).await.ok()?.text().to_owned())
    }
}
