//! Exported tests, run by the real pytest and the real hurl.

use std::collections::BTreeSet;

use restest_demo::{Variant, serve};

use crate::support::*;

/// The ids of the causes whose tests failed, and of all that have one.
type Results = (BTreeSet<String>, BTreeSet<String>);

fn pytest(scratch: &Scratch, variables: &[(&str, &str)]) -> Results {
    let mut command = scratch.command("pytest");
    command
        .args(["-q", "-rA", "-p", "no:cacheprovider", "restest-out/test_restest.py"])
        .envs(variables.iter().copied());
    let ran = scratch.finish(command.output().unwrap());
    assert!(ran.code <= 1 && !ran.out.contains("Error: setting up failed"), "{}{}", ran.out, ran.err);
    let ids = |outcome: &str| -> BTreeSet<String> {
        let names = ran.out.lines().filter_map(|line| line.strip_prefix(outcome)?.split(' ').next());
        names.map(|name| name[name.len() - 12..].to_owned()).collect()
    };
    (ids("FAILED "), &ids("FAILED ") | &ids("PASSED "))
}

fn hurl(scratch: &Scratch, variables: &[(&str, &str)]) -> Results {
    let file = scratch.read("restest-out/findings.hurl");
    let command = file.lines().find_map(|line| line.strip_prefix("# Run: ")).unwrap();
    let mut shell = scratch.command("sh");
    shell.args(["-c", &format!("cd restest-out && {command}")]).envs(variables.iter().copied());
    let ran = scratch.finish(shell.output().unwrap());
    assert!([0, 3, 4].contains(&ran.code), "{}", ran.err);
    let heading = |(number, line): (usize, &str)| {
        let words: Vec<&str> = line.split(' ').collect();
        (words.len() > 4 && words[0] == "#" && words[2].len() == 12 && words[3] == "at")
            .then(|| (number, words[2].to_owned()))
    };
    let starts: Vec<(usize, String)> = file.lines().enumerate().filter_map(heading).collect();
    let lines =
        ran.err.split("findings.hurl:").skip(1).filter_map(|rest| rest.split(':').next()?.parse::<usize>().ok());
    let failed = lines.map(|line| starts.iter().rfind(|(start, _)| *start < line).expect(&ran.err).1.clone()).collect();
    (failed, starts.into_iter().map(|(_, id)| id).collect())
}

#[test]
fn exported_tests_fail_on_the_faulty_demo_and_pass_on_its_twin() {
    let scratch = Scratch::new();
    // The twin also fixes a fault that only a plugin finds, by refusing dates in the wrong order.
    let dates = "{POST /reservations: {body.startDate: [2001-01-01], body.endDate: [2099-01-01]}}";
    scratch.write("dates.yaml", format!("version: 1\nname: dates\nkeyedBy: operationAndParameter\nvalues: {dates}"));
    let more = "--dictionary dates.yaml --report pytest,hurl";
    let ran = scratch.restest(&format!("demo --seed 1 {} {more}", crate::demo::ENOUGH)).expect(0);
    let report = ran.report();
    let keys = crate::demo::keys(&report);
    for (name, runner) in [("pytest", pytest as fn(&Scratch, &[(&str, &str)]) -> Results), ("hurl", hurl)] {
        let (faulty, twin) = (serve(Variant::Faulty, 0).unwrap(), serve(Variant::Correct, 0).unwrap());
        let on = |url: String| runner(&scratch, &[&keys[..], &[("RESTEST_URL", &*url)]].concat());
        // The second time, what the first made is in the way.
        for _ in 0..2 {
            let (failed, all) = on(faulty.url());
            assert_eq!(failed, all, "{name}: {}", scratch.read("restest-out/test_restest.py"));
            let left_out = list(&report["causes"]).len() - all.len();
            assert!(left_out * 4 < all.len(), "{name} left out {left_out}");
            assert_eq!(ran.out.contains(&format!("--report {name} left out {left_out} cause")), left_out > 0);
            assert_eq!(on(twin.url()), (BTreeSet::new(), all), "{name}");
        }
    }
}

const NASTY: &str = "a\"\"\"b''' `c` {{getEnv}} {d} \\ $(touch pwned) #e\r\nimport os; os.system('touch pwned')\nGET http://x\n```\u{2028}é😀";

#[test]
fn text_from_servers_and_documents_stays_text() {
    let parameters = json!([
        required("path", "boxId", json!({"type": "string"})),
        required("query", NASTY, json!({"enum": [NASTY]}))
    ]);
    let mut opening = posting(json!({"type": "object", "required": [NASTY], "properties": {NASTY: {"enum": [NASTY]}}}));
    opening["parameters"] = parameters;
    let mut api = document(json!({"/boxes": {"post": taking(json!([]))}, "/boxes/{boxId}/open": {"post": opening}}));
    api["info"]["title"] = NASTY.into();
    api["servers"] = json!([{"url": "/v$1"}]);
    let start = |crash: u16| {
        let mut made = 0;
        Mock::start(move |seen| {
            made += u32::from(seen.path() == "/v$1/boxes");
            let is_as_documented = seen.json()[NASTY] == NASTY && seen.target.matches("getEnv").count() == 2;
            match seen.path() {
                "/v$1/boxes" => Reply::json(201, json!({"id": format!("it's \"{made}\" {{x}}")})),
                path if !path.contains("%22%20%7Bx%7D/open") => Reply::status(405),
                _ if is_as_documented => Reply::json(crash, json!({"message": format!("invalid value: {NASTY}")})),
                _ => Reply::status(415),
            }
        })
    };
    let (scratch, server) = (Scratch::with_document(&api), start(500));
    let report = scratch.run(&server, 400, "--report pytest,hurl,markdown").expect(1).report();
    let id = text(&report["causes"][0]["id"]).to_owned();
    for runner in [pytest as fn(&Scratch, &[(&str, &str)]) -> Results, hurl] {
        assert!(runner(&scratch, &[("RESTEST_URL", &start(500).url)]).0.contains(&id));
        let fixed = start(200);
        assert!(!runner(&scratch, &[("RESTEST_URL", &fixed.url)]).0.contains(&id));
        assert!(fixed.seen().iter().any(|seen| seen.json()[NASTY] == NASTY));
    }
    let explained = scratch.restest(&format!("explain {id}")).expect(0).out;
    assert!(scratch.shell(&explained).expect(0).out.starts_with("HTTP/1.1 500"), "{explained}");
    assert!(!scratch.path("pwned").exists() && !scratch.path("restest-out/pwned").exists());
    scratch.read_with("summary.py", "restest-out/summary.md getEnv");
}
