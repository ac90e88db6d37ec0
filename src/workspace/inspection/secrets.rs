//! Looks for credentials in the lines that a change adds. A finding says where and what kind, and never
//! quotes the line.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};

use super::secret_formats::Recogniser;
use crate::domain::outcome::{Finding, Scrutiny};
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, failed_to};
use crate::workspace::repository::Repository;

const MOST_FINDINGS: usize = 20;
/// A longer line is read in pieces, which overlap by more than any credential's length.
const PIECE_BYTES: u64 = 256 << 10;
const OVERLAP_BYTES: usize = 8 << 10;
/// A shorter password of ours, such as `postgres`, is also an ordinary word.
const SHORTEST_OWN_SECRET: usize = 10;

pub async fn scan_secrets(repo: &Repository, objects: PathBuf, commit: &CommitId) -> Result<Vec<Finding>> {
    let spool = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
    let (writing, mut reading) = spool.map_err(failed_to("make room for the diff"))?;
    let diff = super::changes_in(repo, objects, commit).args(["--unified=0", "--text", "--find-renames"]);
    diff.arg("--patch").output_to(writing).run().await?;
    let own = repo.secrets.clone();
    let scanning = tokio::task::spawn_blocking(move || {
        reading.rewind()?;
        scan(BufReader::new(reading), &own)
    });
    scanning.await.map_err(io::Error::other).flatten().map_err(failed_to("scan the diff"))
}

fn scan(mut patch: impl BufRead, own: &[SecretString]) -> io::Result<Vec<Finding>> {
    let own: Vec<_> =
        own.iter().map(ExposeSecret::expose_secret).filter(|own| own.len() >= SHORTEST_OWN_SECRET).collect();
    let (mut findings, mut piece) = (Vec::new(), Vec::new());
    let (mut file, mut recogniser) = (String::new(), Recogniser::default());
    // `None` between a file's first header and its first hunk.
    let mut next_line = None;
    while findings.len() < MOST_FINDINGS && read_piece(&mut patch, &mut piece)? {
        let mut added = None;
        match (&piece[..], &mut next_line) {
            ([b'd', ..], _) => (next_line, recogniser) = (None, Recogniser::default()),
            ([b'@', ..], _) => next_line = first_line_of_hunk(&piece),
            ([b'+', ..], None) => file = file_name(&piece),
            ([b'+', ..], Some(next)) => added = Some(std::mem::replace(next, *next + 1)),
            _ => {}
        }
        loop {
            if let Some(number) = added {
                // Without its zero bytes, UTF-16 reads as ASCII.
                piece.retain(|&byte| byte != 0);
                let mut kinds = recogniser.kinds_in(number, &piece);
                let text = String::from_utf8_lossy(&piece);
                if own.iter().any(|own| text.contains(own)) {
                    kinds = vec!["one of threadgate's own secrets"];
                }
                for finding in kinds.into_iter().map(|kind| finding(&file, number, kind)) {
                    if findings.len() < MOST_FINDINGS && !findings.contains(&finding) {
                        findings.push(finding);
                    }
                }
            }
            let is_whole = piece.ends_with(b"\n");
            piece.drain(..piece.len().saturating_sub(if is_whole { 0 } else { OVERLAP_BYTES }));
            if is_whole || !read_piece(&mut patch, &mut piece)? {
                break;
            }
        }
    }
    Ok(findings)
}

fn read_piece(patch: &mut impl BufRead, piece: &mut Vec<u8>) -> io::Result<bool> {
    Ok(patch.take(PIECE_BYTES).read_until(b'\n', piece)? > 0)
}

/// From `@@ -3,0 +4,2 @@`.
fn first_line_of_hunk(header: &[u8]) -> Option<u64> {
    String::from_utf8_lossy(header).split_once('+')?.1.split([',', ' ']).next()?.parse().ok()
}

/// From `+++ b/name`. An odd name keeps Git's escapes.
fn file_name(header: &[u8]) -> String {
    let header = String::from_utf8_lossy(header);
    let name = header.split_once("b/").unwrap_or_default().1.trim_end_matches(['\n', '\t']);
    name.strip_suffix('"').unwrap_or(name).to_owned()
}

fn finding(file: &str, line: u64, kind: &str) -> Finding {
    Finding { source: Scrutiny::Secrets, text: format!("{file}:{line} adds {kind}"), blocking: true }
}
