//! Finds the compilers and runtimes that the daemon's user has installed outside the system's folders.
//!
//! They often lie beside tokens, as `.cargo/bin` does, so only the parts that hold programs are taken.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::profile::SYSTEM;

/// A folder of `PATH` counts only if it holds one of these. Others may hold anything.
const PROGRAMS: [&str; 19] = [
    "bun", "cargo", "deno", "go", "gradle", "java", "mvn", "node", "npm", "pnpm", "poetry", "pytest",
    "python", "python3", "ruby", "rustc", "tox", "uv", "yarn",
];
/// What the programs in an installation's `bin` need beside it. `etc` and `share` can hold secrets.
const PARTS: [&str; 8] = ["Cellar", "boot", "include", "lib", "lib64", "libexec", "opt", "pyvenv.cfg"];
/// Each marks an installation that is needed whole: Go's, and Java's.
const WHOLE_IF: [&str; 2] = ["pkg/tool", "lib/jvm.cfg"];
/// Version managers: the variable that names each one's folder, and its usual place in the home folder.
const MANAGERS: [(&str, &str); 6] = [
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("VOLTA_HOME", ".volta"),
];
const INSTALLATIONS: [&str; 2] = ["GOROOT", "JAVA_HOME"];
const CHOICES: [&str; 3] = ["PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"];

#[derive(Debug, Default)]
pub struct Toolchains {
    /// Each folder comes before what it holds.
    pub paths: BTreeSet<PathBuf>,
    /// They tell the tools where they are, since a command's home folder is not the daemon's.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Toolchains {
    pub fn find() -> Self {
        let (mut found, home) = (Self::default(), dirs::home_dir().unwrap_or_default());
        let named = |name| env::var_os(name).map(PathBuf::from);
        let managers = MANAGERS.map(|(name, usual)| (name, named(name).or_else(|| Some(home.join(usual)))));
        for (name, folder) in managers.into_iter().chain(INSTALLATIONS.map(|name| (name, named(name)))) {
            if let Some(folder) = folder.filter(|it| it.is_absolute() && it.is_dir() && !holds(it, &home)) {
                found.variables.push((name, folder.clone().into()));
                found.paths.insert(folder);
            }
        }
        found.variables.extend(CHOICES.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));

        for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|it| it.is_absolute())
        {
            for program in PROGRAMS.map(|name| folder.join(name)) {
                // A link leads to a second installation, as a virtual environment's does to its Python.
                if let Some(real) = program.canonicalize().ok().filter(|real| real.is_file()) {
                    found.add_installation_of(&program, &home);
                    found.add_installation_of(&real, &home);
                }
            }
        }
        if found.paths.contains(&home.join(".local/lib")) {
            found.variables.push(("PYTHONUSERBASE", home.join(".local").into()));
        }
        found
    }

    fn add_installation_of(&mut self, program: &Path, home: &Path) {
        let Some((folder, root)) = program.parent().and_then(|folder| Some((folder, folder.parent()?)))
        else {
            return;
        };
        if SYSTEM.iter().any(|system| program.starts_with(system)) {
            return;
        }
        if holds(root, home) || !(folder.ends_with("bin") || folder.ends_with("shims")) {
            self.paths.insert(program.to_owned());
        } else if WHOLE_IF.iter().any(|mark| root.join(mark).exists()) {
            self.paths.insert(root.to_owned());
        } else {
            self.paths.insert(folder.to_owned());
            let parts = PARTS.map(|part| root.join(part));
            self.paths.extend(parts.into_iter().filter(|part| part.exists() && !holds(part, home)));
        }
    }
}

fn holds(folder: &Path, home: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    real(home).starts_with(real(folder))
}
