//! `--workflow`: Arazzo's steps, actions and criteria, as a check like any other.

use crate::support::*;

/// Orders that are paid and then shipped. `fault` says what goes wrong.
fn shop(fault: &'static str) -> Mock {
    let mut orders: Vec<(Value, &str, u32)> = vec![];
    Mock::start(move |seen| {
        let (parts, sent) = (Vec::from_iter(seen.path().split('/').skip(2)), seen.json());
        if seen.method == "POST" && seen.header("content-type") != Some("application/json") {
            return Reply::status(415);
        } else if parts.is_empty() {
            let is_taken = orders.iter().any(|(order, ..)| order["name"] == sent["name"]);
            if !sent["name"].is_string()
                || !sent["count"].as_u64().is_some_and(|count| (1..=9).contains(&count))
                || is_taken
            {
                return Reply::status(if is_taken { 409 } else { 400 });
            }
            orders.push((sent, "new", 0));
            return Reply::json(201, json!({"id": orders.len(), "bill": {"text": format!("B{}x", orders.len() * 31)}}));
        }
        let id = parts[0].parse::<usize>().unwrap_or(0);
        let Some((order, state, reads)) = orders.get_mut(id.wrapping_sub(1)) else { return Reply::status(404) };
        match (parts.get(1), *state) {
            (Some(&"pay"), "new") if sent["voucher"] != format!("B{}x", id * 31) => return Reply::status(400),
            (Some(&"pay"), "new") if !sent["note"].is_string() => {
                return Reply::status(if fault == "crash" { 500 } else { 400 });
            }
            (Some(&"pay"), "new") => *state = "paid",
            (Some(_), _) => return Reply::status(409),
            (None, "paid") if *reads == 1 && fault != "stuck" => *state = "shipped",
            (None, "paid") => *reads += 1,
            _ => {}
        }
        let count = if fault == "count" && *state == "shipped" { json!(0) } else { order["count"].clone() };
        Reply::json(200, json!({"id": id, "state": state, "count": count}))
    })
}

const WORKFLOWS: &str = "
arazzo: 1.1.0
components:
  failureActions:
    again: {name: again, type: retry, retryLimit: 3}
workflows:
  - workflowId: place
    steps:
      - stepId: create
        operationPath: '{$sourceDescriptions.api.url}#/paths/~1orders/post'
        requestBody: {payload: {name: $inputs.name, count: $inputs.count}}
        successCriteria: [{condition: $statusCode == 201}]
        outputs:
          id: $response.body#/id
          bill: {context: $response.body, selector: $..text, type: jsonpath}
          count: $request.body#/count
    outputs: {id: $steps.create.outputs.id, bill: $steps.create.outputs.bill, count: $steps.create.outputs.count}
  - workflowId: buy
    steps:
      - {stepId: order, workflowId: place}
      - stepId: pay
        operationId: $sourceDescriptions.api.pay
        parameters: [{name: id, in: path, value: $steps.order.outputs.id}]
        requestBody:
          payload: '{\"note\": \"thanks\", \"voucher\": null}'
          replacements: [{target: /voucher, value: $steps.order.outputs.bill}]
        successCriteria: [{condition: $statusCode == 200}]
      - stepId: track
        operationId: read
        parameters: [{name: id, in: path, value: $steps.order.outputs.id}]
        successCriteria:
          - condition: $response.body#/state == 'shipped'
          - condition: $response.body#/count == $steps.order.outputs.count
        onFailure: [{reference: $components.failureActions.again}]
";

fn scratch() -> Scratch {
    let (any, id) = (json!({"type": "string"}), json!([required("path", "id", json!({"type": "integer"}))]));
    let order = json!({"type": "object", "required": ["name", "count"], "properties": {"name": any, "count": {"type": "integer", "minimum": 1, "maximum": 9}}});
    let mut pay = posting(
        json!({"type": "object", "required": ["voucher", "note"], "properties": {"voucher": any, "note": any}}),
    );
    let mut read = taking(json!([]));
    (pay["operationId"], read["operationId"]) = ("pay".into(), "read".into());
    let scratch = Scratch::with(json!({
        "/orders": {"post": posting(order)}, "/orders/{id}": {"parameters": id, "get": read}, "/orders/{id}/pay": {"parameters": id, "post": pay},
    }));
    scratch.write("w.yaml", format!("\u{feff}{WORKFLOWS}"));
    scratch
}

fn untried(ran: &Ran) -> String {
    named(&ran.report()["checks"], "name", "workflow")["untried"].to_string()
}

#[test]
fn a_sound_api_passes_and_each_fault_is_confirmed_replayed_and_exported() {
    let scratch = scratch();
    let sound = scratch.run(&shop(""), 600, "--workflow w.yaml").expect(0);
    assert_eq!((sound.findings(), untried(&sound)), (vec![], "[]".into()));
    for (fault, words) in [("stuck", "'shipped'`, with \"paid\""), ("count", "outputs.count`, with 0 and")] {
        let ran = scratch.run(&shop(fault), 600, "--workflow w.yaml --store --report pytest").expect(1);
        let finding = named(&ran.report()["findings"], "kind", "workflow-failed").clone();
        assert!(
            finding["confirmed"] == true && finding["code"] == 939 && text(&finding["message"]).contains(words),
            "{finding}"
        );
        scratch.restest("recheck restest-out --out again").expect(1);
        assert_eq!(scratch.json("again/report.json")["findings"][0]["id"], finding["id"]);
        for (fault, code) in [(fault, 1), ("", 0)] {
            let empty = shop(fault);
            scratch.restest(&format!("replay restest-out --url {}", empty.url)).expect(code);
            scratch
                .shell(&format!(
                    "RESTEST_URL={} no_proxy=127.0.0.1 python3 -m pytest -q restest-out/test_restest.py",
                    empty.url
                ))
                .expect(code);
        }
    }
}

#[test]
fn a_step_is_broken_with_those_before_it_as_its_set_up() {
    let scratch = scratch();
    let ran = scratch.run(&shop("crash"), 1500, "--workflow w.yaml").expect(1);
    assert_eq!(ran.findings(), ["server-error POST /orders/{id}/pay"]);
    let empty = shop("crash");
    scratch.restest(&format!("replay restest-out --url {}", empty.url)).expect(1);
}

#[test]
fn what_is_not_the_apis_fault_is_untried_and_the_safe_default_holds() {
    let scratch = scratch();
    scratch.write("fixed.yaml", WORKFLOWS.replace("$inputs.name", "Rex"));
    let mock = shop("");
    assert_eq!(
        untried(&scratch.run(&mock, 600, "--workflow fixed.yaml").expect(0)).matches("is there already").count(),
        1
    );
    assert_eq!(
        untried(&scratch.run(&mock, 600, "--workflow fixed.yaml --disposable").expect(0))
            .matches("is there already")
            .count(),
        2
    );

    scratch.write("theirs.yaml", WORKFLOWS.replace("in: path, value: $steps.order.outputs.id", "in: path, value: 1"));
    let before = mock.seen().len();
    assert!(untried(&scratch.run(&mock, 200, "--workflow theirs.yaml").expect(0)).contains("--disposable"));
    assert!(mock.seen()[before..].iter().all(|seen| seen.path() != "/orders/1/pay"));
    assert!(untried(&scratch.run(&mock, 100, "--workflow w.yaml --exclude pay").expect(0)).contains("is excluded"));

    scratch.write("loop.yaml", "arazzo: 1.0.1\nworkflows:\n- {workflowId: a, steps: [{stepId: s, operationId: POST /orders, onSuccess: [{name: n, type: goto, stepId: s}]}]}");
    assert!(untried(&scratch.run(&shop(""), 900, "--workflow loop.yaml").expect(0)).contains("200 requests"));
}

#[test]
fn the_spellings_of_the_drafts_are_read() {
    let scratch = scratch();
    let drafted =
        WORKFLOWS.replace("$steps.order.outputs.", "$steps.order.").replace("$sourceDescriptions.api.", "api.");
    let ran = scratch
        .write("w.yaml", drafted + "sourceDescriptions: [{name: api}]")
        .run(&shop("count"), 300, "--workflow w.yaml")
        .expect(1);
    assert_eq!(ran.findings(), ["workflow-failed GET /orders/{id}"]);
}

#[test]
fn a_slip_costs_only_its_workflow_and_gets_its_line() {
    let scratch = scratch();
    let rows = [
        ("api.pay", "api.pya", "w.yaml:21: the document has no operation `pya`; the nearest is `pay`"),
        ("$steps.order.outputs.bill", "$steps.odrer.outputs.bill", "the nearest is `order`"),
        ("workflowId: place}", "workflowId: plaice}", "needs the workflow `plaice`"),
    ];
    for (right, wrong, notice) in rows {
        let checked = scratch.write("w.yaml", WORKFLOWS.replace(right, wrong)).check("api.json --workflow w.yaml");
        assert!(checked["workflows"] == json!(["place"]) && text(&checked["notices"][0]).contains(notice), "{checked}");
    }
    scratch
        .write("w.yaml", "openapi: 3.1.0")
        .restest("check api.json --workflow w.yaml")
        .refused(&["--workflow w.yaml", "`arazzo`"]);
}
