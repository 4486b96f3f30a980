//! Drives the real server over stdio, as an editor does.

#[cfg(unix)]
mod agent;
mod checking;
mod client;
mod files;
mod live;
mod navigation;
mod package;
mod reports;
mod survival;
