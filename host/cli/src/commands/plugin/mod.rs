//! `restest plugin`: tools for those who write plugins.

mod conformance;
mod scaffold;

use std::path::Path;

use restest_plugin_api::{acting, protocol};
use restest_text::{Parsed, RepeatedKeys};
use serde_json::json;

use crate::config::Config;
use crate::document::Document;
use crate::exit::{Exit, Refusal};
use crate::options::{OnePlugin, PluginCommand};
use crate::plugins::{Plugins, Wanted};
use crate::process::Process;

use crate::{console, files};

pub fn execute(command: PluginCommand, process: &Process) -> Result<Exit, Refusal> {
    match command {
        PluginCommand::New { lang, dir } => scaffold::write(lang, &dir)?,
        PluginCommand::Inspect(given) => inspect(&load(given, &*demo_api()?, process)?.all[0]),
        PluginCommand::Test { plugin, document } => {
            let read = |named: String| {
                Document::read(&named, &Config::new(Default::default(), &[], &Default::default())?, process)
                    .map(|document| document.api)
            };
            let is_its_api = document.is_some();
            let api = document.map_or_else(demo_api, read)?;
            return Ok(conformance::test(&load(plugin, &api, process)?.all[0], &api, is_its_api));
        }
        PluginCommand::Pack { component, config, output } => pack(&component, &config, &output, process)?,
        PluginCommand::Schema => _ = console::print(&format!("{:#}\n", schema())),
    }
    Ok(Exit::Clean)
}

fn demo_api() -> Result<std::sync::Arc<restest_document::Api>, Refusal> {
    let root = Parsed::new("the demo's document", restest_demo::DOCUMENT.into(), RepeatedKeys::LastWins)?;
    Ok(restest_document::read(root, url::Url::parse("http://localhost/")?, &mut |_| Err(String::new()))?.into())
}

fn load(mut given: OnePlugin, api: &restest_document::Api, process: &Process) -> Result<Plugins, Refusal> {
    given.plugins.plugin.extend(given.file);
    if given.plugins.plugin.len() + given.plugins.plugin_cmd.len() != 1 {
        return Err("name one plugin: a file, or a program with --plugin-cmd".into());
    }
    Plugins::load(&Wanted::new(&given.plugins, &Default::default())?, api, 1, &Default::default(), process)
}

fn inspect(plugin: &restest_loader::Plugin) {
    let manifest = &plugin.manifest;
    let listed = |list: Option<&Vec<String>>, otherwise: &str| {
        list.filter(|list| !list.is_empty()).map_or_else(|| otherwise.into(), |list| list.join(", "))
    };
    let rows = [
        ("name", manifest.name.clone()),
        ("version", manifest.version.clone().unwrap_or_else(|| "none".into())),
        ("form", plugin.form.into()),
        ("protocol", manifest.protocol.to_string()),
        ("provides", listed(Some(&manifest.provides), "nothing")),
        ("listens", listed(manifest.listens.as_ref(), "no")),
        (
            "operations",
            listed(
                manifest.operations.as_ref(),
                if manifest.operations.is_some() { "none of the demo's" } else { "all" },
            ),
        ),
    ];
    rows.iter().for_each(|(label, value)| _ = console::line(&format!("{label:<11}{value}")));
}

fn pack(component: &Path, config: &Path, output: &Path, process: &Process) -> Result<(), Refusal> {
    let name = output.file_stem().unwrap_or_default().to_string_lossy();
    let wasm = std::fs::read(component).map_err(|error| format!("{}: {error}", component.display()))?;
    let packed = restest_loader::pack(wasm, &name, files::parsed(config)?.value)
        .map_err(|why| format!("{}: {why}", component.display()))?;
    // It takes the output's place only once it has been seen to start with this config.
    let trial = output.with_extension(format!("{}.trial", std::process::id()));
    let unwritable = |error: std::io::Error| format!("{} can't be written: {error}", output.display());
    std::fs::write(&trial, packed).map_err(unwritable)?;
    let loaded = load(OnePlugin { file: Some(trial.clone()), plugins: Default::default() }, &*demo_api()?, process);
    let placed = loaded.map_err(|refusal| {
        refusal.0.replace(&trial.display().to_string(), &format!("{} with {}", component.display(), config.display()))
    });
    placed
        .and_then(|_| std::fs::rename(&trial, output).map_err(unwritable))
        .inspect_err(|_| _ = std::fs::remove_file(&trial))?;
    console::line(&format!("Wrote {0}, a plugin called `{name}`. Use it with --plugin {0}", output.display()));
    Ok(())
}

fn schema() -> serde_json::Value {
    let mut generator = schemars::generate::SchemaSettings::draft2020_12().into_generator();
    macro_rules! methods {
        ($($method:literal: $params:ty $(=> $result:ty)?),*) => {
            json!({$($method: {"params": generator.subschema_for::<$params>() $(, "result": generator.subschema_for::<$result>())?}),*})
        };
    }
    let methods = methods!(
        "initialize": protocol::Initialize => protocol::Manifest,
        "suggest": protocol::Suggest => protocol::Suggestions,
        "mutate": protocol::Mutate => protocol::Changes,
        "judge": protocol::Judge => protocol::Findings,
        "event": protocol::Notification,
        "check": acting::CheckSoFar => acting::CheckTurn,
        "sign": acting::Sign => acting::Signature,
        "login": acting::LogIn => acting::Grant
    );
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "restest plugin protocol 1",
        "description": "`x-methods` names the definition of each method's parameters and result.",
        "x-methods": methods,
        "$defs": generator.take_definitions(true),
    })
}
