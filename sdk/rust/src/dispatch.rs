use restest_plugin_api::protocol::{
    Changes, Findings, Judge, Manifest, Mutate, Notification, ProposedChange, Suggest, Suggestions, VERSION,
};
use restest_plugin_api::{Event, Random};

use restest_plugin_api::acting::CheckSoFar;

use crate::{Api, Plugin};

/// Turns the protocol's calls into calls on a plugin. Unit tests can drive one directly.
pub struct Dispatcher<P>(Option<P>);

impl<P> Default for Dispatcher<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P> Dispatcher<P> {
    pub const fn new() -> Self {
        Self(None)
    }
}

/// SplitMix64, started from the number that the host sent.
struct Draws(u64);

impl Random for Draws {
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }
}

fn read<T: serde::de::DeserializeOwned>(params: &str) -> Result<T, String> {
    serde_json::from_str(params).map_err(|error| format!("the parameters can't be read: {error}"))
}

fn write(result: &impl serde::Serialize) -> Result<String, String> {
    serde_json::to_string(result).map_err(|error| error.to_string())
}

impl<P: Plugin> Dispatcher<P> {
    /// JSON text in, and JSON text or an error message out.
    pub fn call(&mut self, method: &str, params: &str) -> Result<String, String> {
        let lacking = || format!("this plugin has no `{method}`");
        match (method, &mut self.0) {
            ("initialize", slot) => write(&manifest(slot.insert(P::start(&read(params)?)?))),
            ("shutdown", slot) => {
                *slot = None;
                write(&())
            }
            (_, None) => Err("`initialize` must come first".into()),
            ("suggest", Some(plugin)) => write(&suggest(plugin, read(params)?).ok_or_else(lacking)?),
            ("mutate", Some(plugin)) => {
                let (Mutate { case, random, .. }, mut answer) = (read(params)?, Changes::default());
                let edits = plugin.operator().ok_or_else(lacking)?.mutate(&case, &mut Draws(random));
                answer.changes = edits.into_iter().flatten().filter_map(ProposedChange::from_edit).collect();
                write(&answer)
            }
            ("judge", Some(plugin)) => {
                let (Judge { interaction, .. }, mut answer) = (read(params)?, Findings::default());
                answer.findings =
                    plugin.oracle().ok_or_else(lacking)?.judge(&interaction).map_err(|unjudged| unjudged.0)?;
                write(&answer)
            }
            ("check", Some(plugin)) => {
                let CheckSoFar { name, steps, .. } = read(params)?;
                let (_, check) = P::CHECKS.iter().find(|(known, _)| *known == name).ok_or_else(lacking)?;
                write(&Api::turn(|api| check(plugin, api), steps))
            }
            ("sign", Some(plugin)) => write(&plugin.signer().ok_or_else(lacking)?.sign(&read(params)?)?),
            ("login", Some(plugin)) => write(&plugin.login().ok_or_else(lacking)?.log_in(&read(params)?)?),
            ("event", Some(plugin)) => {
                let Notification { interaction, .. } = read(params)?;
                if let Some((listener, interaction)) = plugin.listener().zip(interaction) {
                    listener.hear(&Event::Interaction(interaction.into()));
                }
                write(&())
            }
            _ => Err(lacking()),
        }
    }
}

fn manifest<P: Plugin>(plugin: &mut P) -> Manifest {
    let mut manifest = Manifest::default();
    (manifest.protocol, manifest.name, manifest.version) = (VERSION, P::NAME.into(), P::VERSION.map(Into::into));
    let roles = [
        ("source", plugin.source().is_some()),
        ("operator", plugin.operator().is_some()),
        ("oracle", plugin.oracle().is_some()),
        ("check", !P::CHECKS.is_empty()),
        ("signer", plugin.signer().is_some()),
        ("login", plugin.login().is_some()),
    ];
    manifest.checks = (!P::CHECKS.is_empty()).then(|| P::CHECKS.iter().map(|(name, _)| (*name).into()).collect());
    manifest.users = plugin.login().map(|login| login.users());
    manifest.provides = roles.into_iter().filter(|(_, provided)| *provided).map(|(role, _)| role.into()).collect();
    manifest.listens = plugin.listener().map(|_| vec!["interaction".into()]);
    manifest.operations = plugin.operations();
    manifest
}

fn suggest<P: Plugin>(plugin: &mut P, Suggest { question, count, random, .. }: Suggest) -> Option<Suggestions> {
    let (source, mut draws, mut answer) = (plugin.source()?, Draws(random), Suggestions::default());
    answer.once = P::ONCE.then_some(true);
    for suggestion in (0..count).map_while(|_| source.suggest(&question.question(), &mut draws)) {
        match suggestion.row.is_empty() {
            true => answer.values.push(suggestion.value),
            false => answer
                .rows
                .get_or_insert_default()
                .push(suggestion.row.into_iter().chain([(question.place.clone(), suggestion.value)]).collect()),
        }
    }
    Some(answer)
}
