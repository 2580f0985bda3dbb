use std::sync::atomic::Ordering;
use std::time::Duration;

use restest_demo::{ACCESS, KEY, USERS, Variant};
use restest_engine::User;

use crate::access_rules::AccessRules;
use crate::console;
use crate::exit::{Exit, Refusal};
use crate::options::Demo;
use crate::process::Process;
use crate::project::Project;
use crate::spelling::Budget;

const BUDGET: Duration = Duration::from_secs(6);

pub fn demo(mut given: Demo, process: &Process) -> Result<Exit, Refusal> {
    if given.options.access.url.is_some() {
        return Err("the demo starts its own API and takes no --url; to test yours, use `restest run`".into());
    }
    let variant = if given.correct { Variant::Correct } else { Variant::Faulty };
    let server = restest_demo::serve(variant, given.port)
        .map_err(|error| format!("port {} can't be used: {error}; choose another --port", given.port))?;
    let (url, document) = (server.url(), format!("{}/openapi.json", server.url()));
    if given.serve {
        process.signals.defer();
        console::print(&format!(
            "Serving the demo API at {url}\nTest it with: restest run {document} --disposable --auth {KEY}\n"
        ));
        while process.signals.count.load(Ordering::Relaxed) == 0 {
            std::thread::sleep(Duration::from_millis(50));
        }
        return Ok(process.signals.exit());
    }
    given.options.budget.get_or_insert(Budget::Fixed(BUDGET));
    given.options.generation.disposable = true;
    // First, so that the user's own --auth wins.
    given.options.access.auth.insert(0, KEY.into());
    let user = |(position, (name, key)): (usize, (&str, &str))| {
        let headers = Vec::from_iter((position > 0).then(|| ("x-api-key".into(), key.into())));
        User { name: Some(name.into()), headers, ..User::default() }
    };
    let mut project = Project::default();
    if given.options.access.auth_file.is_none() && given.options.access.auth_cmd.is_none() {
        given.options.access.built_in_users = USERS.into_iter().enumerate().map(user).collect();
        project.access = AccessRules::of_text("the demo's rules", ACCESS)?;
    }
    let exit = super::run::run(Some(document), given.options, &project, process)?;
    // Finding the planted faults is the demo working.
    Ok(if exit == Exit::Errors { Exit::Clean } else { exit })
}
