use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::text;

const PLANS: &str =
    "| Plan | Seats | Price |\n| --- | --- | --- |\n| Free |  | 0 |\n| Team | 5 | 9.5 |\n";
const REPORT: &str = "\
[Pages with no text: 2 of 3.]

## Page 1

The heron budget is 42 € a café.
\\# Not a heading

Plan\tPrice
Team\t9

## Page 2

[No text: this page is a scan or a picture, and needs OCR.]

## Page 3

季度报告
こんにちは世界
안녕하세요
";

/// A file that `samples/make.py` wrote.
fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn ole(stream: &str) -> Vec<u8> {
    let mut container = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    container.create_stream(stream).unwrap().write_all(b"content").unwrap();
    container.into_inner().into_inner()
}

fn relationship(kind: &str, target: &str) -> String {
    format!(r#"<all><Relationship Id="1" Type="types/{kind}" Target="{target}"/></all>"#)
}

fn docx(body: &str, numbering: &str) -> Vec<u8> {
    zip(&[
        ("_rels/.rels", &relationship("officeDocument", "/word/document2.xml")),
        ("word/document2.xml", &format!("\u{feff}<document><body>{body}</body></document>")),
        ("word/_rels/document2.xml.rels", &relationship("numbering", "numbering.xml")),
        ("word/numbering.xml", &format!("<numbering>{numbering}</numbering>")),
    ])
}

/// The text of a page that `content` draws. `F` is Helvetica, and `S` a font that is not embedded,
/// whose letters from `a` to `z` are all 0.6 em wide.
fn page(content: &str) -> String {
    let (length, widths) = (content.len(), "600 ".repeat(26));
    let pdf = format!(
        "%PDF-1.4
        1 0 obj <</Type/Catalog /Pages 2 0 R>> endobj
        2 0 obj <</Type/Pages /Count 1 /Kids[3 0 R]>> endobj
        3 0 obj <</Type/Page /Parent 2 0 R /MediaBox[0 0 600 800] /Contents 4 0 R /Resources <</Font
            <</F <</Type/Font /Subtype/Type1 /BaseFont/Helvetica>>
              /S <</Type/Font /Subtype/TrueType /BaseFont/Unheard /Encoding/WinAnsiEncoding
                   /FirstChar 97 /LastChar 122 /Widths[{widths}]>> >> >> >> endobj
        4 0 obj <</Length {length}>> stream\n{content}\nendstream endobj
        trailer <</Root 1 0 R>>\n%%EOF"
    );
    text(pdf.into_bytes()).unwrap().replace("## Page 1", "").trim().to_owned()
}

#[test]
fn a_pdf_has_page_markers_and_names_the_pages_that_have_no_text() {
    assert_eq!(text(sample("report.pdf")).unwrap(), REPORT);
}

#[test]
fn a_pdf_with_only_an_owner_password_opens() {
    assert_eq!(text(sample("restricted.pdf")).unwrap(), REPORT);
}

#[test]
fn ligatures_other_scripts_and_columns_read_in_order() {
    let lines =
        "An office file\n\nПривет, мир\n\nשלום עולם 2024\n\nالسلام عليكم\n\none\ntwo\nthree\nfour";
    assert_eq!(text(sample("printed.pdf")).unwrap(), format!("## Page 1\n\n{lines}\n"));
}

#[test]
fn the_values_of_a_form_follow_their_labels() {
    let lines = "Name:\tAda\n\nCity, below:\nOslo\n\nThank you.";
    assert_eq!(text(sample("form.pdf")).unwrap(), format!("## Page 1\n\n{lines}\n"));
}

#[test]
fn words_are_told_apart_by_where_their_glyphs_are() {
    for (content, expected) in [
        ("BT /F 10 Tf 50 700 Td [(ker) -40 (ned) -280 (words)] TJ ET", "kerned words"),
        ("BT /F 10 Tf 50 700 Td (bold) Tj 0.3 0 Td (bold) Tj ET", "bold"),
        ("BT /F 10 Tf 2 Tr 50 700 Td (filled hill) Tj ET", "filled hill"),
        ("BT /F 10 Tf 3 Tr 250 Tz 50 700 Td (under a scan) Tj ET", "under a scan"),
        ("BT /F 10 Tf 0 1 -1 0 50 50 Tm (turned) Tj 0 -12 Td (page) Tj ET", "turned\npage"),
        ("BT /F 10 Tf 50 700 Td (10) Tj /F 7 Tf 4 Ts (-12) Tj ET", "10^-12"),
        ("BT /S 10 Tf 50 700 Td [(wimwim) -300 (mill)] TJ ET", "wimwim mill"),
        ("/Span <</ActualText <feff00e9>>> BDC BT /F 10 Tf 50 700 Td (e') Tj ET EMC", "é"),
    ] {
        assert_eq!(page(content), expected, "{content}");
    }
}

#[test]
fn a_word_file_keeps_its_structure_and_loses_what_was_deleted() {
    let expected = format!(
        "# Otter plan\n\nThe fee is twelve[^2], see [Q&A](https://example.com/terms)\n\n## 步骤\n\n\
         1. Swim\n    - Fast\n2. Dive\n\n{PLANS}| a\\|b<br>c |  | end |\n\n\
         [^2]: Before tax.\n\n[Page header: Draft]\n"
    );
    assert_eq!(text(sample("plan.docx")).unwrap(), expected);
}

#[test]
fn clauses_are_numbered_as_word_shows_them() {
    let numbering = r#"<abstractNum abstractNumId="7">
            <lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="Part %1"/></lvl>
            <lvl ilvl="1"><numFmt val="lowerLetter"/><lvlText val="%1(%2)"/></lvl></abstractNum>
        <num numId="1"><abstractNumId val="7"/></num>
        <num numId="2"><abstractNumId val="7"/>
            <lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>"#;
    let items = [(1, 0), (1, 1), (1, 1), (1, 0), (1, 1), (2, 0), (2, 0)].map(|(list, level)| {
        let place = format!(r#"<ilvl val="{level}"/><numId val="{list}"/>"#);
        format!("<p><pPr><numPr>{place}</numPr></pPr><r><t>x</t></r></p>")
    });
    assert_eq!(
        text(docx(&items.concat(), numbering)).unwrap(),
        "- Part IV x\n    - IV(a) x\n    - IV(b) x\n- Part V x\n    - V(a) x\n- Part I x\n- Part II x\n"
    );
}

#[test]
fn each_piece_of_a_word_file_is_read_once_and_only_if_it_is_shown() {
    let text_box = "<txbxContent><p><r><t>boxed</t></r></p></txbxContent>";
    let body = format!(
        "<sdt><sdtContent><p><r><t>field</t><instrText>PAGE</instrText></r></p></sdtContent></sdt>
        <p><r><AlternateContent><Choice>{text_box}</Choice><Fallback>{text_box}</Fallback>
            </AlternateContent></r></p>
        <p><moveFrom><r><t>moved</t></r></moveFrom><r><rPr><vanish/></rPr><t>hidden</t></r></p>
        <p><r><t>10</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>6</t></r></p>
        <tbl><tr><tc><p><r><t>kept</t></r></p></tc></tr><tr><trPr><del/></trPr><tc/></tr></tbl>"
    );
    assert_eq!(text(docx(&body, "")).unwrap(), "field\n\nboxed\n\n10^6\n\n| kept |\n| --- |\n");
}

#[test]
fn every_sheet_is_named_and_shows_values() {
    let expected = format!(
        "## Sheet: Plans\n\n{PLANS}|  |  |  |\n| Walrus | TRUE | 0.3 |\n\n\
         ## Sheet: 日期\n\n[Cells B3:E3.]\n\n\
         | 2024-02-29 | 2024-02-29 13:30:00 | 06:00:00 | 36:00:00 |\n| --- | --- | --- | --- |\n\n\
         ## Sheet: Spare (hidden)\n\n[This sheet has no cells with a value.]\n"
    );
    assert_eq!(text(sample("prices.xlsx")).unwrap(), expected);
    assert_eq!(
        text(sample("prices.xls")).unwrap(),
        format!("## Sheet: Plans\n\n{PLANS}\n## Sheet: Даты\n\n| 2024-02-29 |\n| --- |\n")
    );
    assert_eq!(text(sample("prices.ods")).unwrap(), format!("## Sheet: Plans\n\n{PLANS}"));
}

#[test]
fn the_last_cell_of_a_sheet_costs_one_row() {
    assert_eq!(
        text(sample("sparse.xlsx")).unwrap(),
        "## Sheet: Sheet\n\n[Cells A1:XFD1048576, without long runs of empty rows and columns.]\n\n\
         | 2 | =A1*2 |  |  |\n| --- | --- | --- | --- |\n|  |  |  |  |\n|  |  |  | far |\n"
    );
}

#[test]
fn a_file_with_no_text_says_why() {
    let cut = |name, bytes| sample(name)[..bytes].to_vec();
    let slides = relationship("officeDocument", "ppt/presentation.xml");
    for (file, cause) in [
        (sample("scanned.pdf"), "it is a scanned PDF"),
        (sample("locked.pdf"), "it is encrypted"),
        (sample("locked.xlsx"), "it is encrypted"),
        (ole("WordDocument"), "it is in Word's old .doc format"),
        (ole("PowerPoint Document"), "it is a PowerPoint file"),
        (zip(&[("_rels/.rels", &slides)]), "it is a PowerPoint file"),
        (zip(&[("mimetype", "application/vnd.oasis.opendocument.text")]), "it is an OpenDocument"),
        (zip(&[("a.txt", "words")]), "it is a ZIP archive"),
        (docx("<p/>", ""), "it is a Word file with no text"),
        (docx("<p>", ""), "it is damaged"),
        (cut("report.pdf", 900), "it is damaged"),
        (cut("plan.docx", 9000), "it is damaged"),
        (cut("prices.xls", 2000), "it is damaged"),
        (b"<html>Not found</html>".to_vec(), "it is not a PDF, Word or Excel file"),
        (Vec::new(), "it is empty"),
    ] {
        let message = text(file).unwrap_err();
        assert!(message.starts_with(cause) && message.contains("; "), "{cause}: {message}");
    }
}
