//! Authors, books, reviews and shelves.

use serde_json::{Value, json};

use crate::shop::{Call, Reply, Shop};
use crate::table::now;

const TRACE: &str = "java.lang.StringIndexOutOfBoundsException: index 0, length 0
\tat com.example.lantern.Reviews.capitalise(Reviews.java:41)
\tat com.example.lantern.Reviews.create(Reviews.java:22)";

impl Shop {
    /// `None` for an operation that is someone else's.
    pub fn catalogue(&mut self, operation: &str, call: &Call) -> Option<Reply> {
        let (id, faulty) = (call.id(), self.faulty);
        Some(match operation {
            "listAuthors" => {
                Reply::json(200, self.table("authors").page(call.limit(), |author| !author.contains_key("archived")))
            }
            "createAuthor" if self.table("authors").find("email", &call.body["email"]).is_some() => {
                Reply::refusal(409, "that email is already taken")
            }
            "createAuthor" => Reply::created("/authors", self.table("authors").add(call.body.clone())),
            "getAuthor" => Reply::found(self.table("authors").view(id)),
            // A soft delete, which succeeds again and again.
            "archiveAuthor" => self.table("authors").rows.get_mut(&id).map_or_else(Reply::missing, |author| {
                author.insert("archived".into(), true.into());
                Reply::empty(204)
            }),
            "searchBooks" => self.search_books(call),
            "createBook" => match self.table("authors").rows.get(&call.body["authorId"].as_i64().unwrap_or_default()) {
                Some(author) if !author.contains_key("archived") => {
                    Reply::created("/books", self.table("books").add(call.body.clone()))
                }
                _ => Reply::refusal(422, "authorId names no active author"),
            },
            "getBook" => Reply::found(self.table("books").view(id)),
            "changeBook" => self.table("books").rows.get_mut(&id).map_or_else(Reply::missing, |book| {
                book.extend(call.body.clone().into_iter().chain([("updatedAt".into(), now())]));
                Reply::found(Some(book))
            }),
            "deleteBook" => self.table("books").rows.remove(&id).map_or_else(Reply::missing, |_| Reply::empty(204)),
            "listReviews" if !self.table("books").rows.contains_key(&id) => Reply::missing(),
            "listReviews" => {
                Reply::json(200, self.table("reviews").page(call.limit(), |review| review["bookId"] == id))
            }
            "createReview" => self.create_review(call),
            "createShelf" => {
                // The lowest free id, so those of deleted shelves come back.
                let shelves = self.table("shelves");
                let free = (1..)
                    .zip(shelves.rows.keys())
                    .find(|(wanted, taken)| wanted != *taken)
                    .map_or(shelves.rows.len() as i64 + 1, |(free, _)| free);
                Reply::created("/shelves", shelves.put(free, call.body.clone()))
            }
            "getShelf" => Reply::found(self.table("shelves").view(id)),
            "putShelf" => self.put_shelf(call),
            "deleteShelf" => {
                self.table("shelves").rows.remove(&id);
                Reply::empty(204)
            }
            // Planted: the count is text.
            "getInventory" if faulty => Reply::json(200, json!({"books": self.table("books").rows.len().to_string()})),
            "getInventory" => Reply::json(200, json!({"books": self.table("books").rows.len()})),
            // Planted: CSV where the document says JSON.
            "getCatalogue" if faulty => Reply::text(200, "text/csv", "title\nThe Lantern\n".into()),
            "getCatalogue" => Reply::json(200, json!(["The Lantern"])),
            // Planted: documented, never written.
            "getRecommendations" if faulty => Reply::refusal(501, "not implemented"),
            "getRecommendations" => Reply::json(200, self.table("books").page(3, |_| true)),
            _ => return None,
        })
    }

    fn search_books(&mut self, call: &Call) -> Reply {
        let wanted = call.text("q").unwrap_or_default();
        match wanted.find(['\'', '"', '\\', '%', '*', '?', '[', '(', '{']).filter(|_| self.faulty) {
            // Planted: the search text goes into a query unescaped. No two of these replies read the same.
            Some(at) => Reply::refusal(
                500,
                &format!("query {} failed at {}: syntax error near {wanted:?}, column {at}", self.requests, now()),
            ),
            None => Reply::json(
                200,
                self.table("books")
                    .page(call.limit(), |book| book["title"].as_str().is_some_and(|title| title.contains(wanted))),
            ),
        }
    }

    fn create_review(&mut self, call: &Call) -> Reply {
        let (faulty, books) = (self.faulty, self.table("books"));
        // Planted: any book that ever was will do.
        if !(books.rows.contains_key(&call.id()) || faulty && call.id() <= books.last_id) {
            return Reply::missing();
        }
        // Planted: empty text crashes the handler, which then shows its trace.
        if faulty && call.text("text") == Some("") {
            return Reply::text(500, "text/plain", TRACE.into());
        }
        Reply::json(
            201,
            self.table("reviews")
                .add(call.body.clone().into_iter().chain([("bookId".into(), call.gap.clone())]).collect()),
        )
    }

    /// An upsert.
    fn put_shelf(&mut self, call: &Call) -> Reply {
        let (faulty, shelves, mut shelf) = (self.faulty, self.table("shelves"), call.body.clone());
        let old = shelves.rows.get(&call.id());
        // Planted: genres are added to those that were there.
        if let (true, Some(Value::Array(genres)), Some(Value::Array(had))) =
            (faulty, shelf.get_mut("genres"), old.and_then(|old| old.get("genres")))
        {
            genres.extend(had.iter().take(20).cloned());
        }
        Reply::json(if old.is_some() { 200 } else { 201 }, shelves.put(call.id(), shelf))
    }
}
