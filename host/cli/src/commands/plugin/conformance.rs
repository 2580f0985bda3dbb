//! The checks that every plugin should pass, the same for all three forms.

use std::sync::Arc;

use restest_document::Api;
use restest_generate::{Generator, Lane, Setup, Stream};
use restest_loader::{Failure, Plugin, State};
use restest_plan::Plan;
use restest_plugin_api::Request;
use restest_plugin_api::acting::{CheckTurn, Signature};
use restest_plugin_api::protocol::{Asked, Changes, Findings, Suggestions};
use restest_plugin_api::{Case, Content, Event, Interaction, Response, Value, json};
use restest_text::shortened;
use restest_wire::place::{Place, Root};

use crate::console;
use crate::exit::Exit;

const MOST_ASKED: usize = 400;
const MOST_SHOWN: usize = 25;

struct Trial<'a> {
    plugin: &'a Arc<Plugin>,
    api: &'a Arc<Api>,
    failures: u32,
    shown: usize,
}

/// Unless `is_its_api`, the document is only a stand-in, which needn't have a check's operations.
pub fn test(plugin: &Arc<Plugin>, api: &Arc<Api>, is_its_api: bool) -> Exit {
    let is_wanted = |position: &usize| {
        plugin
            .manifest
            .operations
            .as_ref()
            .is_none_or(|names| names.iter().any(|name| **name == *api.operations[*position].name))
    };
    let plan = Plan::read(&Plan::default_file(), &[]).expect("a test reads the default plan");
    let allowed: Vec<usize> = (0..api.operations.len()).filter(is_wanted).take(MOST_ASKED).collect();
    let mut generator = Generator::new(Setup::bare(api.clone(), &plan, &allowed));
    let draws = generator.testable.clone().into_iter().flat_map(|operation| (0..3).map(move |draw| (operation, draw)));
    let cases: Vec<Case> = draws
        .filter_map(|(operation, draw)| {
            generator.sample(0, operation, &mut Stream::new(operation as u64, Lane::Probe, draw)).ok()
        })
        .collect();
    let mut questions: Vec<Asked> = vec![];
    generator.foresee(|question| questions.extend((questions.len() < MOST_ASKED).then(|| question.into())));

    let mut trial = Trial { plugin, api, failures: 0, shown: 0 };
    trial
        .report(&format!("initialize: `{}` is a {} that speaks protocol 1", plugin.manifest.name, plugin.form), vec![]);
    trial.unknown_method();
    if plugin.provides("source") {
        trial.source(&questions);
    }
    if plugin.provides("operator") {
        trial.operator(&cases);
    }
    let interactions = interactions(api, &cases);
    if plugin.listens() {
        let mut listener = plugin.listener();
        interactions.iter().for_each(|interaction| listener.hear(&Event::Interaction(interaction.clone())));
    }
    if plugin.provides("oracle") {
        trial.oracle(&interactions);
    }
    plugin
        .manifest
        .checks
        .iter()
        .flatten()
        .filter(|_| plugin.provides("check"))
        .for_each(|name| trial.check(name, is_its_api));
    if plugin.provides("signer") {
        trial.signer(&interactions);
    }
    if plugin.provides("login") {
        trial.login();
    }
    trial.steadiness();
    console::line(&if trial.failures == 0 {
        "All checks passed.".into()
    } else {
        format!("{} failed.", restest_report::plural(trial.failures, "check"))
    });
    Exit::Errors.when(trial.failures > 0)
}

/// For each case: an acceptance that echoes it, and the replies that careless code trips on.
fn interactions(api: &Api, cases: &[Case]) -> Vec<Arc<Interaction>> {
    let mut all = vec![];
    for (position, case) in cases.iter().enumerate() {
        let echo = case.body.as_ref().map_or_else(|| "{}".into(), |body| body.value.to_string());
        let unusual =
            [Some((500, b"\xff\xfe".to_vec())), Some((400, b"not JSON".to_vec())), None][position % 3].clone();
        for reply in [Some((if case.method() == "POST" { 201 } else { 200 }, echo.into_bytes())), unusual] {
            let mut interaction = Interaction::default();
            (interaction.id, interaction.case) = (all.len() as u64 + 1, case.clone());
            interaction.request = restest_wire::encode(api, &Default::default(), case).unwrap_or_default();
            interaction.failure = reply.is_none().then(|| "the connection was lost".into());
            interaction.response = reply.map(|(status, body)| {
                Response::new(status, vec![("content-type".into(), "application/json".into())], Content::new(body))
            });
            all.push(Arc::new(interaction));
        }
    }
    all
}

impl Trial<'_> {
    fn report(&mut self, check: &str, problems: Vec<String>) {
        self.failures += u32::from(!problems.is_empty());
        console::line(&format!("{}  {check}", if problems.is_empty() { "ok  " } else { "FAIL" }));
        problems
            .iter()
            .take(5)
            .flat_map(|problem| problem.lines())
            .for_each(|line| _ = console::line(&format!("        {}", shortened(line, 200))));
        self.shown = 0;
    }

    fn show(&mut self, answer: &str) {
        self.shown += 1;
        if self.shown <= MOST_SHOWN {
            console::line(&format!("      {}", shortened(answer, 150)));
        }
    }

    /// Every call carries a member from a later protocol, which a plugin must ignore.
    fn call<T: serde::de::DeserializeOwned + Send + 'static>(
        &self,
        method: &'static str,
        mut params: Value,
    ) -> Result<T, Failure> {
        params["addedLater"] = json!({"ignore": "this"});
        self.plugin.call(method, params.to_string())
    }

    fn unknown_method(&mut self) {
        let problem = match self.call::<Value>("noSuchMethod", json!({})) {
            Err(Failure::Broken(_)) => self.plugin.trouble(),
            Ok(_) | Err(Failure::Refused(_)) => None,
        };
        self.report("an unknown method is answered", Vec::from_iter(problem));
    }

    /// With no API to answer, only its first turn can be tried.
    fn check(&mut self, name: &str, is_its_api: bool) {
        let first_turn =
            || self.call::<CheckTurn>("check", json!({"name": name, "steps": []})).map_err(Failure::reason);
        let problems = match (first_turn(), first_turn()) {
            (Err(why), _) | (_, Err(why)) => vec![why],
            (Ok(one), Ok(other)) if json!(one) != json!(other) => {
                vec!["it asks for other calls each time; its turns must follow from the steps alone".into()]
            }
            (Ok(CheckTurn { untried: Some(why), .. }), _) => {
                self.show(&format!("it gives up: {why}"));
                vec![]
            }
            (Ok(turn), _) if turn.calls.is_empty() => vec!["it sends nothing".into()],
            (Ok(turn), _) => {
                turn.calls.iter().for_each(|call| self.show(&format!("{} {}", call.operation, json!(call.values))));
                let slip = restest_checks::vet(self.api, turn.calls).err();
                if slip.is_some() && !is_its_api {
                    self.show("that doesn't fit the demo; give --document to have it checked");
                }
                Vec::from_iter(slip.filter(|_| is_its_api))
            }
        };
        self.report(&format!("check `{name}`: its first turn is sound, and the same each time"), problems);
    }

    fn signer(&mut self, interactions: &[Arc<Interaction>]) {
        let sign = |one: &Arc<Interaction>| {
            let Request { method, url, headers, body, .. } = &one.request;
            let asked = json!({"method": method, "url": format!("http://localhost{url}"), "headers": headers, "body": body, "time": 1.7e9});
            match self.call::<Signature>("sign", asked) {
                Ok(signature) => (signature.headers.is_empty() && signature.query.is_empty())
                    .then(|| format!("it adds nothing to {}", one.case.operation)),
                Err(failure) => Some(failure.reason()),
            }
        };
        let problems = interactions.iter().take(MOST_SHOWN).filter_map(sign).collect();
        self.report("sign: each request gets a header or a query parameter", problems);
    }

    fn login(&mut self) {
        let logins = crate::plugin_roles::logins(self.plugin).into_iter().map(|(_, provider)| (provider.ask)());
        let problems = logins.filter_map(|outcome| {
            outcome.map_or_else(Some, |given| given.keys.is_empty().then(|| "it gave no credential".into()))
        });
        self.report("login: each user gets a credential, which isn't shown", problems.collect());
    }

    fn steadiness(&mut self) {
        // A last round trip, so that a program has read its notifications before it is judged.
        let _ = self.call::<Value>("noSuchMethod", json!({}));
        self.report(
            "it never had to be restarted",
            Vec::from_iter(self.plugin.trouble().filter(|_| self.plugin.state() != State::Ok)),
        );
    }

    fn source(&mut self, questions: &[Asked]) {
        let (mut problems, mut answered) = (vec![], 0);
        for (random, question) in questions.iter().enumerate() {
            let Asked { operation, place, .. } = question;
            let answer = match self.call::<Suggestions>(
                "suggest",
                json!({"question": question, "count": 4, "random": (1_u64 << 53) - 1 - random as u64}),
            ) {
                Ok(answer) => answer,
                Err(Failure::Refused(_)) => continue,
                Err(failure) => {
                    problems.push(format!("{operation} {place}: {}", failure.reason()));
                    break;
                }
            };
            let rows = answer.rows.unwrap_or_default();
            let values: Vec<(&String, &Value)> =
                answer.values.iter().map(|value| (place, value)).chain(rows.iter().flatten()).collect();
            let fits = |(place, value): &(&String, &Value)| {
                let place =
                    self.api.operation(operation).and_then(|operation| Place::parse(self.api, operation, place).ok());
                place.is_some_and(|place| place.schema().is_none_or(|schema| self.api.schemas.accepts(schema, value)))
            };
            if !values.is_empty() {
                let unusable = if values.iter().all(fits) { "" } else { "(some break the schema, and won't be sent) " };
                answered += 1;
                self.show(&format!(
                    "{operation} {place}: {unusable}{}",
                    if rows.is_empty() { json!(answer.values) } else { json!(rows) }
                ));
            }
        }
        self.report(&format!("suggest: it has values for {answered} of {} places", questions.len()), problems);
    }

    fn operator(&mut self, cases: &[Case]) {
        let (mut problems, mut count) = (vec![], 0);
        for (random, case) in cases.iter().enumerate() {
            let changes = match self.call::<Changes>("mutate", json!({"case": case, "random": random})) {
                Ok(answer) => answer.changes,
                Err(Failure::Refused(_)) => continue,
                Err(failure) => {
                    problems.push(format!("{}: {}", case.operation, failure.reason()));
                    break;
                }
            };
            for change in changes {
                count += 1;
                self.show(&format!("{} {}: {}", case.operation, change.place, change.description));
                let has_place = self
                    .api
                    .operation(&case.operation)
                    .and_then(|operation| Root::of(operation, &change.place))
                    .is_some();
                problems.extend((!has_place).then(|| format!("{} has no place `{}`", case.operation, change.place)));
                problems.extend(
                    (change.remove == change.value.is_some())
                        .then(|| format!("the change to `{}` needs either `value` or `remove: true`", change.place)),
                );
            }
        }
        self.report(&format!("mutate: it proposes {count} changes to {} cases", cases.len()), problems);
    }

    fn oracle(&mut self, interactions: &[Arc<Interaction>]) {
        let mut problems = vec![];
        for interaction in interactions {
            let about = format!(
                "{} answered {}",
                interaction.case.operation,
                interaction.status().map_or_else(|| "nothing".into(), |status| status.to_string())
            );
            match self.call::<Findings>("judge", json!({"interaction": interaction})) {
                Ok(answer) => answer
                    .findings
                    .iter()
                    .for_each(|finding| self.show(&format!("{about}: {}: {}", finding.kind, finding.message))),
                // In a run, this reply would be unjudged and the exit code 4.
                Err(failure) => problems.push(format!("{about}: {}", failure.reason())),
            }
        }
        self.report(
            &format!("judge: it has a verdict on {} made-up replies, odd ones too", interactions.len()),
            problems,
        );
    }
}
