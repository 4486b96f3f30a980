//! A model's access to files. Every write passes through here, and needs the user's permission.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::native::Call;
use crate::{Error, Result, Value};

pub(super) fn resolve(call: &Call<'_>, name: &Value) -> Result<PathBuf> {
    Ok(call.host().directory.join(name.as_str()?))
}

pub(super) fn read(call: &Call<'_>, name: &Value) -> Result<String> {
    let path = resolve(call, name)?;
    let text = fs::read_to_string(&path)
        .map_err(|error| Error::model(format!("cannot read `{}`: {error}", path.display())))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Replace,
    Append,
    CreateNew,
}

/// Writes in one piece, so that workers that append at once do not mix their lines.
pub(super) fn write(call: &Call<'_>, name: &Value, mode: Mode, text: &str) -> Result<Value> {
    call.require_write(name.as_str()?)?;
    let path = resolve(call, name)?;
    let attempt = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = OpenOptions::new();
        options.write(true).create(true).create_new(mode == Mode::CreateNew);
        options.append(mode == Mode::Append).truncate(mode == Mode::Replace);
        options.open(&path)?.write_all(text.as_bytes())
    };
    attempt().map_err(|error| Error::model(format!("cannot write `{}`: {error}", path.display())))?;
    Ok(Value::TRUE)
}
