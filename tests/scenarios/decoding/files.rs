//! The smallest documents of each kind that a decoder accepts.

use std::io::{Cursor, Write};

use pdf_extract::{Dictionary, EncryptionVersion, Object, Permissions, Stream};
use zip::write::SimpleFileOptions;

pub fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn docx(body: &str) -> Vec<u8> {
    let notes =
        r#"<w:footnotes><w:footnote w:id="2"><w:p><w:t> Net of tax.</w:t></w:p></w:footnote></w:footnotes>"#;
    zip(&[("word/document.xml", &format!("<w:document>{body}</w:document>")), ("word/footnotes.xml", notes)])
}

pub fn xlsx(rows: &str) -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="a" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let formats = r#"<xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="46"/>"#;
    zip(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        (
            "xl/workbook.xml",
            r#"<workbook><sheets><sheet name="Q1" sheetId="1" r:id="a"/></sheets></workbook>"#,
        ),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/sharedStrings.xml", r#"<sst><si><t>Zoë, "Z"</t></si></sst>"#),
        ("xl/styles.xml", &format!("<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>")),
        ("xl/worksheets/sheet1.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ])
}

/// Each page is given as its drawing operators.
pub fn pdf(pages: &[&str], password: Option<&str>) -> Vec<u8> {
    let mut document = pdf_extract::Document::with_version("1.5");
    let font = [("Type", "Font"), ("Subtype", "Type1"), ("BaseFont", "Helvetica")];
    let font = Dictionary::from_iter(font.map(|(key, name)| (key, Object::from(name))));
    let holding = |key, value: Dictionary| Dictionary::from_iter([(key, Object::from(value))]);
    let tree = document.new_object_id();
    let kids: Vec<Object> = pages
        .iter()
        .map(|operators| {
            let contents = document.add_object(Stream::new(Dictionary::new(), operators.as_bytes().to_vec()));
            let page = Dictionary::from_iter([
                ("Type", "Page".into()),
                ("Parent", tree.into()),
                ("Contents", contents.into()),
                ("MediaBox", [0, 0, 595, 842].map(Object::from).to_vec().into()),
                ("Resources", holding("Font", holding("F", font.clone())).into()),
            ]);
            document.add_object(page).into()
        })
        .collect();
    let node = [("Type", "Pages".into()), ("Count", (kids.len() as i64).into()), ("Kids", kids.into())];
    document.set_object(tree, Dictionary::from_iter(node));
    let root =
        document.add_object(Dictionary::from_iter([("Type", "Catalog".into()), ("Pages", tree.into())]));
    document.trailer.set("Root", root);
    document.trailer.set("ID", vec![Object::string_literal("id"); 2]);
    if let Some(user_password) = password {
        let permissions = Permissions::all();
        let version = EncryptionVersion::V2 {
            document: &document,
            owner_password: "owner",
            user_password,
            key_length: 128,
            permissions,
        };
        let state = version.try_into().unwrap();
        document.encrypt(&state).unwrap();
    }
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

pub fn compound_file(stream: &str) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream(stream).unwrap().write_all(b"content").unwrap();
    file.into_inner().into_inner()
}
