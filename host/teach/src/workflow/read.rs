//! Reads an Arazzo file. A workflow that can't be run is left out with a notice, and the rest are kept.

use restest_document::{Api, MediaKind, Operation, essence};
use restest_plugin_api::Location;
use restest_text::{Entry, Parsed, Problem, child, key, nearest, scalar_text, steps};
use serde_json::Value;

use super::expression::is_selector;
use super::{Action, ActionKind, Criterion, Expression, Parameter, Payload, Step, Target, Workflow, Written};

const MOST_WORKFLOWS: usize = 500;
const MOST_STEPS: usize = 100;

struct Reader<'a> {
    api: &'a Api,
    root: &'a Value,
    notices: Vec<String>,
}

/// The workflows of the files, and the notices. One may call another of any file.
pub fn read_workflows(files: &[Parsed], api: &Api) -> Result<(Vec<Workflow>, Vec<String>), Problem> {
    let (mut workflows, mut notices) = (Vec::<Workflow>::new(), vec![]);
    for file in files {
        let root = Entry::root(file);
        let version =
            root.get("arazzo").ok_or_else(|| root.problem("has no `arazzo` member; write `arazzo: 1.1.0`"))?;
        if scalar_text(version.value).is_none_or(|number| number.split('.').next() != Some("1")) {
            return Err(version.problem(format!("version {} can't be read; use Arazzo 1.0 or 1.1", version.shown())));
        }
        let advice = "an Arazzo file needs `workflows`, a list";
        let listed = root.get("workflows").ok_or_else(|| root.problem(advice))?.elements(advice)?;
        if listed.len() > MOST_WORKFLOWS {
            return Err(root.problem(format!("has more than the limit of {MOST_WORKFLOWS} workflows")));
        }
        let mut reader = Reader { api, root: root.value, notices: vec![] };
        for entry in listed {
            match reader.workflow(&entry) {
                Ok(new) if workflows.iter().all(|known| known.id != new.id) => workflows.push(new),
                Ok(new) => notices.push(
                    entry.problem(format!("another workflow is called `{}`; this one is left out", new.id)).to_string(),
                ),
                Err(problem) => notices.push(format!("{problem}; the workflow is left out")),
            }
        }
        notices.append(&mut reader.notices);
    }
    while let Some((position, lacking)) =
        workflows.iter().enumerate().find_map(|(at, one)| Some((at, lacking(one, &workflows)?)))
    {
        notices.push(format!(
            "`{}` needs the workflow `{lacking}`, which can't be run; it is left out",
            workflows.remove(position).id
        ));
    }
    Ok((workflows, notices))
}

fn lacking(workflow: &Workflow, all: &[Workflow]) -> Option<String> {
    let called =
        workflow.steps.iter().filter_map(|step| if let Target::Workflow(id) = &step.target { Some(id) } else { None });
    let actions = workflow.steps.iter().flat_map(|step| step.on_success.iter().chain(&step.on_failure));
    let mut needed = called.chain(&workflow.depends_on).chain(actions.filter_map(|action| action.workflow.as_ref()));
    needed.find(|id| all.iter().all(|known| known.id != **id)).cloned()
}

fn list<'a>(holder: &Entry<'a>, name: &str) -> Vec<Entry<'a>> {
    holder.get(name).filter(|entry| !entry.value.is_null()).map(|entry| entry.one_or_more()).unwrap_or_default()
}

/// A name, less the source description that it is said to be in.
fn unqualified(name: &str) -> &str {
    name.strip_prefix("$sourceDescriptions.").and_then(|rest| rest.split_once('.')).map_or(name, |(_, name)| name)
}

impl<'a> Reader<'a> {
    fn note(&mut self, entry: &Entry<'_>, message: String) {
        self.notices.push(entry.problem(message).to_string());
    }

    fn workflow(&mut self, entry: &Entry<'a>) -> Result<Workflow, Problem> {
        let id = entry.value["workflowId"].as_str().ok_or_else(|| entry.problem("a workflow needs a `workflowId`"))?;
        let listed = list(entry, "steps");
        if !(1..=MOST_STEPS).contains(&listed.len()) {
            return Err(entry.problem(format!("a workflow needs from 1 to {MOST_STEPS} `steps`")));
        }
        let steps = listed.iter().map(|step| self.step(id, entry, step)).collect::<Result<Vec<_>, _>>()?;
        for (step, entry) in steps.iter().zip(&listed) {
            check_references(step, &steps).map_err(|why| entry.problem(why))?;
        }
        let properties = self.followed(&entry.value["inputs"])["properties"].as_object().into_iter().flatten();
        let stated = |schema: &'a Value| {
            ["/const", "/default", "/examples/0", "/example", "/enum/0"]
                .iter()
                .find_map(|at| self.followed(schema).pointer(at))
        };
        let stated_inputs =
            properties.filter_map(|(name, schema)| Some((name.clone(), stated(schema)?.clone()))).collect();
        Ok(Workflow {
            id: id.into(),
            stated_inputs,
            depends_on: list(entry, "dependsOn")
                .iter()
                .filter_map(|one| Some(unqualified(one.value.as_str()?).into()))
                .collect(),
            outputs: self.outputs(entry),
            steps,
        })
    }

    /// What a `$ref` or a `reference` names in the file, or else the value itself.
    fn followed(&self, value: &'a Value) -> &'a Value {
        let by_pointer = value["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        let by_name = || {
            let (section, name) = value["reference"].as_str()?.strip_prefix("$components.")?.split_once('.')?;
            self.root["components"][section].get(name)
        };
        by_pointer.or_else(by_name).unwrap_or(value)
    }

    fn outputs(&mut self, holder: &Entry<'a>) -> Vec<(String, Written)> {
        let mut outputs = vec![];
        for (name, entry) in holder.get("outputs").and_then(|outputs| outputs.members("").ok()).unwrap_or_default() {
            match Written::read(entry.value) {
                Ok(written) => outputs.push((name.into(), written)),
                Err(why) => self.note(&entry, format!("{why}; the output `{name}` is left out")),
            }
        }
        outputs
    }

    fn target(&self, step: &Value) -> Result<Target, String> {
        let operations = &self.api.operations;
        if let Some(id) = step["workflowId"].as_str() {
            return Ok(Target::Workflow(unqualified(id).into()));
        }
        if let Some(id) = step["operationId"].as_str().map(unqualified) {
            let near = || {
                nearest(id, operations.iter().filter_map(|one| one.id.as_deref()))
                    .map(|near| format!("; the nearest is `{near}`"))
            };
            let called = |id: &str| operations.iter().position(|one| one.is_called(id));
            let mut sources = self.root["sourceDescriptions"].as_array().into_iter().flatten();
            let in_source = |source: &Value| called(id.strip_prefix(source["name"].as_str()?)?.strip_prefix('.')?);
            let position = called(id).or_else(|| sources.find_map(in_source));
            return position
                .map(Target::Operation)
                .ok_or_else(|| format!("the document has no operation `{id}`{}", near().unwrap_or_default()));
        }
        let written = step["operationPath"]
            .as_str()
            .ok_or("a step needs an `operationId`, an `operationPath` or a `workflowId`")?;
        let pointer =
            percent_encoding::percent_decode_str(written.rsplit('#').next().unwrap_or_default()).decode_utf8_lossy();
        // One that stops at a path means its only operation.
        let is_named = |one: &Operation| {
            one.pointer == pointer || one.pointer.rsplit_once('/').is_some_and(|(path, _)| path == pointer)
        };
        match Vec::from_iter((0..operations.len()).filter(|position| is_named(&operations[*position])))[..] {
            [only] => Ok(Target::Operation(only)),
            _ => Err(format!("`{written}` doesn't name one operation of the document")),
        }
    }

    fn step(&mut self, workflow_id: &str, workflow: &Entry<'a>, entry: &Entry<'a>) -> Result<Step, Problem> {
        let id = entry.value["stepId"].as_str().ok_or_else(|| entry.problem("a step needs a `stepId`"))?;
        let target = self.target(entry.value).map_err(|why| entry.problem(why))?;
        let operation =
            if let Target::Operation(position) = target { Some(&self.api.operations[position]) } else { None };
        let mut parameters: Vec<Parameter> = vec![];
        let shared = list(workflow, "parameters").into_iter().map(|one| (one, false));
        for (written, is_own) in shared.chain(list(entry, "parameters").into_iter().map(|one| (one, true))) {
            match self.parameter(written.value, operation).map_err(|why| written.problem(why))? {
                Some(new) => {
                    parameters.retain(|known| known.place != new.place);
                    parameters.push(new);
                }
                None if is_own => self.note(
                    &written,
                    "the operation has no such parameter, so it isn't sent; --overlay can add it".into(),
                ),
                None => {}
            }
        }
        let body = entry
            .get("requestBody")
            .zip(operation)
            .map(|(body, operation)| payload(body.value, operation).map_err(|why| body.problem(why)));
        let mut criteria = vec![];
        for criterion in list(entry, "successCriteria") {
            match Criterion::read(criterion.value) {
                Ok(read) => criteria.push(read),
                Err(why) => self.note(&criterion, format!("{why}; it isn't checked")),
            }
        }
        let actions = |own: &str, shared: &str| {
            let all = list(entry, own).into_iter().chain(list(workflow, shared));
            let mut actions = all
                .map(|one| action(self.followed(one.value)).map_err(|why| one.problem(why)))
                .collect::<Result<Vec<_>, _>>()?;
            let mut names = foldhash::HashSet::default();
            actions.retain(|action| action.name.is_empty() || names.insert(action.name.clone()));
            Ok::<_, Problem>(actions)
        };
        Ok(Step {
            id: id.into(),
            role: format!("{workflow_id}.{id}").leak(),
            target,
            parameters,
            body: body.transpose()?,
            criteria,
            on_success: actions("onSuccess", "successActions")?,
            on_failure: actions("onFailure", "failureActions")?,
            outputs: self.outputs(entry),
        })
    }

    /// `None` for one that the operation can't take.
    fn parameter(&self, written: &'a Value, operation: Option<&Operation>) -> Result<Option<Parameter>, String> {
        let shared = self.followed(written);
        let name = shared["name"].as_str().ok_or("a parameter needs a `name`, or a `reference` to one that has it")?;
        let value = Written::read(written.get("value").unwrap_or(&shared["value"]))?;
        let Some(operation) = operation else {
            return Ok(Some(Parameter { place: name.into(), location: None, value }));
        };
        let wanted = shared["in"].as_str();
        let there =
            || operation.parameters.iter().filter(|one| wanted.is_none_or(|wanted| one.location.as_str() == wanted));
        let declared = there().find(|one| one.name == name).or_else(|| there().find(|one| key(&one.name) == key(name)));
        Ok(match declared {
            Some(declared) => {
                Some(Parameter { place: declared.place.clone(), location: Some(declared.location), value })
            }
            None => (wanted == Some("header")).then(|| Parameter {
                place: format!("header:{name}"),
                location: Some(Location::Header),
                value,
            }),
        })
    }
}

fn action(value: &Value) -> Result<Action, String> {
    let kind = match value["type"].as_str() {
        Some("end") => ActionKind::End,
        Some("goto") => ActionKind::Goto,
        Some("retry") => ActionKind::Retry {
            after_seconds: value["retryAfter"].as_f64().unwrap_or(0.0).clamp(0.0, 3600.0),
            limit: value["retryLimit"].as_u64().unwrap_or(1),
        },
        _ => return Err("an action's `type` is end, goto or retry".into()),
    };
    let text = |name: &str| value[name].as_str().map(|text| unqualified(text).to_owned());
    let criteria = value["criteria"].as_array().into_iter().flatten().map(Criterion::read).collect::<Result<_, _>>()?;
    Ok(Action {
        name: text("name").unwrap_or_default(),
        kind,
        step: text("stepId"),
        workflow: text("workflowId"),
        criteria,
    })
}

fn payload(body: &Value, operation: &Operation) -> Result<Payload, String> {
    let all = operation
        .body
        .as_ref()
        .map(|body| &body.media)
        .ok_or("the operation takes no body; --overlay can give it one")?;
    let wanted = body["contentType"].as_str().map(essence);
    let media = all.iter().find(|media| Some(essence(&media.media_type)) == wanted).unwrap_or(&all[0]);
    let mut frame = body.get("payload").cloned();
    if let Some(Value::String(text)) = &frame
        && Expression::parse(text).is_none()
    {
        frame = match MediaKind::of(&media.media_type) {
            MediaKind::Json => Some(templated_json(text).ok_or("the payload is not JSON")?),
            MediaKind::Form => Some(url::form_urlencoded::parse(text.trim().as_bytes()).into_owned().collect()),
            _ => frame,
        };
    }
    let mut parts = vec![];
    if let Some(frame) = &mut frame {
        take_parts(frame, "", &mut parts)?;
    }
    for replacement in body["replacements"].as_array().into_iter().flatten() {
        let target = replacement["target"].as_str().unwrap_or_default();
        let is_plain = |dotted: &&str| !dotted.contains(['*', '?', ':']) && !dotted.contains("..");
        let pointer = if target.starts_with('/') {
            Some(target.into())
        } else {
            target.strip_prefix('$').filter(is_plain).map(Expression::pointer)
        };
        let pointer = pointer.filter(|pointer| steps(pointer).count() <= MOST_STEPS);
        let pointer = pointer.ok_or_else(|| {
            format!("the replacement's target `{target}` is not a JSON Pointer, or a JSONPath to one member")
        })?;
        parts.retain(|(known, _)| *known != pointer);
        parts.push((pointer, Written::read(&replacement["value"])?));
    }
    Ok(Payload { media_type: media.media_type.clone(), frame, parts })
}

/// JSON written as text may have an expression in braces where a whole value goes.
fn templated_json(text: &str) -> Option<Value> {
    let pattern = regex::Regex::new(r#""(?:[^"\\]|\\.)*"|\{\$[^{}"]+\}"#).ok()?;
    let quoted = |found: &regex::Captures<'_>| {
        if found[0].starts_with('"') { found[0].to_owned() } else { format!("\"{}\"", &found[0]) }
    };
    serde_json::from_str(&pattern.replace_all(text, quoted)).ok()
}

fn take_parts(value: &mut Value, pointer: &str, parts: &mut Vec<(String, Written)>) -> Result<(), String> {
    match value {
        _ if value.is_string() || is_selector(value) => match Written::read(value)? {
            Written::Literal(_) => {}
            part => {
                parts.push((pointer.into(), part));
                *value = Value::Null;
            }
        },
        Value::Object(members) => {
            members.iter_mut().try_for_each(|(name, member)| take_parts(member, &child(pointer, name), parts))?
        }
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(at, item)| take_parts(item, &format!("{pointer}/{at}"), parts))?,
        _ => {}
    }
    Ok(())
}

/// A slip in a name would otherwise be reported as the API's fault.
fn check_references(step: &Step, all: &[Step]) -> Result<(), String> {
    let named = |id: &str| {
        let near = nearest(id, all.iter().map(|one| one.id.as_str())).unwrap_or_default();
        all.iter().find(|one| one.id == id).ok_or_else(|| format!("no step is called `{id}`; the nearest is `{near}`"))
    };
    for id in step.on_success.iter().chain(&step.on_failure).filter_map(|action| action.step.as_ref()) {
        named(id)?;
    }
    let parts = step.body.iter().flat_map(|body| &body.parts).map(|(_, part)| part);
    let sent = step.parameters.iter().map(|parameter| &parameter.value).chain(parts).flat_map(Written::expressions);
    for expression in sent.chain(step.criteria.iter().flat_map(|criterion| criterion.condition.expressions())) {
        if let Expression::StepOutput { step: id, rest } = expression {
            let giver = named(id)?;
            if Expression::look_up(rest, &giver.outputs).is_none() && matches!(giver.target, Target::Operation(_)) {
                return Err(format!("the step `{id}` has no output `{rest}`"));
            }
        }
    }
    Ok(())
}
