//! Printing. Colour goes only to a terminal that wants it, and a closed pipe is not an error.

use std::io::Write;

use anstyle::AnsiColor;
use restest_report::plain;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

/// Writes to standard output, and returns whether anyone is still reading.
pub fn print(text: &str) -> bool {
    anstream::stdout().write_all(text.as_bytes()).is_ok()
}

/// One line of text that may have come from anywhere.
pub fn line(text: &str) -> bool {
    print(&format!("{}\n", plain(text)))
}

fn message(label: &str, colour: AnsiColor, text: &str) {
    let (style, lines) = (colour.on_default().bold(), text.lines().map(plain).collect::<Vec<_>>());
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {}", lines.join("\n  "));
}

pub fn error(text: &str) {
    message("error", AnsiColor::Red, text);
}

pub fn note(text: &str) {
    message("note", AnsiColor::Yellow, text);
}

/// `-v` logs phases, trials and what wasn't sent; `-vv` adds every request. Only restest's own events are shown: a
/// library's could hold a credential.
pub fn start_log(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => tracing::Level::DEBUG,
        _ => tracing::Level::TRACE,
    };
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(Uptime::default()).with_target(false);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("restest", level)).init();
}
