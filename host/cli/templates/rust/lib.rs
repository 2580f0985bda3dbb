//! A restest plugin. Keep the parts that you need.

use restest_sdk::*;

struct MyPlugin {
    operations: Vec<String>,
}

impl ValueProvider for MyPlugin {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let city = random.pick(&["Lyon", "Porto"]).filter(|_| question.name == "city")?;
        Some(Suggestion::new(*city))
    }
}

impl Operator for MyPlugin {
    fn mutate(&mut self, case: &Case, _: &mut dyn Random) -> Option<Vec<Edit>> {
        let title = case.body.as_ref().and_then(|body| body.value["title"].as_str());
        let capitals = title.map(|title| Action::Set(title.to_uppercase().into()));
        Some(Vec::from_iter(capitals.map(|action| Edit::new("body.title", action, Intent::Unknown, "in capitals"))))
    }
}

impl Oracle for MyPlugin {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        let framework = interaction.response.as_ref().and_then(|response| response.header("x-powered-by"));
        let finding = |name| Finding::new("names-its-framework", Severity::Warning, format!("it says {name}"));
        Ok(Vec::from_iter(framework.map(finding)))
    }
}

/// The demo breaks this rule. Write your own API's in its place.
fn urgency_is_kept(plugin: &MyPlugin, api: &mut Api) -> Result<(), Stop> {
    if !plugin.operations.contains(&"POST /messages".into()) {
        return Err(api.give_up("it is about `restest demo`"));
    }
    let sent = api.call("POST /messages", json!({"body.priority": "urgent"}))?;
    api.expect_at(&sent, "/priority", "urgent")
}

impl Plugin for MyPlugin {
    const NAME: &str = "__NAME__";
    const CHECKS: &[Check<Self>] = &[("urgency-is-kept", urgency_is_kept)];

    fn start(initialize: &Initialize) -> Result<Self, String> {
        Ok(Self { operations: initialize.api.operations.clone() })
    }

    fn source(&mut self) -> Option<&mut dyn ValueProvider> {
        Some(self)
    }

    fn operator(&mut self) -> Option<&mut dyn Operator> {
        Some(self)
    }

    fn oracle(&mut self) -> Option<&mut dyn Oracle> {
        Some(self)
    }
}

export!(MyPlugin);
