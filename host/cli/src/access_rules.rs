//! A project's `access`: its users' roles and tenants, and who may call what.

use restest_document::Api;
use restest_model::access::{ANONYMOUS, Policy, Rule, Sharing, User};
use restest_plan::Pattern;
use restest_text::{Entry, Parsed, Problem, RepeatedKeys, nearest};
use serde_json::{Value, json};

/// A name, and where the file has it.
#[derive(Clone)]
struct Mention {
    name: String,
    at: Problem,
}

#[derive(Clone)]
struct Written {
    operations: Vec<(Mention, Pattern)>,
    allow: Option<Vec<String>>,
    sharing: Option<Sharing>,
}

#[derive(Clone, Default)]
pub struct AccessRules {
    /// As written, for the record of a run.
    pub source: Value,
    users: Vec<(Mention, User)>,
    rules: Vec<Written>,
    /// The roles and users that the rules name.
    named: Vec<Mention>,
}

/// One name or a list of them.
fn mentions(entry: &Entry<'_>, what: &str) -> Result<Vec<Mention>, Problem> {
    entry.one_or_more().iter().map(|one| Ok(Mention { name: one.text(what)?, at: one.problem("") })).collect()
}

impl Mention {
    fn problem(&self, message: String) -> Problem {
        Problem { message, ..self.at.clone() }
    }
}

impl AccessRules {
    pub fn read(access: &Entry<'_>) -> Result<Self, Problem> {
        access.only_has("`access`", &["users", "rules"])?;
        let part = |name| access.get(name).filter(|part| !part.value.is_null());
        let mut all = Self { source: access.value.clone(), ..Self::default() };
        let advice = "`users` is a map from the names in the auth file, such as `alice: {role: admin, tenant: acme}`";
        for (name, entry) in part("users").map_or(Ok(vec![]), |users| users.members(advice))? {
            if !entry.value.is_null() {
                entry.only_has("a user", &["role", "tenant"])?;
            }
            let roles = entry.get("role").map_or(Ok(vec![]), |role| mentions(&role, "`role`"))?;
            let tenant = entry.get("tenant").map(|tenant| tenant.text("`tenant`")).transpose()?;
            let user = User { name: name.into(), roles: roles.into_iter().map(|role| role.name).collect(), tenant };
            all.users.push((Mention { name: name.into(), at: entry.problem("") }, user));
        }
        let advice = "`rules` is a list, such as `- {operations: [\"DELETE /*\"], allow: [admin]}`";
        for entry in part("rules").map_or(Ok(vec![]), |rules| rules.elements(advice))? {
            let rule = all.read_rule(&entry)?;
            all.rules.push(rule);
        }
        Ok(all)
    }

    /// From text that restest itself has kept.
    pub fn of_text(name: &str, text: &str) -> Result<Self, Problem> {
        let file = Parsed::new(name, text.into(), RepeatedKeys::Refuse)?;
        if file.value.is_null() { Ok(Self::default()) } else { Self::read(&Entry::root(&file)) }
    }

    fn read_rule(&mut self, entry: &Entry<'_>) -> Result<Written, Problem> {
        entry.only_has("a rule", &["operations", "allow", "shared"])?;
        let incomplete = || entry.problem("a rule needs `operations`, and `allow` or `shared`");
        let pattern =
            |one: Mention| Pattern::new(&one.name).map_err(|why| one.problem(why)).map(|pattern| (one, pattern));
        let operations = mentions(&entry.get("operations").ok_or_else(incomplete)?, "a pattern")?;
        let mut names = |list: Entry<'_>| {
            let named = mentions(&list, "a role or a user")?;
            self.named.extend(named.clone());
            Ok::<Vec<String>, Problem>(named.into_iter().map(|one| one.name).collect())
        };
        let allow = entry.get("allow").map(&mut names).transpose()?;
        let sharing = match entry.get("shared") {
            Some(shared) if *shared.value == true => Some(Sharing::Everyone),
            Some(shared) if *shared.value == false => Some(Sharing::ByTenant),
            Some(shared) => Some(Sharing::Only(names(shared)?)),
            None if allow.is_none() => return Err(incomplete()),
            None => None,
        };
        Ok(Written { operations: operations.into_iter().map(pattern).collect::<Result<_, _>>()?, allow, sharing })
    }

    /// A misspelt name would leave a rule without effect, or refuse everyone.
    pub fn check(&self, api: &Api, users: &[String]) -> Result<(), Problem> {
        if users.iter().any(|name| name == ANONYMOUS) && users.len() > 1 {
            return Err(Problem::new(
                "--auth-file",
                None,
                "`anonymous` is the caller with no credentials; rename that user",
            ));
        }
        if let Some((stranger, _)) = self.users.iter().find(|(mention, _)| !users.contains(&mention.name)) {
            let advice = match nearest(&stranger.name, users.iter().map(String::as_str)).filter(|_| users.len() > 1) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "name a file that has this user with `authFile`".into(),
            };
            return Err(stranger.problem(format!("`{}` is not a user of the auth file; {advice}", stranger.name)));
        }
        let roles = self.users.iter().flat_map(|(_, user)| &user.roles);
        let known: Vec<&str> = roles.chain(users).map(String::as_str).chain([ANONYMOUS]).collect();
        if let Some(unknown) = self.named.iter().find(|mention| !known.contains(&mention.name.as_str())) {
            let near = nearest(&unknown.name, known).unwrap_or_default();
            return Err(unknown.problem(format!(
                "`{}` is neither a role under `users` nor a user; did you mean `{near}`?",
                unknown.name
            )));
        }
        let is_idle = |(_, pattern): &&(Mention, Pattern)| {
            !pattern.is_only_a_method() && !api.operations.iter().any(|operation| pattern.matches(operation))
        };
        let idle = self.rules.iter().flat_map(|rule| &rule.operations).find(is_idle);
        idle.map_or(Ok(()), |(one, _)| {
            let near = nearest(&one.name, api.operations.iter().map(|operation| &*operation.name)).unwrap_or_default();
            Err(one.problem(format!(
                "'{}' matches no operation; the nearest is `{near}`. Mend it, or take it out",
                one.name
            )))
        })
    }

    /// `users` are the run's, its own first.
    pub fn policy(&self, api: &Api, users: &[String]) -> Policy {
        let described = |name: &String| {
            let written = self.users.iter().map(|(_, user)| user).find(|user| user.name == *name);
            written.cloned().unwrap_or_else(|| User { name: name.clone(), ..User::default() })
        };
        let rule_for = |operation| {
            let mut rule = Rule::default();
            for written in
                self.rules.iter().filter(|one| one.operations.iter().any(|(_, pattern)| pattern.matches(operation)))
            {
                rule.allow = written.allow.clone().or(rule.allow);
                rule.sharing = written.sharing.clone().unwrap_or(rule.sharing);
            }
            rule
        };
        Policy { users: users.iter().map(described).collect(), rules: api.operations.iter().map(rule_for).collect() }
    }
}

pub fn schema() -> Value {
    let names = json!({"type": ["string", "array"], "items": {"type": "string"}});
    let user = json!({
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": {"role": names, "tenant": {"type": ["string", "number"]}},
    });
    let rule = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["operations"],
        "anyOf": [{"required": ["allow"]}, {"required": ["shared"]}],
        "properties": {"operations": names, "allow": names, "shared": {"anyOf": [{"type": "boolean"}, names]}},
    });
    json!({
        "description": "The roles and tenants of the auth file's users, and who may call what",
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": {
            "users": {"type": ["object", "null"], "additionalProperties": user},
            "rules": {"type": ["array", "null"], "items": rule},
        },
    })
}
