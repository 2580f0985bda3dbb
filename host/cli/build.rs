//! Lists the files of each SDK, for `restest plugin new` to copy.

use std::fmt::Write as _;
use std::path::Path;

/// A constant's name, the folder under `templates`, and where its files go in a new plugin.
const FOLDERS: [(&str, &str, &str); 4] = [
    ("RUST_SDK", "rust/sdk", "sdk/src"),
    ("RUST_API", "rust/api", "sdk/api/src"),
    ("PYTHON_SDK", "python/sdk", "restest_plugin"),
    ("JAVASCRIPT_SDK", "js/sdk", "restest-plugin"),
];

/// Left for the compiler to expand, since checkouts that share a target directory also share this script's output.
const PACKAGE: &str = r#"env!("CARGO_MANIFEST_DIR"), "/""#;

fn list(folder: &Path, goes_in: &str, code: &mut String) -> std::io::Result<()> {
    let mut paths =
        std::fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path())).collect::<Result<Vec<_>, _>>()?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match path.is_dir() {
            _ if name.starts_with('.') || name == "__pycache__" || name == "node_modules" => {}
            true => list(&path, &format!("{goes_in}/{name}"), code)?,
            false => {
                _ = writeln!(code, "({:?}, include_str!(concat!({PACKAGE}, {path:?}))),", format!("{goes_in}/{name}"))
            }
        }
    }
    Ok(())
}

fn main() -> std::io::Result<()> {
    let (templates, mut code) = (Path::new("templates"), String::new());
    for (constant, folder, goes_in) in FOLDERS {
        println!("cargo::rerun-if-changed=templates/{folder}/");
        code += &format!("const {constant}: Files = &[\n");
        list(&templates.join(folder), goes_in, &mut code)?;
        code += "];\n";
    }
    std::fs::write(Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join("sdk_files.rs"), code)
}
