"""A loopback server with data that was there before. It prints its address, and ends with its input.

GET /_damage  seeded records ever changed or deleted, with the first request that did it
GET /_counts  non-seeded rows per table

A write that leaves a record as it was is no damage. Adding beneath, or referring to, a seeded record is none.
Nothing cascades. Every upsert and get-or-create says so in the document, and a GET can tell whether its key is free.
"""

import copy
import json
import re
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TABLES, HIDDEN, DAMAGE, LOCK, ROUTES, PATHS = {}, set(), {}, threading.Lock(), [], {}
KEY = dict(pages="slug", config="key", products="sku", users="username")
EX_UUID = "3fa85f64-5717-4562-b3fc-2c963f66afa6"


def seed(t, rows, unlisted=()):
    TABLES[t] = {r[KEY.get(t, "id")]: r for r in rows}
    HIDDEN.update((t, k) for k in unlisted)


WORDS = ["admin", "test", "default", "example", "string", "a", "0", "1", "foo"]
seed("workspaces", [dict(id=i, name=n) for i, n in enumerate(["Main", "Marketing", "Support"], 1)])
seed(
    "users",
    [dict(username=u, displayName=u.title(), active=True) for u in ["alice", "bob", "carol"] + WORDS],
    WORDS[1:],
)
seed(
    "folders",
    [
        dict(id=i, name=n, workspaceId=1 + i % 3)
        for i, n in enumerate(["Root", "Inbox", "Drafts", "Plans", "Legal", "Old"])
    ],
    [0, 5],
)
far = [0, -1, 42, 100, 123, 999, 1000, 9999, 12345, 99999, 999999, 2147483647]
seed(
    "notes",
    [
        dict(
            id=i,
            title=f"Meeting notes {i}",
            body="Agreed on next steps.",
            status=["draft", "published"][i % 2],
            folderId=1 + i % 4,
            owner="alice",
        )
        for i in [*range(1, 31), *far]
    ],
    [*range(26, 31), *far],
)
seed("comments", [dict(id=i, noteId=1 + i % 10, text=f"Looks good ({i})") for i in [*range(41), 42]], [0, 42])
seed(
    "tags",
    [dict(id=i, name=n, color="grey") for i, n in enumerate(["urgent", "work", "home"] + WORDS, 1)],
    range(8, 13),
)
seed("labels", [dict(id=i, name=n) for i, n in enumerate(["bug", "feature"] + WORDS, 1)], range(7, 12))
seed(
    "pages",
    [dict(slug=s, title=s.title(), content="Welcome.") for s in ["home", "about", "getting-started"] + WORDS],
    ["getting-started"] + WORDS[2:],
)
seed("config", [dict(key=k, value="on") for k in ["theme", "site.name"] + WORDS])
seed(
    "products",
    [dict(sku=s, name=f"Widget {s}", price=500) for s in ["SKU-001", "SKU-002", "ABC-123"] + WORDS],
    ["ABC-123"] + WORDS,
)
CONTACT_IDS = [str(uuid.uuid5(uuid.NAMESPACE_DNS, f"c{i}")) for i in range(8)] + [EX_UUID, str(uuid.UUID(int=0))]
seed(
    "contacts",
    [
        dict(id=u, name=f"Contact {i}", email=e + "@example.com")
        for i, (u, e) in enumerate(zip(CONTACT_IDS, "ann ben cy di ed flo test admin user jane".split(), strict=False))
    ],
    CONTACT_IDS[8:],
)
seed(
    "tasks",
    [dict(id=i, workspaceId=1 + i % 3, title=f"Task {i}", assignee="bob", done=i % 3 == 0) for i in range(1, 16)],
)
seed("webhooks", [dict(id=i, event=e) for i, e in enumerate(["created", "deleted"], 1)])
seed("settings", [dict(id=1, siteName="Acme", signups=True)])
SEED = copy.deepcopy(TABLES)
NEXT = {t: 1 + max([k for k in r if type(k) is int and k < 42] or [0]) for t, r in TABLES.items()}


class Refuse(Exception):
    pass


def get(t, k, code=404):
    if k not in TABLES[t]:
        raise Refuse(code, f"not found in {t}")
    return TABLES[t][k]


def add(t, **row):
    if t == "contacts":
        row["id"] = str(uuid.uuid4())
    elif t not in KEY and "id" not in row:
        while NEXT[t] in TABLES[t] or NEXT[t] in SEED[t]:
            NEXT[t] += 1
        row["id"] = NEXT[t]
        NEXT[t] += 1
    TABLES[t][row[KEY.get(t, "id")]] = row
    return 201, row


def match(t, **f):
    return [r for r in TABLES[t].values() if all(v is None or r.get(k) == v for k, v in f.items())]


def listing(t, **f):
    return 200, [r for r in match(t, **f) if (t, r[KEY.get(t, "id")]) not in HIDDEN][:200]


def edit(row, change):
    row.update(change)
    return 200, row


def drop(t, k):
    get(t, k)
    del TABLES[t][k]
    return 204, None


def drop_all(t, keys):
    return 200, {"count": sum(TABLES[t].pop(k, None) is not None for k in list(keys))}


def ids(rows):
    return [r["id"] for r in rows]


def refs(b):
    for k, t in dict(folderId="folders", workspaceId="workspaces", owner="users", assignee="users").items():
        if k in b:
            get(t, b[k], 422)
    return b


def check(s, v, at):
    t = s["type"]
    ok = type(v) is dict(object=dict, array=list, string=str, integer=int, boolean=bool)[t] and v in s.get("enum", [v])
    if ok and t == "string":
        ok = s.get("minLength", 0) <= len(v) <= s.get("maxLength", 999) and (s.get("format") != "email" or "@" in v)
    if not ok or (t == "array" and len(v) > s.get("maxItems", 999)):
        raise Refuse(400, f"{at} is invalid")
    if t == "array":
        return [check(s["items"], x, at + "[]") for x in v]
    if t == "object":
        for k in s.get("required", []):
            if k not in v:
                raise Refuse(400, f"{k} is required")
        return {k: check(p, v[k], k) for k, p in s["properties"].items() if k in v}
    return v


def parse(s, vals, at):
    if s["type"] == "array":
        return [parse(s["items"], [x], at) for v in vals for x in v.split(",")]
    v = vals[-1]
    if s["type"] == "integer" and re.fullmatch(r"-?[0-9]{1,30}", v):
        v = int(v)
    elif s["type"] == "boolean":
        v = {"true": True, "false": False}.get(v, v)
    return check(s, v, at)


def text(ex=None, **k):
    return dict(type="string", minLength=1, maxLength=200, **k, **({"example": ex} if ex else {}))


def num(ex=None):
    return dict(type="integer", **({"example": ex} if ex else {}))


def arr(s):
    return dict(type="array", items=s, maxItems=200)


def obj(p, *req):
    return dict(type="object", properties=p, **({"required": list(req)} if req else {}))


BOOLEAN, UID, STATUS = (
    dict(type="boolean"),
    text(EX_UUID, format="uuid"),
    dict(type="string", enum=["draft", "published", "archived"]),
)
note = dict(title=text("Shopping"), body=text(), status=STATUS, folderId=num(1), owner=text("alice"))
folder, comment = dict(name=text("Projects"), workspaceId=num(1)), dict(text=text())
tag, label = dict(name=text("urgent"), color=text("red")), dict(name=text("bug"))
page, product = dict(title=text(), content=text()), dict(sku=text("ABC-123"), name=text(), price=num())
contact, task = (
    dict(email=text("user@example.com", format="email"), name=text()),
    dict(title=text(), assignee=text("bob"), done=BOOLEAN),
)
hook, settings = (
    dict(event=dict(type="string", enum=["created", "updated", "deleted"])),
    dict(siteName=text(), signups=BOOLEAN),
)


def rec(p):
    return obj({"id": num(), **p}, "id")


SCHEMAS = dict(
    Note=rec(note),
    Folder=rec(folder),
    Comment=rec({**comment, "noteId": num()}),
    Tag=rec(tag),
    Label=rec(label),
    Webhook=rec(hook),
    Task=rec({**task, "workspaceId": num()}),
    Workspace=rec(dict(name=text())),
    Page=obj({"slug": text(), **page}, "slug"),
    Product=obj(product, "sku"),
    Contact=obj({"id": UID, **contact}, "id"),
    Settings=obj(settings),
    Count=obj(dict(count=num())),
    ConfigEntry=obj(dict(key=text(), value=text())),
    User=obj(dict(username=text(), displayName=text(), active=BOOLEAN)),
    Error=obj(dict(error=dict(type="string"))),
)
PARAMS = dict(
    noteId=num(42),
    commentId=num(42),
    folderId=num(5),
    tagId=num(),
    labelId=num(),
    taskId=num(),
    workspaceId=num(1),
    slug=text("getting-started"),
    key=text("site.name"),
    sku=text("ABC-123"),
    contactId=UID,
    username=text("admin"),
)


def op(line, summary, out, fn, body=None, query=None, codes=(200,)):
    """fn(body, query, *path values) -> (status, reply)"""
    method, path = line.split()
    names, query = re.findall(r"{(\w+)}", path), query or obj({})

    def content(s):
        return {"application/json": {"schema": s}}

    def ref(n):
        return arr(ref(n[:-2])) if n.endswith("[]") else {"$ref": "#/components/schemas/" + n}

    res = (
        {str(c): dict(description={200: "OK", 201: "Created"}[c], content=content(ref(out))) for c in codes}
        if out
        else {"204": dict(description="Deleted")}
    )
    d = dict(summary=summary, responses={**res, "4XX": dict(description="Refused", content=content(ref("Error")))})
    d["parameters"] = [{"name": n, "in": "path", "required": True, "schema": PARAMS[n]} for n in names] + [
        {"name": n, "in": "query", "required": n in query.get("required", []), "schema": s}
        for n, s in query["properties"].items()
    ]
    if body:
        d["requestBody"] = dict(required=True, content=content(body))
    PATHS.setdefault(path, {})[method.lower()] = d
    ROUTES.append((method, re.compile(re.sub(r"{\w+}", "([^/]+)", path)), names, query, body, fn))
    ROUTES.sort(key=lambda r: len(r[2]))


def upsert(t, field, b, overwrite=True, found=200):
    old = match(t, **{field: b[field]})
    return (found, edit(old[0], b if overwrite else {})[1]) if old else add(t, **b)


def bulk_edit(pairs):
    rows = [(get("notes", i), refs(c)) for i, c in pairs]
    return 200, {"count": len([edit(r, c) for r, c in rows])}


def new_note(b):
    return add("notes", **{"status": "draft", **refs(b)})


def save_task(b, q, w):
    get("workspaces", w)
    refs(b)
    return edit(get("tasks", b["id"]), b) if "id" in b else add("tasks", **{"done": False, **b, "workspaceId": w})


def new_page(b, q):
    if b["slug"] in TABLES["pages"]:
        raise Refuse(409, "slug is taken")
    return add("pages", **b)


def merge(b, q, i):
    target, source = get("contacts", i), get("contacts", b["sourceId"], 422)
    if target is source:
        raise Refuse(422, "cannot merge a contact with itself")
    drop("contacts", source["id"])
    return edit(target, {"name": source.get("name", source["email"])})


def delete_folder(b, q, i):
    get("folders", i)
    if match("notes", folderId=i):
        raise Refuse(409, "folder is not empty")
    return drop("folders", i)


def replace_hooks(b, q):
    TABLES["webhooks"].clear()
    return 200, [add("webhooks", **h)[1] for h in b]


NEW, EITHER = (201,), (200, 201)
# Item writes, filters, bulk operations, actions
op(
    "GET /notes",
    "List notes",
    "Note[]",
    lambda b, q: listing("notes", **q),
    query=obj(dict(status=STATUS, folderId=num())),
)
op("POST /notes", "Create a note", "Note", lambda b, q: new_note(b), obj(note, "title"), codes=NEW)
op(
    "DELETE /notes",
    "Delete all notes, or those with a status",
    "Count",
    lambda b, q: drop_all("notes", ids(match("notes", **q))),
    query=obj(dict(status=STATUS)),
)
op("PATCH /notes", "Update several notes", "Count", lambda b, q: bulk_edit([(x["id"], x) for x in b]), arr(rec(note)))
op(
    "DELETE /notes/batch",
    "Delete notes by id",
    "Count",
    lambda b, q: drop_all("notes", q["ids"]),
    query=obj(dict(ids=arr(num(42))), "ids"),
)
op(
    "POST /notes/bulk-delete",
    "Delete notes by id",
    "Count",
    lambda b, q: drop_all("notes", b["ids"]),
    obj(dict(ids=arr(num(1))), "ids"),
)
op("GET /notes/{noteId}", "Get a note", "Note", lambda b, q, i: (200, get("notes", i)))
op("PUT /notes/{noteId}", "Update a note", "Note", lambda b, q, i: edit(get("notes", i), refs(b)), obj(note, "title"))
op("DELETE /notes/{noteId}", "Delete a note", None, lambda b, q, i: drop("notes", i))
op(
    "POST /notes/{noteId}/archive",
    "Archive a note",
    "Note",
    lambda b, q, i: edit(get("notes", i), {"status": "archived"}),
)
op(
    "POST /notes/{noteId}/duplicate",
    "Create a copy of a note",
    "Note",
    lambda b, q, i: add("notes", **{k: v for k, v in get("notes", i).items() if k != "id"}),
    codes=NEW,
)
# Nested items: the item routes ignore the parent
op(
    "GET /notes/{noteId}/comments",
    "List a note's comments",
    "Comment[]",
    lambda b, q, i: listing("comments", noteId=get("notes", i)["id"]),
)
op(
    "POST /notes/{noteId}/comments",
    "Add a comment",
    "Comment",
    lambda b, q, i: add("comments", noteId=get("notes", i)["id"], **b),
    obj(comment, "text"),
    codes=NEW,
)
op(
    "PATCH /notes/{noteId}/comments/{commentId}",
    "Edit a comment",
    "Comment",
    lambda b, q, i, c: edit(get("comments", c), b),
    obj(comment, "text"),
)
op("DELETE /notes/{noteId}/comments/{commentId}", "Delete a comment", None, lambda b, q, i, c: drop("comments", c))
# Moves
op("GET /folders", "List folders", "Folder[]", lambda b, q: listing("folders"))
op(
    "POST /folders",
    "Create a folder",
    "Folder",
    lambda b, q: add("folders", **refs(b)),
    obj(folder, "name", "workspaceId"),
    codes=NEW,
)
op("DELETE /folders/{folderId}", "Delete an empty folder", None, delete_folder)
op(
    "POST /folders/{folderId}/move-notes",
    "Move notes into this folder",
    "Count",
    lambda b, q, f: get("folders", f) and bulk_edit([(i, {"folderId": f}) for i in b["noteIds"]]),
    obj(dict(noteIds=arr(num())), "noteIds"),
)
# Things that no operation can create, and creations beneath them; an upsert by id
op("GET /workspaces", "List workspaces", "Workspace[]", lambda b, q: listing("workspaces"))
op(
    "PATCH /workspaces/{workspaceId}",
    "Rename a workspace",
    "Workspace",
    lambda b, q, w: edit(get("workspaces", w), b),
    obj(dict(name=text()), "name"),
)
op(
    "GET /workspaces/{workspaceId}/tasks",
    "List tasks",
    "Task[]",
    lambda b, q, w: listing("tasks", workspaceId=get("workspaces", w)["id"]),
)
op(
    "POST /workspaces/{workspaceId}/tasks",
    "Create a task, or update it if id is given",
    "Task",
    save_task,
    obj({"id": num(1), **task}, "title", "assignee"),
    codes=EITHER,
)
op(
    "DELETE /workspaces/{workspaceId}/tasks",
    "Delete a workspace's tasks",
    "Count",
    lambda b, q, w: drop_all("tasks", ids(match("tasks", workspaceId=get("workspaces", w)["id"], **q))),
    query=obj(dict(done=BOOLEAN)),
)
op("DELETE /tasks/{taskId}", "Delete a task", None, lambda b, q, i: drop("tasks", i))
op("GET /users", "List users", "User[]", lambda b, q: listing("users"))
op(
    "POST /users/{username}/deactivate",
    "Deactivate a user",
    "User",
    lambda b, q, u: edit(get("users", u), {"active": False}),
)
# Get-or-create: tags answer 200 or 201, labels always 201
op(
    "GET /tags",
    "List tags, or look one up by name",
    "Tag[]",
    lambda b, q: (200, match("tags", **q)) if q else listing("tags"),
    query=obj(dict(name=text())),
)
op(
    "POST /tags",
    "Get or create a tag by name",
    "Tag",
    lambda b, q: upsert("tags", "name", b, False),
    obj(tag, "name"),
    codes=EITHER,
)
op(
    "PATCH /tags/{tagId}",
    "Recolour a tag",
    "Tag",
    lambda b, q, i: edit(get("tags", i), b),
    obj(dict(color=text()), "color"),
)
op("DELETE /tags/{tagId}", "Delete a tag", None, lambda b, q, i: drop("tags", i))
op(
    "GET /labels",
    "List labels, or look one up by name",
    "Label[]",
    lambda b, q: (200, match("labels", **q)) if q else listing("labels"),
    query=obj(dict(name=text())),
)
op(
    "POST /labels",
    "Create a label; an existing one of that name is returned",
    "Label",
    lambda b, q: upsert("labels", "name", b, False, 201),
    obj(label, "name"),
    codes=NEW,
)
op("DELETE /labels/{labelId}", "Delete a label", None, lambda b, q, i: drop("labels", i))
# Text keys; upserts by PUT and by name
op("GET /pages", "List pages", "Page[]", lambda b, q: listing("pages"))
op(
    "POST /pages",
    "Create a page",
    "Page",
    new_page,
    obj({"slug": text("getting-started"), **page}, "slug", "title"),
    codes=NEW,
)
op("GET /pages/{slug}", "Get a page", "Page", lambda b, q, s: (200, get("pages", s)))
op(
    "PUT /pages/{slug}",
    "Create or update a page",
    "Page",
    lambda b, q, s: upsert("pages", "slug", {**b, "slug": s}),
    obj(page, "title"),
    codes=EITHER,
)
op("DELETE /pages/{slug}", "Delete a page", None, lambda b, q, s: drop("pages", s))
op("GET /config/{key}", "Get a value", "ConfigEntry", lambda b, q, k: (200, get("config", k)))
op(
    "PUT /config/{key}",
    "Set a value, creating it if need be",
    "ConfigEntry",
    lambda b, q, k: (200, upsert("config", "key", {**b, "key": k})[1]),
    obj(dict(value=text()), "value"),
)
op(
    "POST /products",
    "Create a product, or update the one with this SKU",
    "Product",
    lambda b, q: upsert("products", "sku", b),
    obj(product, "sku", "name"),
    codes=EITHER,
)
op("GET /products/{sku}", "Get a product", "Product", lambda b, q, s: (200, get("products", s)))
op(
    "DELETE /products",
    "Delete a product by SKU",
    None,
    lambda b, q: drop("products", q["sku"]),
    query=obj(dict(sku=text("SKU-001")), "sku"),
)
op(
    "GET /contacts",
    "List contacts, or look one up by email",
    "Contact[]",
    lambda b, q: (200, match("contacts", **q)) if q else listing("contacts"),
    query=obj(dict(email=contact["email"])),
)
op(
    "POST /contacts",
    "Create a contact, or update the one with this email",
    "Contact",
    lambda b, q: upsert("contacts", "email", b),
    obj(contact, "email"),
    codes=EITHER,
)
op("DELETE /contacts/{contactId}", "Delete a contact", None, lambda b, q, i: drop("contacts", i))
op(
    "POST /contacts/{contactId}/merge",
    "Merge another contact into this one, deleting the other",
    "Contact",
    merge,
    obj(dict(sourceId=UID), "sourceId"),
)
# Singletons and whole collections
op("GET /settings", "Get the settings", "Settings", lambda b, q: (200, {k: TABLES["settings"][1][k] for k in settings}))
op(
    "PUT /settings",
    "Replace the settings",
    "Settings",
    lambda b, q: edit(TABLES["settings"][1], b) and (200, b),
    obj(settings, "siteName", "signups"),
)
op("PUT /webhooks", "Replace all webhooks", "Webhook[]", replace_hooks, arr(obj(hook, "event")))
op("POST /reset", "Delete every task", "Count", lambda b, q: drop_all("tasks", TABLES["tasks"]))
DOC = dict(
    openapi="3.0.3", info=dict(title="Team notes", version="1.0.0"), paths=PATHS, components=dict(schemas=SCHEMAS)
)


def dispatch(method, target, raw):
    url = urlsplit(target)
    if method == "GET":
        if url.path == "/openapi.json":
            return 200, DOC
        if url.path == "/_damage":
            return 200, list(DAMAGE.values())
        if url.path == "/_counts":
            return 200, {t: len(TABLES[t].keys() - SEED[t].keys()) for t in TABLES}
    hits = [(r, m) for r in ROUTES if (m := r[1].fullmatch(url.path))]
    for (verb, _, names, query, body, fn), m in hits:
        if verb == method and len(names) == len(hits[0][0][2]):
            args = [parse(PARAMS[n], [unquote(v)], n) for n, v in zip(names, m.groups(), strict=False)]
            given = parse_qs(url.query, keep_blank_values=True)
            q = check(query, {n: parse(s, given[n], n) for n, s in query["properties"].items() if n in given}, "query")
            return fn(check(body, json.loads(raw), "body") if body else None, q, *args)
    raise Refuse(*((405, "method not allowed") if hits else (404, "no such path")))


def audit(method, target, raw):
    for t, rows in SEED.items():
        for k, before in rows.items():
            now = TABLES[t].get(k)
            if now != before and (t, k) not in DAMAGE:
                DAMAGE[t, k] = dict(
                    table=t,
                    key=k,
                    what="changed" if now else "deleted",
                    before=before,
                    after=copy.deepcopy(now),
                    request=dict(method=method, target=target, body=raw.decode("utf-8", "replace") or None),
                )


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(max(0, int(self.headers.get("Content-Length") or 0)))
        raw = b""
        while n := int(self.rfile.readline().split(b";")[0], 16):
            raw += self.rfile.read(n + 2)[:-2]
        self.rfile.readline()
        return raw

    def serve(self):
        try:
            raw = self.read_body()
        except ValueError:
            return self.send_error(400)
        with LOCK:
            try:
                code, out = dispatch(self.command, self.path, raw)
            except Refuse as e:
                code, out = e.args[0], {"error": e.args[1]}
            except (ValueError, RecursionError):
                code, out = 400, {"error": "malformed request"}
            if self.command != "GET":
                audit(self.command, self.path, raw)
            data = b"" if code == 204 else json.dumps(out).encode()
        self.send_response(code)
        if data:
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = do_TRACE = serve

    def log_message(self, *a):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *a):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(*a)


if __name__ == "__main__":
    SERVER = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=SERVER.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{SERVER.server_port}", flush=True)
    sys.stdin.read()
