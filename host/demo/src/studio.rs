//! The studio, where several publishers keep their projects. Each sees only its own.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};
use crate::table::Row;

type Answer = Result<Reply, Reply>;

const PAGE: usize = 20;

fn publisher(call: &Call) -> &'static str {
    match call.user {
        "rival" => "beacon",
        "staff" | "clerk" => "lantern",
        _ => "",
    }
}

fn as_an_editor(call: &Call) -> Result<(), Reply> {
    if call.user == "clerk" { Err(Reply::refusal(403, "that is for editors only")) } else { Ok(()) }
}

fn without(mut row: Row, member: &str) -> Row {
    row.remove(member);
    row
}

/// Works out each `{{A+B}}`.
fn rendered(text: &str) -> String {
    let sum = |part: &str| {
        let (inside, rest) = part.split_once("}}")?;
        let (first, second) = inside.split_once('+')?;
        Some(format!("{}{rest}", first.parse::<u32>().ok()?.checked_add(second.parse().ok()?)?))
    };
    let mut parts = text.split("{{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| done + &sum(part).unwrap_or_else(|| format!("{{{{{part}")))
}

impl Shop {
    /// A row of the caller's publisher. Another's is not found, unless `is_open`.
    fn own(&mut self, table: &'static str, id: &Value, call: &Call, is_open: bool) -> Result<&mut Row, Reply> {
        let row = self.table(table).rows.get_mut(&id.as_i64().unwrap_or_default());
        row.filter(|row| is_open || row["publisher"] == publisher(call)).ok_or_else(Reply::missing)
    }

    fn add_own(&mut self, table: &'static str, call: &Call, more: Value) -> Row {
        let mut row = call.body.clone();
        row.insert("publisher".into(), publisher(call).into());
        row.extend(more.as_object().cloned().unwrap_or_default());
        self.table(table).add(row)
    }

    fn latest(&mut self, table: &'static str, call: &Call, is_open: bool, keep: impl Fn(&Row) -> bool) -> Vec<Row> {
        let rows = self.table(table).rows.values().rev().take(200);
        let rows = rows.filter(|row| (is_open || row["publisher"] == publisher(call)) && keep(row));
        rows.take(PAGE).map(|row| without(row.clone(), "password")).collect()
    }

    pub fn studio(&mut self, operation: &str, call: &Call) -> Answer {
        let answer = match operation {
            _ if operation.contains("Project") => self.projects(operation, call),
            _ if operation.contains("Task") => self.tasks(operation, call),
            _ if operation.contains("Invoice") => self.invoices(operation, call),
            _ if operation.contains("Writer") => self.writers(operation, call),
            _ => self.office(operation, call),
        };
        answer
            .map_err(|refusal| if refusal.status == 401 { refusal.with("www-authenticate", "ApiKey") } else { refusal })
    }

    fn projects(&mut self, operation: &str, call: &Call) -> Answer {
        let faulty = self.faulty;
        Ok(match operation {
            "createProject" => {
                as_an_editor(call)?;
                Reply::created("/studio/projects", self.add_own("projects", call, json!({"stage": "idea"})))
            }
            "listProjects" => Reply::json(200, json!({"items": self.latest("projects", call, false, |_| true)})),
            "getProject" => Reply::json(200, self.own("projects", &call.gap, call, false)?.clone()),
            // Planted: the summary is given to any publisher.
            "summariseProject" => {
                let project = self.own("projects", &call.gap, call, faulty)?;
                Reply::json(200, json!({"headline": project["title"], "stage": project["stage"]}))
            }
            "deleteProject" => {
                self.own("projects", &call.gap, call, false)?;
                as_an_editor(call)?;
                self.table("projects").rows.remove(&call.id());
                Reply::empty(204)
            }
            _ => {
                let project = self.own("projects", &call.gap, call, false)?;
                // Planted: this one write lacks the check of the role.
                if !(faulty && operation == "stageProject") {
                    as_an_editor(call)?;
                }
                project.extend(call.body.clone());
                Reply::json(200, project.clone())
            }
        })
    }

    fn tasks(&mut self, operation: &str, call: &Call) -> Answer {
        let faulty = self.faulty;
        Ok(match operation {
            // Planted: a task can be added to any publisher's project.
            "createTask" => {
                as_an_editor(call)?;
                let owner = self.own("projects", &call.gap, call, faulty)?["publisher"].clone();
                let task = self.add_own(
                    "tasks",
                    call,
                    json!({"projectId": call.gap, "publisher": owner, "addedBy": call.user}),
                );
                Reply::created(&format!("/studio/projects/{}/tasks", call.gap), task)
            }
            "listTasks" => {
                self.own("projects", &call.gap, call, false)?;
                Reply::json(
                    200,
                    json!({"items": self.latest("tasks", call, false, |task| task["projectId"] == call.gap)}),
                )
            }
            // Planted: the project is checked, but not that the task is in it.
            _ => {
                let has_added_it = self.own("tasks", &call.gap, call, true)?["addedBy"] == call.user;
                self.own("projects", &call.parent, call, has_added_it)?;
                let task = self.own("tasks", &call.gap, call, faulty)?;
                if faulty || task["projectId"] == call.parent {
                    Reply::json(200, task.clone())
                } else {
                    Reply::missing()
                }
            }
        })
    }

    fn invoices(&mut self, operation: &str, call: &Call) -> Answer {
        let faulty = self.faulty;
        Ok(match operation {
            // Planted: the project in the body may be any publisher's.
            "createInvoice" => {
                as_an_editor(call)?;
                self.own("projects", &call.body["projectId"], call, faulty)?;
                Reply::created("/studio/invoices", self.add_own("invoices", call, Value::Null))
            }
            // Planted: the filter takes the place of the publisher's.
            "listInvoices" => {
                let wanted = call.query.get("projectId");
                let is_wanted = |invoice: &Row| wanted.is_none_or(|id| invoice["projectId"] == *id);
                Reply::json(200, json!({"items": self.latest("invoices", call, faulty && wanted.is_some(), is_wanted)}))
            }
            "getInvoice" => Reply::json(200, self.own("invoices", &call.gap, call, false)?.clone()),
            // Planted: with no key at all, any receipt is given.
            "getInvoiceReceipt" if call.user.is_empty() && !faulty => {
                return Err(Reply::refusal(401, "a key is needed"));
            }
            "getInvoiceReceipt" => {
                let invoice = self.own("invoices", &call.gap, call, call.user.is_empty())?;
                Reply::json(200, json!({"paidFor": invoice["subject"]}))
            }
            _ => {
                self.own("invoices", &call.gap, call, false)?;
                // Planted: a reader may delete.
                if !faulty {
                    as_an_editor(call)?;
                }
                self.table("invoices").rows.remove(&call.id());
                Reply::empty(204)
            }
        })
    }

    fn writers(&mut self, operation: &str, call: &Call) -> Answer {
        let faulty = self.faulty;
        Ok(match operation {
            "createWriter" => {
                as_an_editor(call)?;
                let writer = self.add_own("writers", call, json!({"balance": 0}));
                Reply::created("/studio/writers", without(writer, "password"))
            }
            // Planted: the list has every publisher's.
            "listWriters" => Reply::json(200, json!({"items": self.latest("writers", call, faulty, |_| true)})),
            // Planted: the password is given back.
            "getWriter" => {
                let writer = self.own("writers", &call.gap, call, false)?.clone();
                Reply::json(200, if faulty { writer } else { without(writer, "password") })
            }
            _ => {
                let writer = self.own("writers", &call.gap, call, false)?;
                as_an_editor(call)?;
                writer.extend(call.body.clone());
                // Planted: a member that the schema lacks is copied too.
                if let Some(balance) = call.whole_body.get("balance").filter(|balance| faulty && balance.is_i64()) {
                    writer["balance"] = balance.clone();
                }
                Reply::json(200, without(writer.clone(), "password"))
            }
        })
    }

    /// The latest genres that have this name.
    fn genres_named(&mut self, name: &str, call: &Call) -> Result<Vec<Row>, Reply> {
        if !self.faulty {
            return Ok(self.latest("genres", call, true, |genre| genre["name"] == name));
        }
        // Planted: the name is put into the statement.
        let unusable = |_| Reply::refusal(400, "that name can't be looked for");
        let database = Connection::open_in_memory().map_err(unusable)?;
        let query =
            std::cell::RefCell::new(database.prepare(&format!("SELECT 1 WHERE ?1 = '{name}'")).map_err(unusable)?);
        Ok(self
            .latest("genres", call, true, |genre| query.borrow_mut().exists([genre["name"].as_str()]).unwrap_or(false)))
    }

    fn office(&mut self, operation: &str, call: &Call) -> Answer {
        let faulty = self.faulty;
        if operation.starts_with("create") {
            as_an_editor(call)?;
        }
        Ok(match operation {
            // Planted: the search finds every publisher's projects.
            "search" => {
                let word = call.text("q").unwrap_or_default();
                let has_it = |project: &Row| project["title"].as_str().is_some_and(|title| title.contains(word));
                Reply::json(200, json!({"searchedFor": word, "items": self.latest("projects", call, faulty, has_it)}))
            }
            // Planted: so does the export.
            "export" => {
                let line = |project: Row| format!("{},{}\n", project["id"], project["title"]);
                Reply::text(
                    200,
                    "text/csv",
                    self.latest("projects", call, faulty, |_| true).into_iter().map(line).collect(),
                )
            }
            "createGenre" => Reply::json(201, self.add_own("genres", call, Value::Null)),
            "listGenres" => match call.text("name") {
                Some(name) => Reply::json(200, json!({"items": self.genres_named(name, call)?})),
                None => Reply::json(200, json!({"items": self.latest("genres", call, true, |_| true)})),
            },
            // Planted: the text is taken for a template.
            "createLetter" => {
                let text = call.text("text").unwrap_or_default();
                Reply::json(
                    200,
                    json!({"preview": format!("Dear reader, {}", if faulty { rendered(text) } else { text.into() })}),
                )
            }
            _ => Reply::json(
                201,
                json!({"token": format!("studio-{:016x}", self.requests.wrapping_mul(0x9E37_79B9_7F4A_7C15))}),
            ),
        })
    }
}
