//! Runs the binary as a user with a home folder of their own, and reads what it prints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Every secret in these tests holds this, and no output may.
pub const SECRET: &str = "s3cr3t";

/// A user's home folder, holding the repository `shop`, which is the working directory.
pub struct Home {
    _folder: TempDir,
    pub path: PathBuf,
}

/// What was printed, with `~` for the home folder and single spaces between columns.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    valid: bool,
    pub summary: String,
    findings: String,
}

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = Self { path: folder.path().canonicalize().unwrap(), _folder: folder };
        home.git_init(&["shop"]);
        home
    }

    pub fn git_init(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args(["init", "--quiet"]).args(arguments).current_dir(&self.path).env_remove("GIT_DIR");
        assert!(git.status().unwrap().success());
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn validate(&self, variables: &[(&str, &str)]) -> Outcome {
        self.run_in("shop", &["validate"], variables)
    }

    pub fn run_in(
        &self,
        folder: impl AsRef<Path>,
        arguments: &[&str],
        variables: &[(&str, &str)],
    ) -> Outcome {
        let output = Command::new(env!("CARGO_BIN_EXE_threadgate"))
            .args(arguments)
            .current_dir(self.path.join(folder))
            .env_clear()
            .env("HOME", &self.path)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let tidy = |bytes: Vec<u8>| -> String {
            let text = String::from_utf8(bytes).unwrap().replace(self.path.to_str().unwrap(), "~");
            assert!(!text.contains(SECRET), "a secret was printed:\n{text}");
            text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
        };
        Outcome {
            valid: output.status.success(),
            summary: tidy(output.stdout),
            findings: tidy(output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn shows(&self, rows: &[&str]) -> &Self {
        assert!(self.valid, "{}", self.findings);
        for row in rows {
            assert!(self.summary.lines().any(|line| line == *row), "no \"{row}\" in:\n{}", self.summary);
        }
        self
    }

    /// There is one line for each of these, in this order, and no other.
    #[track_caller]
    pub fn says(&self, fragments: &[&str]) {
        assert_eq!(self.findings.lines().count(), fragments.len(), "{}", self.findings);
        for (line, fragment) in self.findings.lines().zip(fragments) {
            assert!(line.contains(fragment), "no \"{fragment}\" in:\n{line}");
        }
    }

    #[track_caller]
    pub fn refuses(&self, fragments: &[&str]) {
        assert!(!self.valid && self.summary.is_empty(), "{}", self.summary);
        self.says(fragments);
    }
}
