//! What the agent can read of the files that people send, and what they are told when it cannot.

pub mod files;

use std::assert_matches;
use std::path::PathBuf;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use threadgate::attachments::{self, Decoder, Image, Kind, Rest, SearchError, Transcriber, Unreadable};
use threadgate_fakes::Server;

use self::files::{compound_file, docx, pdf, xlsx, zip};

pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
pub const OGG: &[u8] = b"OggS\0\x02\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\x13OpusHead\x01\x01";
const MP4: &[u8] = b"\0\0\0\x18ftypisom\0\0\0\0isommp42";

/// A file in a conversation's folder. Its name says nothing of its kind.
struct Sent {
    path: PathBuf,
    _folder: TempDir,
}

impl Sent {
    fn new(bytes: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("--a file");
        std::fs::write(&path, bytes).unwrap();
        Self { path, _folder: folder }
    }

    async fn prepare(&self) -> Result<Kind, Unreadable> {
        decoder(None).prepare(&self.path, None).await
    }

    /// Its first page, without the line numbers.
    async fn text(&self) -> String {
        assert_eq!(self.prepare().await, Ok(Kind::Text));
        unnumbered(&self.page(1, 64 << 10).await.lines).collect::<Vec<_>>().join("\n")
    }

    async fn page(&self, first_line: u64, most_bytes: usize) -> attachments::Page {
        attachments::read_lines(&self.path, first_line, most_bytes).await.unwrap()
    }

    async fn search(&self, pattern: &str) -> String {
        attachments::search(&self.path, pattern, 2000).await.unwrap()
    }
}

fn decoder(transcriber: Option<Transcriber>) -> Decoder {
    Decoder { program: env!("CARGO_BIN_EXE_threadgate").into(), transcriber }
}

fn unnumbered(lines: &str) -> impl Iterator<Item = &str> {
    lines.lines().map(|line| line.split_once('\t').unwrap().1)
}

fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [text.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

#[tokio::test]
async fn text_reads_the_same_however_it_was_saved() {
    for line_end in ["\n", "\r\n", "\r"] {
        for bytes in encodings(&"BMI,name\n\n22,Zoë 漢 😀\n".replace('\n', line_end)) {
            let file = Sent::new(bytes);
            assert_eq!(file.prepare().await, Ok(Kind::Text));
            let page = file.page(1, 1000).await.to_string();
            assert_eq!(page, "1\tBMI,name\n2\t\n3\t22,Zoë 漢 😀\n[The file ends at line 3.]");
            assert_eq!(file.search("^BMI|😀$").await, "1\tBMI,name\n3\t22,Zoë 漢 😀\n");
        }
    }
}

#[tokio::test]
async fn flawed_text_is_still_read() {
    let crashed = "the first start\n\0\0\0\0the second start";
    assert_eq!(Sent::new(crashed).text().await, crashed);
    assert_eq!(Sent::new("").page(1, 1000).await.to_string(), "[The file is empty.]");
    let legacy = Sent::new(b"caf\xe9 au lait").page(1, 1000).await.to_string();
    assert!(
        legacy.starts_with("1\tcaf\u{fffd} au lait\n[\u{fffd} stands for bytes that are not UTF-8."),
        "{legacy}"
    );
}

#[tokio::test]
async fn pages_and_searches_say_how_to_go_on() {
    let file = Sent::new("a line of the log\n".repeat(500));
    assert_eq!(
        file.page(7, 230).await.to_string(),
        "7\ta line of the log\n[There is more. Read on from line 8.]"
    );
    assert_eq!(file.page(501, 230).await.to_string(), "[The file ends at line 500.]");
    assert!(
        file.search("(?i)LOG").await.ends_with("[More matches follow, from line 87. Narrow the pattern.]")
    );
    assert_eq!(file.search("error").await, "[No match in 500 lines.]");
    assert_matches!(attachments::search(&file.path, "(", 1000).await, Err(SearchError::Pattern(_)));
}

#[tokio::test]
async fn a_search_sees_a_long_line_as_one() {
    for before in (4085..4100).chain([8190, 20_000]) {
        let file = Sent::new(format!("<{}needle{}>\nlast", "x".repeat(before), "é".repeat(9000)));
        let found = file.search("needle").await;
        assert!(found.lines().count() == 1 && found.contains("needleé"), "{before}: {found}");
        assert!(file.search("^[xé]|[xé]$").await.starts_with("[No match"));
        assert!(file.search("last").await.ends_with(" (line 2)\tlast\n"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn pages_fit_and_together_hold_every_line(
        lines in vec((select(&["a", "é", "漢", "😀b"][..]), prop_oneof![0..9usize, 4094..4099usize, 0..9000usize]), 1..8),
        encoding in 0..4usize,
        most_bytes in 4400..20_000usize,
    ) {
        let lines: Vec<_> = lines.into_iter().map(|(unit, times)| unit.repeat(times)).collect();
        let file = Sent::new(&encodings(&(lines.join("\r\n") + "\r\n"))[encoding]);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let mut read = vec![String::new(); lines.len()];
        let mut rest = Rest::From(1);
        while let Rest::From(first) = rest {
            let page = runtime.block_on(file.page(first, most_bytes));
            prop_assert!(page.to_string().len() <= most_bytes);
            for (label, text) in page.lines.lines().map(|row| row.split_once('\t').unwrap()) {
                let line: usize = label.trim_end_matches(')').rsplit(' ').next().unwrap().parse().unwrap();
                read[line - 1].push_str(text);
            }
            rest = page.rest;
        }
        prop_assert_eq!(read, lines);
    }
}

pub const TOTAL: &str = "BT /F 12 Tf 72 700 Td (Total 42) Tj ET";

#[tokio::test]
async fn a_pdf_is_read_by_page_and_a_bad_page_costs_only_itself() {
    // An empty password is how a PDF forbids editing and still opens.
    for password in [None, Some("")] {
        let file = Sent::new(pdf(&["", "BT /Missing 12 Tf (x) Tj ET", TOTAL], password));
        assert_eq!(
            file.text().await,
            "[Page 1 of 3]\n[This page has no text. It may be a scan or a picture.]\n\
             [Page 2 of 3]\n[This page could not be decoded.]\n[Page 3 of 3]\nTotal 42"
        );
        assert_eq!(file.search(r"Total \d+").await, "6\tTotal 42\n");
    }
}

#[tokio::test]
async fn a_word_document_reads_as_it_looks() {
    let file = Sent::new(docx(
        r#"<w:p><w:pPr><w:pStyle w:val="Heading2"/><w:tabs><w:tab/></w:tabs></w:pPr><w:t>R&amp;D &#233;</w:t></w:p>
        <w:p><w:t>Pay </w:t><w:del><w:delText>5</w:delText></w:del><w:moveFrom><w:t>later</w:t></w:moveFrom>
            <w:ins><w:t>7</w:t></w:ins><w:footnoteReference w:id="2"/><w:br/><w:t>a</w:t><w:tab/><w:t>b</w:t></w:p>
        <w:p><w:pPr><w:numPr><w:ilvl w:val="1"/></w:numPr></w:pPr><w:t>item</w:t></w:p>
        <w:tbl><w:tr><w:tc><w:gridSpan w:val="2"/><w:p><w:t>a|b</w:t></w:p></w:tc>
            <w:tc><w:p><w:t>c</w:t></w:p><w:p><w:t>d</w:t></w:p></w:tc></w:tr></w:tbl>"#,
    ));
    assert_eq!(
        file.text().await,
        "## R&D é\nPay 7[^2]\na\tb\n  - item\n| a\\|b | | c d |\n[Footnotes]\n[^2]: Net of tax."
    );
}

#[tokio::test]
async fn a_workbook_keeps_its_dates_and_the_places_of_its_cells() {
    let file = Sent::new(xlsx(
        r#"<row r="1"><c r="A1" t="s"><v>0</v></c><c r="C1"><v>0.30000000000000004</v></c></row>
        <row r="3"><c r="A3" s="1"><v>45351</v></c><c r="B3" s="1"><v>45351.5</v></c><c r="C3" s="2"><v>1.25</v></c></row>
        <row r="1048576"><c r="B1048576"><f>C1*2</f></c><c r="C1048576"><f>1+1</f><v>2</v></c></row>"#,
    ));
    assert_eq!(
        file.text().await,
        "[Sheet Q1]\nrow 1: \"Zoë, \"\"Z\"\"\",,0.3\nrow 3: 2024-02-29,2024-02-29 12:00:00,30:00:00\nrow 1048576: ,=C1*2,2"
    );
}

#[tokio::test]
async fn an_unreadable_file_names_its_cause_and_leaves_no_text() {
    let half = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let mut swollen = docx("");
    let directory = swollen.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    swollen[directory + 24..][..4].copy_from_slice(&(3u32 << 30).to_le_bytes());

    for (bytes, cause) in [
        (pdf(&[TOTAL], Some("secret")), "it is encrypted"),
        (compound_file("EncryptedPackage"), "it is encrypted"),
        (half(pdf(&[TOTAL], None)), "it is damaged"),
        (half(xlsx("")), "it is damaged"),
        (docx("<w:p><w:t>open"), "it is damaged"),
        (pdf(&["", ""], None), "the PDF has no text"),
        (xlsx(""), "the document has no text"),
        (swollen, "it is larger than 1024 MiB when unpacked"),
        (compound_file("WordDocument"), "the old Office format"),
        (zip(&[("notes.txt", "words")]), "a ZIP archive is not a supported kind"),
        (MP4.to_vec(), "MP4 (video/mp4) is not a supported kind"),
        (b"n\0o\0 \0m\0a\0r\0k\0".to_vec(), "binary data (or UTF-16 without a byte order mark)"),
        (OGG.to_vec(), "it is a recording, and no transcription endpoint is configured"),
        ([PNG, &vec![0; 4 << 20]].concat(), "the image is larger than 3.75 MiB"),
    ] {
        let file = Sent::new(bytes);
        let refusal = file.prepare().await.expect_err(cause).to_string();
        assert!(refusal.starts_with(cause), "{cause}: {refusal}");
        assert!(attachments::read_lines(&file.path, 1, 1000).await.is_err(), "{cause}");
    }
}

#[tokio::test]
async fn a_decoder_that_dies_costs_only_its_file() {
    let file = Sent::new(pdf(&[TOTAL], None));
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios/decoding/abort").into();
    let dying = Decoder { program, transcriber: None };
    assert_eq!(dying.prepare(&file.path, None).await, Err(Unreadable::TooMuchMemory));
    assert_eq!(file.text().await, "[Page 1 of 1]\nTotal 42");
}

#[tokio::test]
async fn an_image_is_known_by_its_content() {
    let file = Sent::new(PNG);
    assert_eq!(decoder(None).prepare(&file.path, Some("image/jpeg")).await, Ok(Kind::Image));
    assert_eq!(
        attachments::image(&file.path).await,
        Ok(Image { media_type: "image/png", bytes: PNG.to_vec() })
    );
    assert_eq!(attachments::read_lines(&file.path, 1, 1000).await, Err(Unreadable::NotText));
    assert_eq!(attachments::image(&Sent::new("words").path).await, Err(Unreadable::NotImage));
}

#[tokio::test]
async fn a_recording_is_transcribed_and_a_refusal_hides_the_key() {
    async fn transcribe(headers: HeaderMap, form: Bytes) -> (StatusCode, String) {
        let holds = |bytes: &[u8]| form.windows(bytes.len()).any(|found| found == bytes);
        if headers["authorization"] != "Bearer right" {
            return (StatusCode::UNAUTHORIZED, format!("bad key {:?}", headers["authorization"]));
        }
        assert!(holds(b"name=\"model\"\r\n\r\nwhisper"));
        assert!(holds(OGG) && holds(b"recording.ogg") || holds(MP4) && holds(b"recording.mp4"));
        (StatusCode::OK, r#"{"text": " Ship it. "}"#.to_owned())
    }
    let server = Server::start(|_| Router::new().route("/v1/audio/transcriptions", post(transcribe))).await;
    let hear = async |file: &Sent, path: &str, key: &str| {
        let url = format!("{}{path}", server.url).parse().unwrap();
        let transcriber = Transcriber::new(url, "whisper".into(), Some(key.into()));
        decoder(Some(transcriber)).prepare(&file.path, Some("audio/mp4")).await
    };

    for (bytes, path) in [(OGG, "/v1/"), (MP4, "/v1/audio/transcriptions")] {
        let file = Sent::new(bytes);
        let refusal = hear(&file, path, "wrong").await.unwrap_err().to_string();
        assert_eq!(refusal, "the transcription endpoint refused the configured API key");
        assert_eq!(hear(&file, path, "right").await, Ok(Kind::Speech("Ship it.".into())));
        assert_eq!(file.page(1, 1000).await.lines, "1\tShip it.\n");
    }
}
