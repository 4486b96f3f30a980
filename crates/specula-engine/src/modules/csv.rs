//! The module `CSV`. Fields are split at the delimiter and never unquoted.

use itertools::Itertools;

use super::files::{self, Mode};
use super::io_utils::fill;
use super::support::{ordered_pairs, text, try_tuple, unquoted};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::impure("CSVWrite", write_line),
    Native::impure("CSVWriteRecord", write_record),
    Native::impure("CSVRead", read),
    Native::impure("CSVRecords", count),
];

fn write_line(call: &mut Call<'_>) -> Result<Value> {
    let line = fill(call.arg(0).as_str()?, &call.arg(1).as_seq()?.iter().map(text).collect_vec())?;
    files::write(call, call.arg(2), Mode::Append, &(line + "\n"))
}

fn write_record(call: &mut Call<'_>) -> Result<Value> {
    let (fields, delimiter) = (ordered_pairs(call, call.arg(0))?, call.arg(1).as_str()?);
    let mut lines = fields.iter().map(|(_, value)| text(value)).join(delimiter) + "\n";
    if call.arg(2).as_bool()? {
        lines = format!("{}\n{lines}", fields.iter().map(|(name, _)| unquoted(name)).join(delimiter));
    }
    files::write(call, call.arg(3), Mode::Append, &lines)
}

fn read(call: &mut Call<'_>) -> Result<Value> {
    let (columns, delimiter, file) = (call.arg(0).as_seq()?, call.arg(1).as_str()?, call.arg(2));
    try_tuple(files::read(call, file)?.lines().zip(1..).map(|(line, number)| {
        let fields = line.split(delimiter).map(Value::string).collect_vec();
        if fields.len() < columns.len() {
            let (file, expected, found) = (unquoted(file), columns.len(), fields.len());
            return Err(Error::model(format!("{file}:{number}: expected {expected} fields, found {found}")));
        }
        Ok(Value::function(columns.iter().cloned().zip(fields)))
    }))
}

fn count(call: &mut Call<'_>) -> Result<Value> {
    let exists = files::resolve(call, call.arg(0))?.exists();
    Ok(if exists { files::read(call, call.arg(0))?.lines().count() } else { 0 }.into())
}
