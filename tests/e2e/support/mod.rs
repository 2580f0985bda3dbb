mod mock;
pub mod shop;
pub mod store;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;

pub use mock::{Mock, Reply, Seen};
pub use serde_json::{Value, json};

pub fn repository() -> &'static Path {
    // Read when the tests run: another checkout may have built them, in a shared target directory.
    static PACKAGE: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("CARGO_MANIFEST_DIR").unwrap());
    Path::new(&*PACKAGE).parent().unwrap()
}

/// A file that cargo built beside the tests.
pub fn built(name: &str) -> String {
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(name);
    assert!(path.exists(), "{} is missing; run the tests with tests/run", path.display());
    path.display().to_string()
}

pub fn wasm(name: &str) -> String {
    built(&format!("../plugins/{name}.wasm"))
}

/// A folder of its own to run restest in.
pub struct Scratch(Rc<tempfile::TempDir>);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
    folder: PathBuf,
    _scratch: Rc<tempfile::TempDir>,
}

pub struct Script {
    child: std::process::Child,
    pub url: String,
}

impl Drop for Script {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap().into())
    }

    /// With `api.json`, a document of these paths.
    pub fn with(paths: Value) -> Self {
        Self::with_document(&document(paths))
    }

    pub fn with_document(document: &Value) -> Self {
        let scratch = Self::new();
        scratch.write("api.json", document.to_string());
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", built(""), std::env::var("PATH").unwrap());
        command
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("PYTHONPATH", repository().join("sdk/python"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command
            .env("XDG_CACHE_HOME", built(""))
            .env_remove("RESTEST_AUTH")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn finish(&self, output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ran = Ran {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
            folder: self.path("restest-out"),
            _scratch: self.0.clone(),
        };
        assert!(!ran.err.contains("restest itself failed"), "{}", ran.err);
        ran
    }

    pub fn shell(&self, script: &str) -> Ran {
        self.finish(self.command("sh").args(["-ec", script]).output().unwrap())
    }

    /// `arguments` are split by a shell.
    pub fn restest(&self, arguments: &str) -> Ran {
        self.shell(&format!("exec restest {arguments}"))
    }

    /// Runs `api.json` against a mock, for a fixed number of requests.
    pub fn run(&self, mock: &Mock, requests: u32, more: &str) -> Ran {
        self.restest(&format!("run api.json --url {} --seed 1 --max-requests {requests} {more}", mock.url))
    }

    /// Starts one of `tests/servers`.
    pub fn serve(&self, script: &str, arguments: &[&str]) -> Script {
        let mut command = self.command("python3");
        command.arg(repository().join("tests/servers").join(script)).args(arguments);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Script { child, url }
    }

    /// Runs one of `tests/readers`.
    #[track_caller]
    pub fn read_with(&self, script: &str, arguments: &str) {
        self.shell(&format!("python3 {}/tests/readers/{script} {arguments}", repository().display())).expect(0);
    }

    /// Starts restest, for a test that signals it or stops its server.
    pub fn start(&self, arguments: &str) -> std::process::Child {
        self.command("sh").args(["-c", &format!("exec restest {arguments}")]).spawn().unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        text_of_files(&self.path(name))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn sample(&self, more: &str) -> Vec<Value> {
        self.restest(&format!("sample api.json --seed 1 {more}"))
            .expect(0)
            .out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn check(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.restest(&format!("check --json {arguments}")).out).unwrap()
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.out, self.err);
        self
    }

    /// Exit 2, with one message that has all of these words.
    #[track_caller]
    pub fn refused(self, words: &[&str]) {
        let ran = self.expect(2);
        assert_eq!(ran.err.matches("error:").count(), 1, "{}", ran.err);
        words.iter().for_each(|word| assert!(ran.err.contains(word), "no `{word}` in: {}", ran.err));
    }

    pub fn report(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.folder.join("report.json")).expect(&self.err)).unwrap()
    }

    /// `kind operation` of each finding, sorted.
    pub fn findings(&self) -> Vec<String> {
        let mut found: Vec<String> = list(&self.report()["findings"])
            .iter()
            .map(|f| format!("{} {}", text(&f["kind"]), text(&f["operation"])))
            .collect();
        found.sort();
        found
    }

    /// Every interaction of a run made with `--store`, as sent.
    pub fn interactions(&self) -> Vec<Value> {
        let store = rusqlite::Connection::open(self.folder.join("run.sqlite")).unwrap();
        let mut query = store.prepare("SELECT json FROM interactions ORDER BY id").unwrap();
        query
            .query_map([], |row| row.get::<_, String>(0))
            .unwrap()
            .map(|json| serde_json::from_str(&json.unwrap()).unwrap())
            .collect()
    }

    /// The screen and every file written.
    pub fn everything(&self) -> String {
        [text_of_files(&self.folder), self.out.clone(), self.err.clone()].concat()
    }
}

fn text_of_files(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of_files(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
    }
}

/// A document of reads, `/0` to `/{count - 1}`.
pub fn reads(count: usize) -> Scratch {
    Scratch::with((0..count).map(|number| (format!("/{number}"), json!({"get": taking(json!([]))}))).collect())
}

pub fn document(paths: Value) -> Value {
    json!({"openapi": "3.0.3", "info": {"title": "Test", "version": "1"}, "paths": paths})
}

/// An operation that takes this JSON body, and may answer anything.
pub fn posting(schema: Value) -> Value {
    json!({"requestBody": {"required": true, "content": {"application/json": {"schema": schema}}}, "responses": {"default": {"description": ""}}})
}

pub fn taking(parameters: Value) -> Value {
    json!({"parameters": parameters, "responses": {"default": {"description": ""}}})
}

pub fn required(location: &str, name: &str, schema: Value) -> Value {
    json!({"in": location, "name": name, "required": true, "schema": schema})
}

pub fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn named<'a>(items: &'a Value, key: &str, name: &str) -> &'a Value {
    list(items).iter().find(|item| item[key] == name).unwrap_or_else(|| panic!("no {name} in {items}"))
}

pub fn bodies(samples: &[Value]) -> Vec<&Value> {
    samples.iter().map(|sample| &sample["case"]["body"]["value"]).collect()
}

pub const MEMORYLESS: &str = "
version: 2
strategies:
  - {name: plain, kind: nominal, share: 3, sources: [{source: enum}, {source: plugins}, {source: dictionaries}, {weighted: {example: 30, random: 70}}]}
  - {name: rough, kind: fuzzing, share: 1, sources: [{source: random}]}
";

/// Holds a file of the repository to the text that follows from the code, or rewrites it if asked to.
#[track_caller]
pub fn assert_kept(name: &str, derived: &str) {
    let path = repository().join(name);
    if std::env::var_os("RESTEST_REGENERATE").is_some() {
        std::fs::write(&path, derived).unwrap();
    }
    let kept = std::fs::read_to_string(path).unwrap();
    assert!(kept == derived, "{name} is out of date; run `RESTEST_REGENERATE=1 tests/run derived`");
}
