//! Printing. Colour goes only to a terminal that wants it, and a closed pipe is not an error.

use std::io::Write;

use anstyle::AnsiColor;
use restest_report::plain;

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
