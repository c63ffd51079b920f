//! Workbooks, as one table for each sheet.

use std::collections::BTreeSet;
use std::io::Cursor;

use calamine::{Data, DataRef, ExcelDateTime, Reader, Sheet, SheetType, SheetVisible, Xlsx};

use crate::markdown::{Markdown, one_line};
use crate::problem::Problem;

/// The longest run of empty rows or columns that is kept whole. A longer one shrinks to one.
const MAX_GAP: u32 = 10;

type File<'a> = Cursor<&'a [u8]>;

/// A cell that holds something. Rows and columns count from 0.
struct Cell {
    row: u32,
    column: u32,
    text: String,
}

/// Reads cell by cell, so that the space between far-flung cells costs nothing.
pub(crate) fn xlsx(workbook: Xlsx<File>) -> Result<String, Problem> {
    each_sheet(workbook, |workbook, name| {
        let mut reader = workbook.worksheet_cells_reader(name)?;
        let mut cells = Vec::new();
        while let Some(cell) = reader.next_cell_with_formula()? {
            let text = match (cell.value, cell.formula) {
                // A file that a script wrote has formulas that nothing has calculated yet.
                (DataRef::Empty, Some(formula)) => format!("={formula}"),
                (value, _) => show(&value.into()),
            };
            if !text.is_empty() {
                cells.push(Cell { row: cell.pos.0, column: cell.pos.1, text });
            }
        }
        Ok(cells)
    })
}

/// Reads the formats of which calamine gives whole sheets.
pub(crate) fn dense<'a, R>(workbook: R) -> Result<String, Problem>
where
    R: Reader<File<'a>>,
    Problem: From<R::Error>,
{
    each_sheet(workbook, |workbook, name| {
        let range = workbook.worksheet_range(name)?;
        let (top, left) = range.start().unwrap_or_default();
        let cells = range.used_cells().map(|(row, column, value)| Cell {
            row: top + row as u32,
            column: left + column as u32,
            text: show(value),
        });
        Ok(cells.filter(|cell| !cell.text.is_empty()).collect())
    })
}

fn each_sheet<'a, R: Reader<File<'a>>>(
    mut workbook: R,
    cells: impl Fn(&mut R, &str) -> Result<Vec<Cell>, Problem>,
) -> Result<String, Problem> {
    let mut markdown = Markdown::default();
    for Sheet { name, typ, visible } in workbook.sheets_metadata().to_vec() {
        let hidden = if visible == SheetVisible::Visible { "" } else { " (hidden)" };
        markdown.block(&format!("## Sheet: {}{hidden}", one_line(&name)));
        let has_cells = typ == SheetType::WorkSheet && !markdown.is_full();
        write(&mut markdown, if has_cells { cells(&mut workbook, &name)? } else { Vec::new() });
    }
    Ok(markdown.finish())
}

fn write(markdown: &mut Markdown, mut cells: Vec<Cell>) {
    cells.sort_by_key(|cell| cell.row);
    let rows = shown(cells.iter().map(|cell| cell.row));
    let columns = shown(cells.iter().map(|cell| cell.column));
    let (Some(first), Some(last)) =
        (rows.first().zip(columns.first()), rows.last().zip(columns.last()))
    else {
        return markdown.block("[This sheet has no cells with a value.]");
    };
    let range = format!("{}:{}", address(first), address(last));
    if [&rows, &columns].iter().any(|shown| shown.windows(2).any(|it| it[1] - it[0] > 1)) {
        markdown.block(&format!("[Cells {range}, without long runs of empty rows and columns.]"));
    } else if first != (&0, &0) {
        markdown.block(&format!("[Cells {range}.]"));
    }
    let mut cells = cells.into_iter().peekable();
    let row = |&row: &u32| {
        let mut texts = vec![String::new(); columns.len()];
        while let Some(cell) = cells.next_if(|cell| cell.row == row) {
            texts[columns.partition_point(|&column| column < cell.column)] = cell.text;
        }
        texts
    };
    markdown.table(columns.len(), rows.iter().map(row));
}

/// The rows or columns to show, in order: those that are `used`, and empty ones between them.
fn shown(used: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut shown: Vec<u32> = Vec::new();
    for index in BTreeSet::from_iter(used) {
        let gap = shown.last().map_or(index, |last| last + 1)..index;
        let kept = if gap.len() > MAX_GAP as usize { 1 } else { gap.len() };
        shown.extend(gap.take(kept).chain([index]));
    }
    shown
}

/// A cell's name, such as `B3`.
fn address((&row, &column): (&u32, &u32)) -> String {
    let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<char> = places.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    format!("{}{}", String::from_iter(letters.iter().rev()), u64::from(row) + 1)
}

fn show(value: &Data) -> String {
    match value {
        Data::Float(number) => show_number(*number),
        Data::DateTime(moment) => show_time(moment),
        Data::Bool(truth) => truth.to_string().to_uppercase(),
        other => other.to_string(),
    }
}

/// Rounds to Excel's 15 digits, so that 0.1 + 0.2 is 0.3.
fn show_number(number: f64) -> String {
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        1e-9..1e21 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

fn show_time(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round());
        let (minutes, second) = (seconds as u64 / 60, seconds as u64 % 60);
        return format!("{sign}{}:{:02}:{second:02}", minutes / 60, minutes % 60);
    }
    // Excel has no dates outside these, the last of which is in the year 9999.
    if !(0.0..2_958_466.0).contains(&days) {
        return show_number(days);
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    let time = format!("{hour:02}:{minute:02}:{second:02}");
    match (days < 1.0, (hour, minute, second)) {
        (true, _) => time,
        (false, (0, 0, 0)) => date,
        (false, _) => format!("{date} {time}"),
    }
}
