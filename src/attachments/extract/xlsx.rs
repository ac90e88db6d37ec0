//! The cells of a workbook, as one line of comma-separated values for each row that has any.

use std::io::Write;
use std::path::Path;

use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::{Unreadable, Verdict, damaged};

pub fn write_text(path: &Path, out: &mut impl Write) -> Verdict {
    let mut workbook: Xlsx<_> = calamine::open_workbook(path).map_err(damaged)?;
    let mut any_cell = false;
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        write!(out, "[Sheet {}{hidden}]", sheet.name)?;
        // Cell by cell, since a whole range would allocate the empty space around a far-off cell.
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(damaged)?;
        let mut last = None;
        while let Some(cell) = cells.next_cell_with_formula().map_err(damaged)? {
            let value = match (Data::from(cell.value), cell.formula) {
                (Data::Empty, None) => continue,
                // Programs that write formulas often leave them for Excel to work out.
                (Data::Empty, Some(formula)) => format!("={formula}"),
                (value, _) => show(&value),
            };
            let (row, column) = cell.pos;
            let commas = match last.replace(cell.pos) {
                Some((last_row, last_column)) if last_row == row => column.saturating_sub(last_column).max(1),
                _ => {
                    write!(out, "\nrow {}: ", u64::from(row) + 1)?;
                    column
                }
            };
            write!(out, "{}{}", ",".repeat(commas as usize), quote(value))?;
            any_cell = true;
        }
        writeln!(out)?;
    }
    if any_cell { Ok(()) } else { Err(Unreadable::Blank) }
}

fn show(value: &Data) -> String {
    match value {
        // Excel shows 15 significant digits, and so 0.3 where it stores 0.30000000000000004.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(moment) => show_moment(moment),
        other => other.to_string(),
    }
}

fn show_moment(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}

fn quote(value: String) -> String {
    if value.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", value.replace('"', "\"\"").replace("\r\n", "\n").replace(['\n', '\r'], "\\n"))
    } else {
        value
    }
}
