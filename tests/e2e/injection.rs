//! Injection, mass assignment and secrets in replies, in forms that the demo lacks, each beside a twin that looks alike.

use crate::support::*;

fn of_kind(ran: &Ran, kind: &str) -> Vec<String> {
    let report = ran.report();
    let found = list(&report["findings"]).iter().filter(|finding| finding["kind"] == kind);
    found.map(|finding| format!("{} {}", text(&finding["severity"]), text(&finding["signature"]))).collect()
}

fn decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let start = parts.next().unwrap_or_default().as_bytes().to_vec();
    let bytes = parts.fold(start, |done, part| {
        [&done, &[u8::from_str_radix(&part[..2], 16).unwrap()][..], &part.as_bytes()[2..]].concat()
    });
    String::from_utf8_lossy(&bytes).into()
}

/// Makes the rows that a read of `/rows?q=` or `/rows/{id}` gives, from its text and a database of them.
type Finder = fn(&rusqlite::Connection, &str, bool) -> rusqlite::Result<Vec<Value>>;

fn query(database: &rusqlite::Connection, condition: &str, bound: &[&str]) -> rusqlite::Result<Vec<Value>> {
    let mut statement = database.prepare(&format!("SELECT id, name FROM rows WHERE {condition} LIMIT 20"))?;
    let row = |row: &rusqlite::Row<'_>| Ok(json!({"id": row.get::<_, i64>(0)?, "name": row.get::<_, String>(1)?}));
    statement.query_map(rusqlite::params_from_iter(bound), row)?.collect()
}

fn rows(find: Finder) -> (Ran, Mock) {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute("CREATE TABLE rows (id INTEGER PRIMARY KEY, name TEXT)", []).unwrap();
    let server = Mock::start(move |seen| {
        if let Some(name) = seen.json()["name"].as_str() {
            database.execute("INSERT INTO rows (name) VALUES (?)", [name]).unwrap();
            return Reply::json(201, json!({"id": database.last_insert_rowid(), "name": name}));
        }
        let word = decoded(seen.target.split_once("q=").map_or("", |(_, word)| word));
        match seen.path().strip_prefix("/rows/").map(decoded) {
            _ if seen.method != "GET" => Reply::status(400),
            Some(id) => find(&database, &id, true)
                .ok()
                .and_then(|mut rows| rows.pop())
                .map_or(Reply::status(404), |row| Reply::json(200, row)),
            None => find(&database, &word, false)
                .map_or(Reply::status(400), |rows| Reply::json(200, json!({"q": word, "rows": rows}))),
        }
    });
    let named = posting(json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}));
    let search = taking(json!([{"in": "query", "name": "q", "schema": {"type": "string"}}]));
    let one = taking(json!([required("path", "id", json!({"type": "integer"}))]));
    let ran = Scratch::with(json!({"/rows": {"post": named, "get": search}, "/rows/{id}": {"get": one}}))
        .run(&server, 1200, "");
    (ran, server)
}

#[test]
fn sql_is_found_in_text_and_in_a_number_and_not_in_a_search_by_words() {
    let (faulty, server) = rows(|database, text, is_an_id| {
        query(database, &if is_an_id { format!("id = {text}") } else { format!("(name LIKE '%{text}%')") }, &[])
    });
    assert_eq!(of_kind(&faulty, "sql-injection"), ["error q", "error id"]);
    let is_a_probe = |seen: &Seen| {
        decoded(&format!("{} ", seen.target)).contains("31<47") || seen.json().to_string().contains("31<47")
    };
    assert!(server.seen().iter().filter(|seen| is_a_probe(seen)).all(|seen| seen.method == "GET"));

    let bound: Finder =
        |database, text, is_an_id| query(database, if is_an_id { "id = ?" } else { "instr(name, ?)" }, &[text]);
    let by_first_word: Finder = |database, text, is_an_id| {
        let word = text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        query(database, if is_an_id { "id = ?" } else { "instr(name, ?)" }, &[word])
    };
    for twin in [bound, by_first_word] {
        assert_eq!(of_kind(&rows(twin).0, "sql-injection"), [""; 0]);
    }
}

/// `store` makes what is kept from what was sent, and `show` makes a read's reply from that.
fn profiles(store: fn(&Value) -> Value, show: fn(&Value) -> Value) -> Ran {
    let mut kept: Vec<Value> = vec![];
    let server = Mock::start(move |seen| match seen.path().strip_prefix("/profiles/") {
        None if seen.json()["bio"].is_string() => {
            kept.push(store(&seen.json()));
            Reply::json(201, json!({"id": kept.len()}))
        }
        None => Reply::status(400),
        Some(id) => id
            .parse::<usize>()
            .ok()
            .and_then(|id| kept.get(id.checked_sub(1)?))
            .map_or(Reply::status(404), |one| Reply::json(200, show(one))),
    });
    let members = json!({"bio": {"type": "string"}, "password": {"type": "string", "minLength": 10}, "isAdmin": {"type": "boolean", "readOnly": true}});
    let one = taking(json!([required("path", "id", json!({"type": "integer"}))]));
    let creation = posting(json!({"type": "object", "required": ["bio", "password"], "properties": members}));
    Scratch::with(json!({"/profiles": {"post": creation}, "/profiles/{id}": {"get": one}})).run(&server, 900, "")
}

fn only_the_bio(sent: &Value) -> Value {
    json!({"bio": sent["bio"], "isAdmin": false, "colour": "red"})
}

#[test]
fn a_member_that_reads_back_as_sent_is_an_error_if_it_bears_on_rights() {
    let merged = |sent: &Value| {
        let or = |name: &str, usual: Value| sent.get(name).cloned().unwrap_or(usual);
        json!({"bio": sent["bio"], "isAdmin": or("isAdmin", false.into()), "colour": or("colour", "red".into())})
    };
    assert_eq!(of_kind(&profiles(merged, Value::clone), "mass-assignment"), ["error isAdmin", "warning colour"]);
    assert_eq!(of_kind(&profiles(only_the_bio, Value::clone), "mass-assignment"), [""; 0]);
}

#[test]
fn a_sum_that_a_later_read_works_out_is_found_and_an_echo_is_not() {
    let rendered = |kept: &Value| json!({"bio": text(&kept["bio"]).replace("${4127+3559}", "7,686").replace("${6283+1741}", "8,024")});
    assert_eq!(of_kind(&profiles(only_the_bio, rendered), "template-injection"), ["error body.bio"]);
    let by_chance = |kept: &Value| json!({"bio": kept["bio"], "sums": "7686 8024 zq7686"});
    assert_eq!(of_kind(&profiles(only_the_bio, by_chance), "template-injection"), [""; 0]);
}

#[test]
fn hashes_and_keys_in_a_read_are_found_and_written_nowhere() {
    const HASH: &str = "$2b$12$CANARYaVm0c9XgqkEoT1uOe5b3HhW7yJ8zLr4sPd6fNx2tMiKwB1q";
    const KEY: &str = "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEICANARY0pX3mQ8vTzLw5nRd7bYk2sHf9uJc4aGe6\nCANARY9rTq2Wm5Xv8Zb1\n-----END PRIVATE KEY-----\n";
    let leaking = profiles(only_the_bio, |_| json!({"password": HASH, "private_key": KEY}));
    let mut found = of_kind(&leaking, "secret-in-reply");
    found.sort();
    assert_eq!(found, ["error password hash", "error private key"]);
    assert!(!leaking.everything().contains("CANARY"));

    assert_eq!(
        of_kind(&profiles(Value::clone, |kept| json!({"secret": kept["password"]})), "secret-in-reply"),
        ["error password"]
    );
    let masked =
        |_: &Value| json!({"password": "********", "algorithm": "$2b$12$", "key": "-----BEGIN PUBLIC KEY-----"});
    assert_eq!(of_kind(&profiles(Value::clone, masked), "secret-in-reply"), [""; 0]);
}
