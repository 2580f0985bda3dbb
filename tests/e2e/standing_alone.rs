//! A finding's steps make all that it depends on, so an empty database is no fix.

use std::collections::BTreeMap;

use crate::support::*;

/// Authors and their books, with one crash for each kind of state that a fault can need.
struct Library {
    is_faulty: bool,
    last_id: u64,
    authors: BTreeMap<u64, String>,
    /// Each with its author, and whether it has been withdrawn.
    books: BTreeMap<u64, (u64, bool)>,
}

impl Library {
    fn start(is_faulty: bool, last_id: u64) -> Mock {
        let mut library = Self { is_faulty, last_id, authors: BTreeMap::new(), books: BTreeMap::new() };
        Mock::start(move |seen| library.answer(seen).unwrap_or_else(|| Reply::status(404)))
    }

    fn crash_or(&self, status: u16) -> Reply {
        Reply::status(if self.is_faulty { 500 } else { status })
    }

    fn answer(&mut self, seen: &Seen) -> Option<Reply> {
        let segments: Vec<&str> = seen.path().split('/').skip(1).collect();
        let id = segments.get(1).and_then(|id| id.parse::<u64>().ok());
        let name = seen.json()["name"].as_str().map(String::from);
        let is_taken = self.authors.iter().any(|(other, taken)| Some(*other) != id && Some(taken) == name.as_ref());
        self.last_id += 1;
        let created = Reply::json(201, json!({"id": self.last_id}));
        Some(match (seen.method.as_str(), &segments[..]) {
            ("POST" | "PUT", ["authors", ..]) if name.is_none() => Reply::status(400),
            ("POST", ["authors"]) if is_taken => self.crash_or(409),
            ("POST", ["authors"]) => {
                self.authors.insert(self.last_id, name?);
                created
            }
            ("PUT", ["authors", _]) if self.authors.contains_key(&id?) && is_taken => self.crash_or(409),
            ("PUT", ["authors", _]) => {
                *self.authors.get_mut(&id?)? = name?;
                Reply::status(204)
            }
            ("DELETE", ["authors", _]) if self.books.values().any(|(author, _)| Some(*author) == id) => {
                self.crash_or(409)
            }
            ("DELETE", ["authors", _]) => self.authors.remove(&id?).map(|_| Reply::status(204))?,
            ("POST", ["books"]) => {
                let author = seen.json()["authorId"].as_u64().filter(|author| self.authors.contains_key(author))?;
                self.books.insert(self.last_id, (author, false));
                created
            }
            ("GET", ["books"]) if self.is_faulty && seen.target.ends_with("year") && self.books.len() > 1 => {
                Reply::status(500)
            }
            ("GET", ["books"])
                if seen.target.contains('?')
                    && !["title", "year"].iter().any(|by| seen.target.ends_with(&format!("?sort={by}"))) =>
            {
                Reply::status(400)
            }
            ("GET", ["books"]) => Reply::json(200, self.books.keys().take(5).map(|id| json!({"id": id})).collect()),
            ("POST", ["books", _, "withdraw"]) => {
                self.books.get_mut(&id?)?.1 = true;
                Reply::status(204)
            }
            ("GET", ["books", _, "label"]) if self.books.get(&id?)?.1 => self.crash_or(409),
            ("GET", ["books", _, "label"]) => Reply::status(200),
            _ => return None,
        })
    }
}

fn library() -> Scratch {
    let object = |name: &str, kind: &str| {
        posting(json!({"type": "object", "required": [name], "properties": {name: {"type": kind}}}))
    };
    let id = |name| json!([required("path", name, json!({"type": "integer"}))]);
    let any = taking(json!([]));
    let sort = json!([{"in": "query", "name": "sort", "schema": {"enum": ["title", "year"]}}]);
    Scratch::with(json!({
        "/authors": {"post": object("name", "string")},
        "/authors/{authorId}": {"parameters": id("authorId"), "put": object("name", "string"), "delete": any},
        "/books": {"post": object("authorId", "integer"), "get": taking(sort)},
        "/books/{bookId}/withdraw": {"parameters": id("bookId"), "post": any},
        "/books/{bookId}/label": {"parameters": id("bookId"), "get": any},
    }))
}

#[test]
fn duplicates_rows_referrers_and_earlier_actions_are_made_again() {
    let scratch = library();
    let only_crashes = "--set faults.invalid-accepted=off --set faults.lenient-input=off";
    let ran = scratch.run(&Library::start(true, 5000), 4000, only_crashes).expect(1);
    let operations = [
        "DELETE /authors/{authorId}",
        "GET /books",
        "GET /books/{bookId}/label",
        "POST /authors",
        "PUT /authors/{authorId}",
    ];
    assert_eq!(ran.findings(), operations.map(|operation| format!("server-error {operation}")), "{}", ran.out);
    assert!(list(&ran.report()["findings"]).iter().all(|finding| finding["standsAlone"] == true), "{}", ran.out);
    for (is_faulty, code, verdict) in [(true, 1, "5 still there"), (false, 0, "5 fixed")] {
        let empty = Library::start(is_faulty, 0);
        let replayed = scratch.restest(&format!("replay restest-out --url {}", empty.url)).expect(code);
        assert!(replayed.out.contains(verdict), "{}", replayed.out);
    }
}

#[test]
fn a_finding_that_leans_on_existing_data_says_so_and_is_never_called_fixed() {
    let archive = |broken: &'static str| {
        Mock::start(move |seen| match seen.path() {
            "/files" => Reply::json(200, json!([{"id": 7}, {"id": 8}])),
            path if path == broken => Reply::status(500),
            "/files/7" | "/files/8" => Reply::json(200, json!({})),
            _ => Reply::status(404),
        })
    };
    let id = json!([required("path", "id", json!({"type": "integer"}))]);
    let scratch = Scratch::with(json!({"/files": {"get": taking(json!([]))}, "/files/{id}": {"get": taking(id)}}));
    let ran = scratch.run(&archive("/files/8"), 200, "").expect(1);
    assert!(ran.report()["findings"][0]["standsAlone"] == false && ran.out.contains("leans on data"), "{}", ran.out);
    let replay = |mock: Mock| scratch.restest(&format!("replay restest-out --url {}", mock.url));
    replay(archive("/files/8")).expect(1);
    assert!(replay(archive("")).expect(3).out.starts_with("unknown"));
}

#[test]
fn a_random_word_in_a_message_is_no_part_of_a_findings_id() {
    let ids = |words: [&'static str; 3]| {
        let mut words = words.into_iter().cycle();
        let mock = Mock::start(move |_| {
            Reply::json(500, json!({"message": format!("failed, ref {}", words.next().unwrap())}))
        });
        let report = reads(1).run(&mock, 30, "").expect(1).report();
        list(&report["findings"]).iter().map(|finding| finding["id"].clone()).collect::<Vec<_>>()
    };
    let found = ids(["qTzRbWkLpd", "mountainous", "xkcdwqrtzp"]);
    assert!(found.len() == 1 && found == ids(["a8Bc93kdL1", "Zr7Qp2Lm4X", "pLmKoNjiBh"]), "{found:?}");
}
