//! Makes one edit to a case, and checks its intent against the bytes that would be sent.

use restest_document::Operation;
use restest_plugin_api::{Action, Case, Change, Edit, Intent, Interaction, Origin, Parameter, Value};
use restest_wire::place::{Place, Root, after};
use restest_wire::reread::broken_keyword;

use crate::build::Builder;
use restest_plugin_api::Operator;

/// The base with one edit made, if the edit's intent is true of the bytes that would be sent.
pub fn apply(
    builder: &Builder,
    operation: &Operation,
    base: &Interaction,
    named: &NamedOperator,
    edit: Edit,
    may_be_invalid: bool,
) -> Option<Case> {
    let api = &builder.api;
    let mut case = base.case.clone();
    let mut change = Change::default();
    (change.operator, change.of, change.harmless) = (named.name.clone(), Some(base.id), edit.harmless);
    (change.place, change.description, change.inside, case.intent) =
        (edit.place, edit.description, edit.inside, edit.intent);
    match edit.action {
        Action::Credentials(credentials) => case.credentials = credentials,
        Action::Label(label) => (case.body.as_mut()?.labelled, change.keyword) = (Some(label), Some("content".into())),
        Action::Raw(text) => {
            let body = case.body.as_mut()?;
            // Where `{}` would do, no body at all says the same.
            let media = operation.media(&body.media_type)?;
            change.harmless |= text.is_empty() && api.schemas.accepts(media.schema, &Value::Object(Default::default()));
            change.keyword = Some(if text.is_empty() { "required" } else { "syntax" }.into());
            body.raw = Some(text);
        }
        action => {
            let root = Root::of(operation, &change.place)?;
            change.pointer = edit
                .pointer
                .or_else(|| Place::parse(api, operation, &change.place).ok().map(|place| place.pointer()))?;
            change_value(&mut case, &root, &change, action, named)?;
            let broken_in = |case: &Case| {
                let by_rule =
                    || crate::rules::is_broken(api, operation, case).then_some(restest_document::rules::KEYWORD);
                broken_keyword(api, operation, case, &root).or_else(by_rule)
            };
            let broken = broken_in(&case);
            let was_valid = || broken_in(&base.case).is_none();
            match (case.intent, broken) {
                (Intent::RefusalExpected, _) if named.is_plugin => {}
                (Intent::RefusalExpected, Some(_)) if was_valid() => {}
                (Intent::RefusalExpected, _) => return None,
                (Intent::Acceptable, Some(_)) if named.is_plugin => case.intent = Intent::Unknown,
                (_, Some(_)) if !named.is_plugin && !may_be_invalid => return None,
                _ => {}
            }
            change.keyword = broken.filter(|_| case.intent == Intent::RefusalExpected).map(Into::into);
        }
    }
    case.change = Some(change);
    Some(case)
}

fn change_value(case: &mut Case, root: &Root, change: &Change, action: Action, named: &NamedOperator) -> Option<()> {
    case.origins.retain(|place, _| after(place, &change.place).is_none());
    match action {
        Action::Set(value) => {
            let is_same = root.get(case).and_then(|whole| whole.pointer(&change.pointer)) == Some(&value);
            (!is_same && restest_wire::sendable(root.location, &value) && root.set(case, &change.pointer, value))
                .then_some(())?;
            let source =
                if named.name == "awkwardValue" { "awkward".into() } else { format!("operator:{}", named.name) };
            case.origins.insert(change.place.clone(), Origin::new(source, None));
        }
        Action::Remove => _ = root.remove(case, &change.pointer)?,
        Action::Move(location) => {
            let value = root.remove(case, "").filter(|value| restest_wire::sendable(location, value))?;
            case.parameter(location, &root.name).is_none().then_some(())?;
            case.parameters.push(Parameter::new(location, &root.name, value));
        }
        _ => return None,
    }
    Some(())
}

pub struct NamedOperator {
    pub name: String,
    /// A plugin's `refusal-expected` is believed, since it may know rules that the document lacks.
    pub is_plugin: bool,
    pub operator: Box<dyn Operator>,
}
