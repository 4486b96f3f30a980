#[cfg(unix)]
mod processes;
mod streams;
