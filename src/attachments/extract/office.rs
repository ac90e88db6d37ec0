//! Looks inside an Office container, and hands it to the decoder for its kind.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

use calamine::{Xlsx, XlsxError};
use zip::ZipArchive;

use super::{MOST_UNPACKED, Unreadable, Verdict, damaged, docx, xlsx};
use crate::attachments::format::COMPOUND_FILE;

pub type Archive = ZipArchive<BufReader<File>>;

pub fn write_text(path: &Path, out: &mut impl Write) -> Verdict {
    let mut file = BufReader::new(File::open(path)?);
    if std::io::BufRead::fill_buf(&mut file)?.starts_with(COMPOUND_FILE) {
        // Word and Excel wrap an encrypted file in the same way, so this one check serves both.
        return Err(match calamine::open_workbook::<Xlsx<_>, _>(path) {
            Err(XlsxError::Password) => Unreadable::Encrypted,
            _ => Unreadable::Unsupported("the old Office format (DOC, XLS, PPT)".to_owned()),
        });
    }
    let mut archive = ZipArchive::new(file).map_err(damaged)?;
    let mut names = Vec::new();
    let mut unpacked = 0u64;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        if entry.encrypted() {
            return Err(Unreadable::Encrypted);
        }
        unpacked = unpacked.saturating_add(entry.size());
        names.push(String::from_utf8_lossy(entry.name_raw()).into_owned());
    }
    let has = |start: &str| names.iter().any(|name| name.starts_with(start));
    match (has(docx::BODY), has("xl/workbook.xml")) {
        (false, false) if has("ppt/") => Err(Unreadable::Unsupported("a PowerPoint file".to_owned())),
        (false, false) if has("content.xml") => Err(Unreadable::Unsupported("OpenDocument".to_owned())),
        (false, false) => Err(Unreadable::Unsupported("a ZIP archive".to_owned())),
        _ if unpacked > MOST_UNPACKED => Err(Unreadable::TooLargeUnpacked),
        (true, _) => docx::write_text(&mut archive, &names, out),
        (false, true) => xlsx::write_text(path, out),
    }
}
