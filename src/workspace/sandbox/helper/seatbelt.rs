//! Confinement on macOS, by `sandbox-exec`. Of two rules that match, the later one wins.

use std::path::Path;
use std::process::Command;

use super::{Cell, Route};

/// Metadata stays readable, since resolving a path reads that of every folder above it.
const BASICS: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.trustd.agent"))
(allow file-read* (literal "/") (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Apple") (subpath "/Library/Developer")
  (subpath "/Applications/Xcode.app") (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;
const WHOLE_NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

pub fn around(Cell { reach, scratch, route }: &Cell, shell: &Command) -> Command {
    let mut rules: Vec<(&str, &Path)> = Vec::new();
    rules.extend(reach.readable.iter().map(|mount| ("allow file-read*", &*mount.real)));
    let hidden = reach.hidden.iter().map(|path| ("deny file-read-data file-write*", path.as_path()));
    // A copy lies in the state folder, which is hidden, and a user's tree may hold that folder.
    let (in_tree, elsewhere): (Vec<_>, Vec<_>) = hidden.partition(|(_, path)| path.starts_with(&reach.tree));
    rules.extend(elsewhere);
    rules.push(("allow file-read* file-write*", &reach.tree));
    rules.extend(in_tree);
    rules.extend([&reach.home, scratch].map(|path| ("allow file-read* file-write*", path.as_path())));
    rules.extend(["allow file-read*", "deny file-write*"].map(|rule| (rule, reach.git.as_path())));

    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = BASICS.to_owned();
    // Paths go as parameters, so that no name can be read as a rule.
    for (number, (rule, path)) in rules.into_iter().enumerate() {
        profile += &format!("({rule} (subpath (param \"PATH{number}\")))\n");
        command.arg(format!("-DPATH{number}={}", path.display()));
    }
    match route {
        Route::Closed => {}
        Route::Proxy(port) => {
            profile += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n")
        }
        Route::Open => profile += WHOLE_NETWORK,
    }
    command.args(["-p", &profile, "--"]).arg(shell.get_program()).args(shell.get_args());
    command
}
