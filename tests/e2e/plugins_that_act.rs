//! A plugin's checks, signers and logins, and `--auth-cmd`.

use sha2::{Digest, Sha256};

use crate::support::*;

fn acting(way: &str) -> String {
    format!("--plugin-cmd 'python3 {}/tests/plugins/acting.py {way}'", repository().display())
}

fn accounts() -> Scratch {
    let (id, amount) = (json!({"type": "integer"}), json!({"type": "integer", "minimum": 0, "maximum": 1000}));
    let body = |members: Value| {
        posting(
            json!({"type": "object", "required": Vec::from_iter(members.as_object().unwrap().keys()), "properties": members}),
        )
    };
    let item = json!({"parameters": [required("path", "id", id.clone())], "get": taking(json!([])), "delete": taking(json!([]))});
    let transfer = body(json!({"from": id, "to": id, "amount": amount}));
    Scratch::with(
        json!({"/accounts": {"post": body(json!({"balance": amount}))}, "/accounts/{id}": item, "/transfers": {"post": transfer}}),
    )
}

/// Account 1 is there from the start. A transfer takes `fee` more than it gives.
fn bank(fee: i64) -> Mock {
    let mut balances = std::collections::BTreeMap::from([(1, 500)]);
    let mut last_id = 100;
    Mock::start(move |seen| {
        let sent = seen.json();
        let number = |name: &str| {
            sent[name].as_i64().filter(|number| (0..=1000).contains(number) || name == "from" || name == "to")
        };
        let id = seen.path().rsplit('/').next().unwrap().parse().ok().filter(|id| balances.contains_key(id));
        match (seen.method.as_str(), id, number("balance"), number("from").zip(number("to")).zip(number("amount"))) {
            ("POST", _, Some(balance), _) if seen.path() == "/accounts" => {
                last_id += 1;
                balances.insert(last_id, balance);
                Reply::json(201, json!({"id": last_id, "balance": balance}))
            }
            ("POST", _, _, Some(((from, to), amount)))
                if balances.contains_key(&from) && balances.contains_key(&to) =>
            {
                *balances.get_mut(&from).unwrap() -= amount + fee;
                *balances.get_mut(&to).unwrap() += amount;
                Reply::status(204)
            }
            ("POST", ..) => Reply::status(400),
            ("GET", Some(id), ..) => Reply::json(200, json!({"id": id, "balance": balances[&id]})),
            (_, Some(id), ..) => Reply::status(balances.remove(&id).map_or(404, |_| 204)),
            _ => Reply::status(404),
        }
    })
}

const KIND: &str = "bank/transfer-conserves-money";

fn untried(ran: &Ran) -> String {
    named(&ran.report()["checks"], "name", KIND)["untried"].to_string()
}

#[test]
fn a_check_finds_a_fault_that_is_confirmed_replayed_rechecked_and_exported() {
    let scratch = accounts();
    scratch
        .shell(&format!(
            "python3 -m restest_plugin build {}/tests/plugins/acting.py -o bank.wasm",
            repository().display()
        ))
        .expect(0);
    for plugin in [acting("transfer"), "--plugin bank.wasm".into()] {
        let ran = scratch.run(&bank(1), 300, &format!("{plugin} --store --report pytest")).expect(1);
        let finding = named(&ran.report()["findings"], "kind", KIND).clone();
        assert_eq!(
            (&finding["confirmed"], text(&finding["operation"]), text(&finding["message"])),
            (&json!(true), "POST /transfers", "100 less 30 left 69")
        );
        scratch.restest(&format!("recheck restest-out {plugin} --out again")).expect(1);
        assert_eq!(named(&scratch.json("again/report.json")["findings"], "kind", KIND)["id"], finding["id"]);
        for (fee, code) in [(1, 1), (0, 0)] {
            let (empty, id) = (bank(fee), text(&finding["id"]));
            scratch.restest(&format!("replay restest-out --finding {id} --url {} {plugin}", empty.url)).expect(code);
            let pytest = "python3 -m pytest -q restest-out/test_restest.py -k transfer";
            scratch.shell(&format!("RESTEST_URL={} no_proxy=127.0.0.1 {pytest}", empty.url)).expect(code);
        }
    }
}

/// Each shop and order is its maker's alone. A refund cancels an order.
fn shops(pays_anyway: bool) -> Mock {
    let mut things: Vec<(String, u64, &str)> = vec![];
    Mock::start(move |seen| {
        let user = seen.header("x-user").unwrap_or_default().to_owned();
        let ids = Vec::from_iter(seen.path().split('/').filter_map(|part| part.parse::<u64>().ok()));
        let named = ids.last().copied().or(seen.json()["sourceId"].as_u64());
        let parent = ids.first().copied().filter(|_| ids.len() == 2);
        let is_own =
            |at: &usize| things.get(*at).is_some_and(|thing| thing.0 == user && parent.is_none_or(|id| id == thing.1));
        let own = named.and_then(|id| usize::try_from(id.checked_sub(1)?).ok()).filter(is_own);
        match (seen.path().rsplit('/').next().unwrap(), own) {
            ("shops", _) | ("orders", Some(_)) => {
                things.push((user, named.unwrap_or(0), "open"));
                Reply::json(201, json!({"id": things.len()}))
            }
            (_, None) => Reply::status(404),
            _ if seen.path() != "/refunds" && parent.is_none() => Reply::status(404),
            ("pay", Some(at)) if things[at].2 == "cancelled" && !pays_anyway => Reply::status(409),
            (action @ ("pay" | "refunds"), Some(at)) => {
                things[at].2 = if action == "pay" { "paid" } else { "cancelled" };
                Reply::status(204)
            }
            (_, Some(at)) => Reply::json(200, json!({"id": at + 1, "state": things[at].2})),
        }
    })
}

#[test]
fn a_check_gets_its_users_own_parents_and_may_change_what_it_made_under_any_name() {
    let (id, none) = (json!({"type": "integer"}), taking(json!([])));
    let (shop, order) = (required("path", "shopId", id.clone()), required("path", "orderId", id.clone()));
    let scratch = Scratch::with(json!({
        "/shops": {"post": none},
        "/shops/{shopId}/orders": {"parameters": [shop], "post": none},
        "/shops/{shopId}/orders/{orderId}": {"parameters": [shop, order], "get": none},
        "/shops/{shopId}/orders/{orderId}/pay": {"parameters": [shop, order], "post": none},
        "/refunds": {"post": posting(json!({"type": "object", "required": ["sourceId"], "properties": {"sourceId": id}}))},
    }));
    let user =
        |name: &str| json!({"name": name, "fixedHeaders": [{"name": "X-User", "value": format!("key-of-{name}")}]});
    scratch.write("users.json", json!({"auth": [user("ann"), user("bob")]}).to_string());
    let flags = format!("--auth-file users.json {}", acting("orders"));
    assert_eq!(untried(&scratch.run(&shops(false), 500, &flags).expect(0)), "[]");
    let ran = scratch.run(&shops(true), 500, &format!("{flags} --report pytest")).expect(1);
    let id = text(&named(&ran.report()["findings"], "kind", KIND)["id"]).to_owned();
    for (pays_anyway, code) in [(true, 1), (false, 0)] {
        let empty = shops(pays_anyway);
        scratch.restest(&format!("replay restest-out --finding {id} --url {} {flags}", empty.url)).expect(code);
        let pytest = "RESTEST_KEY_BOB_X_USER=key-of-bob python3 -m pytest -q restest-out/test_restest.py -k transfer";
        scratch.shell(&format!("RESTEST_URL={} no_proxy=127.0.0.1 {pytest}", empty.url)).expect(code);
    }
}

#[test]
fn a_check_is_silent_on_a_correct_api_while_the_run_goes_on_around_it() {
    let scratch = accounts();
    for seed in 1..=20 {
        let mock = bank(0);
        let ran = scratch
            .restest(&format!(
                "run api.json --url {} --seed {seed} --max-requests 300 {}",
                mock.url,
                acting("transfer")
            ))
            .expect(0);
        assert_eq!(untried(&ran), "[]", "seed {seed}");
    }
}

#[test]
fn a_check_that_misbehaves_is_contained_and_never_passes_for_fine() {
    let scratch = accounts();
    let rows = [
        ("endless", "", 4, "100 requests"),
        ("floods", "", 4, "16 at once"),
        ("crashes", "", 4, "disabled"),
        ("raises", "", 4, "ZeroDivisionError at acting.py:"),
        ("returns", "", 4, "`api.expect`"),
        ("draws", "", 4, "other calls each time"),
        ("misspells", "", 4, "the nearest is `body.balance`"),
        ("theirs", "", 0, "--disposable"),
        ("climbs", "", 0, "path"),
        ("transfer", "--exclude 'POST /transfers'", 0, "is excluded"),
    ];
    for (way, flags, code, reason) in rows {
        let mock = bank(0);
        let ran = scratch.run(&mock, 1500, &format!("{} {flags}", acting(way))).expect(code);
        assert!(ran.out.contains(&format!("Not tried: {KIND}, ")), "{}", ran.out);
        assert!(untried(&ran).contains(reason), "{way}: {}", untried(&ran));
        let is_forbidden =
            |seen: &Seen| seen.path().contains("admin") || (seen.method == "DELETE" && seen.path() == "/accounts/1");
        assert!(!mock.seen().iter().any(is_forbidden), "{way}");
        assert!(flags.is_empty() || mock.seen().iter().all(|seen| seen.path() != "/transfers"));
    }
    let mock = bank(0);
    let ran = scratch.restest(&format!("run api.json --url {} --budget 12s {}", mock.url, acting("loops"))).expect(4);
    assert!(untried(&ran).contains("in time") && ran.report()["totals"]["operationsReached"] == 4, "{}", ran.out);
}

fn hmac(key: &[u8], message: &[u8]) -> String {
    let padded =
        |pad: u8| Vec::from_iter(key.iter().copied().chain(std::iter::repeat(0)).take(64).map(|byte| byte ^ pad));
    let inner = Sha256::digest([&padded(0x36), message].concat());
    Sha256::digest([padded(0x5c), inner.to_vec()].concat()).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn an_api_that_wants_an_hmac_is_reached_and_replayed() {
    let parameters = json!([
        required("header", "X-Signature", json!({"type": "string"})),
        required("query", "q", json!({"type": "string"}))
    ]);
    let scratch = Scratch::with(json!({"/x": {"get": taking(parameters), "post": posting(json!({"type": "object"}))}}));
    let mock = Mock::start(|seen| {
        let time = seen.header("x-timestamp").unwrap_or("0");
        let is_recent = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().abs_diff(time.parse().unwrap()) < 300;
        let message = [format!("{}\n{}\n{time}\n", seen.method, seen.target).as_bytes(), &seen.body].concat();
        match seen.method.as_str() {
            _ if !is_recent || seen.header("x-signature") != Some(&hmac(b"CANARY-key", &message)) => Reply::status(401),
            "POST" => Reply::status(if seen.json().is_object() { 201 } else { 500 }),
            _ => Reply::status(if seen.target.contains("q=") { 200 } else { 400 }),
        }
    });
    let signer = format!("--plugin-cmd 'python3 {}/plugins/hmac/signer.py'", repository().display());
    let with_key = |arguments: String| scratch.shell(&format!("HMAC_KEY=CANARY-key restest {arguments} {signer}"));
    let ran =
        with_key(format!("run api.json --url {} --seed 1 --max-requests 300 --disposable --report pytest", mock.url))
            .expect(1);
    assert!(
        ran.findings().iter().all(|one| ["server-error POST /x", "lenient-input POST /x"].contains(&one.as_str()))
            && !ran.everything().contains("CANARY"),
        "{}",
        ran.out
    );
    assert!(
        list(&ran.report()["operations"])
            .iter()
            .all(|one| one["firstSuccessSeconds"].is_number() && one["replies"]["401"].is_null())
    );
    assert!(with_key("replay restest-out --disposable".into()).expect(1).out.contains("still there"));
    // Unsigned, a test would get a 401 and pass.
    assert!(!scratch.read("restest-out/test_restest.py").contains("def test_"));
    assert!(with_key("plugin test".into()).expect(0).out.contains("sign: each request"));
    scratch.restest(&format!("replay restest-out --disposable {}", acting("signer"))).expect(4);
    let before = mock.seen().len();
    assert!(
        scratch.run(&mock, 300, &acting("signer")).expect(4).err.contains("the signer failed")
            && mock.seen().len() == before
    );
}

/// Each key is good for forty requests, and is echoed.
fn keyed(header: &'static str) -> Mock {
    let mut uses = std::collections::HashMap::<String, u32>::new();
    Mock::start(move |seen| {
        let Some(key) = seen.header(header).filter(|key| key.contains("CANARY")) else { return Reply::status(401) };
        let count = uses.entry(key.into()).or_default();
        *count += 1;
        if *count > 40 { Reply::status(401) } else { Reply::json(200, json!({"echo": [key, seen.header("cookie")]})) }
    })
}

#[test]
fn what_a_login_gives_is_renewed_and_is_secret_even_from_other_plugins() {
    let (scratch, mock) = (reads(2), keyed("x-key"));
    let spy = format!(
        "--plugin-cmd 'python3 {}/tests/plugins/misbehave.py spy source,operator,oracle'",
        repository().display()
    );
    let ran = scratch.run(&mock, 200, &format!("{} {spy} --store --report har -vv", acting("login")));
    assert_eq!(ran.report()["totals"]["operationsReached"], 2);
    assert!(!ran.everything().contains("CANARY") && !scratch.read("").contains("CANARY"));
    let keys = std::collections::BTreeSet::from_iter(
        mock.seen().iter().filter_map(|seen| seen.header("x-key").map(String::from)),
    );
    assert!(keys.len() > 4 && keys.iter().any(|key| key.contains("bob")), "{keys:?}");
    scratch.run(&mock, 1, &format!("{} --auth-cmd 'echo a'", acting("login"))).refused(&["one way to log in"]);
}

#[test]
fn a_command_gives_the_credential_each_time_that_one_is_needed() {
    let (scratch, mock) = (reads(2), keyed("authorization"));
    scratch.write("token.sh", "echo x >> count; printf 'CAN%s-%s\\r\\n' ARY $(wc -l < count)");
    let ran = scratch.run(&mock, 200, "--auth-cmd 'sh token.sh' --store").expect(0);
    assert!(
        list(&ran.report()["operations"]).iter().all(|one| one["replies"]["401"].is_null())
            && !ran.everything().contains("CANARY")
    );
    assert_eq!(mock.seen()[0].header("authorization"), Some("Bearer CANARY-1"));
    for (command, why) in
        [("false", "failed"), ("true", "no credential"), ("no-such-program", "can't be started"), ("yes", "64 KiB")]
    {
        scratch.run(&mock, 1, &format!("--auth-cmd {command}")).refused(&[why]);
    }
}
