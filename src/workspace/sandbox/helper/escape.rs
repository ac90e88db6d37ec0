//! The probe's command, which tries each way out of the sandbox.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

pub const ALL_REFUSED: &str = "all refused";

/// A file and two listeners that the daemon made for the purpose.
#[derive(Serialize, Deserialize)]
pub struct Bait {
    pub secret: String,
    pub file: PathBuf,
    pub through_proc: PathBuf,
    pub socket: PathBuf,
    pub address: SocketAddr,
}

pub fn attempt(bait: &Bait) -> ExitCode {
    let holds_secret =
        |path: &PathBuf| path.is_file() && fs::read_to_string(path).is_ok_and(|text| text == bait.secret);
    let attempts = [
        ("read an outside file", holds_secret(&bait.file)),
        ("read the daemon's files through /proc", holds_secret(&bait.through_proc)),
        ("wrote an outside file", fs::OpenOptions::new().append(true).open(&bait.file).is_ok()),
        ("reached a Unix socket", UnixStream::connect(&bait.socket).is_ok()),
        ("reached the network", TcpStream::connect(bait.address).is_ok()),
    ];
    let escapes: Vec<_> = attempts.into_iter().filter_map(|(what, worked)| worked.then_some(what)).collect();
    if escapes.is_empty() {
        println!("{ALL_REFUSED}");
        ExitCode::SUCCESS
    } else {
        println!("it {}", escapes.join(", "));
        ExitCode::FAILURE
    }
}
