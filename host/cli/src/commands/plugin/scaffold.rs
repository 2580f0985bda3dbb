//! `restest plugin new`. The SDK is copied in beside the plugin, so that it builds with nothing else to install.

use std::path::Path;

use crate::console;
use crate::exit::Refusal;
use crate::options::Language;

/// Each file's name in the new folder, and its text. `__NAME__` stands for the plugin's name.
macro_rules! files {
    ($($name:literal from $source:literal,)*) => { &[$(($name, include_str!(concat!("../../../templates/", $source)))),*] };
}

type Files = &'static [(&'static str, &'static str)];

include!(concat!(env!("OUT_DIR"), "/sdk_files.rs"));

const RUST: Files = files![
    "Cargo.toml" from "rust/plugin.toml",
    "src/lib.rs" from "rust/lib.rs",
    "src/main.rs" from "rust/main.rs.in",
    "README.md" from "rust/README.md",
    "sdk/Cargo.toml" from "rust/sdk.toml",
    "sdk/wit/plugin.wit" from "plugin.wit",
    "sdk/api/Cargo.toml" from "rust/api.toml",
];

const PYTHON: Files = files![
    "plugin.py" from "python/plugin.py",
    "README.md" from "python/README.md",
];

const JAVASCRIPT: Files = files![
    "plugin.mjs" from "js/plugin.mjs",
    "README.md" from "js/README.md",
];

pub fn write(language: Language, folder: &Path) -> Result<(), Refusal> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(format!("{} is not empty; name a new folder", folder.display()).into());
    }
    let written = std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name: String = written
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .skip_while(|c| !c.is_ascii_alphabetic())
        .take(64)
        .collect();
    let name = if name.is_empty() { "my_plugin" } else { &name };
    let (files, first_try) = match language {
        Language::Rust => (
            [RUST, RUST_SDK, RUST_API].concat(),
            "cargo build && restest plugin test --plugin-cmd target/debug/program",
        ),
        Language::Python => ([PYTHON, PYTHON_SDK].concat(), "restest plugin test --plugin-cmd 'python3 plugin.py'"),
        Language::Js => ([JAVASCRIPT, JAVASCRIPT_SDK].concat(), "restest plugin test --plugin-cmd 'node plugin.mjs'"),
    };
    for (file, text) in files {
        let path = folder.join(file);
        let made = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, text.replace("__NAME__", name)));
        made.map_err(|error| format!("{} can't be written: {error}", path.display()))?;
    }
    console::line(&format!(
        "Wrote the plugin `{name}` in {}. Its README says how to build it. In that folder, try:",
        folder.display()
    ));
    console::line(&format!("  {first_try}"));
    Ok(())
}
