//! Reads `--auth-file`: users and their logins, in the Web Fuzzing Commons format. No message quotes a value.

use std::path::Path;

use restest_engine::{Call, Login, Token, User};
use restest_generate::{Lane, Stream, word};
use restest_plugin_api::{Location, Value};
use restest_text::Entry;
use restest_text::{Parsed, Problem};

const CALL: [&str; 5] = ["endpoint", "externalEndpointURL", "verb", "contentType", "payloadRaw"];
const FORM: &str = "application/x-www-form-urlencoded";

/// A map of a user's, over the template's.
struct Layers<'a>(Vec<Entry<'a>>);

/// What `createUsers` made up, by placeholder.
type Generated = Vec<(String, String)>;

impl<'a> Layers<'a> {
    fn get(&self, key: &str) -> Option<Entry<'a>> {
        self.0.iter().find_map(|layer| layer.get(key).filter(|entry| !entry.value.is_null()))
    }

    fn checked(self, what: &str, known: &[&str]) -> Result<Self, Problem> {
        self.0.iter().try_for_each(|layer| layer.only_has(what, known)).map(|()| self)
    }

    fn below(&self, key: &str, known: &[&str]) -> Result<Option<Self>, Problem> {
        let layers: Vec<_> = self.0.iter().filter_map(|layer| layer.get(key)).filter(|e| !e.value.is_null()).collect();
        (!layers.is_empty()).then(|| Self(layers).checked(&format!("`{key}`"), known)).transpose()
    }

    fn problem(&self, message: impl Into<String>) -> Problem {
        self.0[0].problem(message)
    }

    fn text(&self, key: &str, generated: &Generated) -> Result<Option<String>, Problem> {
        self.get(key).map(|entry| expanded(&entry, key, generated)).transpose()
    }

    fn needed(&self, key: &str, example: &str, generated: &Generated) -> Result<String, Problem> {
        self.text(key, generated)?.ok_or_else(|| self.problem(format!("`{key}` is missing; write `{key}: {example}`")))
    }

    fn one_of(&self, key: &str, choices: &[&str]) -> Result<String, Problem> {
        let written = self.needed(key, choices[0], &vec![])?;
        let chosen = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&written)).map(|choice| (*choice).into());
        chosen.ok_or_else(|| self.get(key).unwrap_or(self.0[0].clone()).unknown(&format!("`{key}`"), &written, choices))
    }

    fn headers(&self, key: &str, generated: &Generated) -> Result<Vec<(String, String)>, Problem> {
        let advice = format!("`{key}` is a list, such as `[{{name: Authorization, value: Bearer abc}}]`");
        let header = |entry: Entry<'a>| {
            let header = Layers(vec![entry]).checked("a header", &["name", "value"])?;
            Ok((header.needed("name", "Authorization", generated)?, header.needed("value", "Bearer abc", generated)?))
        };
        self.get(key).map_or(Ok(vec![]), |list| list.elements(&advice))?.into_iter().map(header).collect()
    }
}

/// The text, with each `${VAR}` taken from the environment.
fn expanded(entry: &Entry<'_>, key: &str, generated: &Generated) -> Result<String, Problem> {
    let written = restest_text::scalar_text(entry.value);
    let written = written.ok_or_else(|| entry.problem(format!("`{key}` must be text; put it in quotes")))?;
    let written = generated.iter().fold(written, |text, (placeholder, value)| text.replace(placeholder, value));
    // Inside a JSON or form payload the value must stay one value.
    let spell = |before: &str, value: String| match key {
        "payloadRaw" if before.trim_start().starts_with('{') => {
            let quoted = Value::from(value).to_string();
            quoted[1..quoted.len() - 1].into()
        }
        "payloadRaw" if before.contains('=') => url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        _ => value,
    };
    crate::variables::expanded(&written, spell).map_err(|why| entry.problem(why))
}

fn call(layers: &Layers<'_>, generated: &Generated) -> Result<Call, Problem> {
    let address = match (layers.text("endpoint", generated)?, layers.text("externalEndpointURL", generated)?) {
        (Some(path), None) if !path.contains("://") => format!("/{}", path.trim_start_matches('/')),
        (None, Some(url)) if url.starts_with("http://") || url.starts_with("https://") => url,
        _ => return Err(layers.problem("give either `endpoint: /path` or `externalEndpointURL: https://…`")),
    };
    let (mut content_type, mut body) = (layers.text("contentType", generated)?, layers.text("payloadRaw", generated)?);
    if let Some(pair) = layers.below("payloadUserPwd", &["username", "password", "usernameField", "passwordField"])? {
        let member =
            |key: &str| Ok((pair.needed(&format!("{key}Field"), key, generated)?, pair.needed(key, "…", generated)?));
        let members: [(String, String); 2] = [member("username")?, member("password")?];
        body = Some(match content_type.get_or_insert("application/json".into()) {
            _ if body.is_some() => return Err(layers.problem("give `payloadRaw` or `payloadUserPwd`, not both")),
            label if label.starts_with(FORM) => {
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(members).finish()
            }
            label if label.contains("json") => Value::from_iter(members).to_string(),
            _ => {
                return Err(layers.problem(format!("`payloadUserPwd` needs `contentType: application/json` or {FORM}")));
            }
        });
    }
    if body.is_some() && content_type.is_none() {
        return Err(layers.problem("`payloadRaw` needs a `contentType`, such as application/json"));
    }
    let mut headers = layers.headers("headers", generated)?;
    headers.extend(content_type.map(|label| ("content-type".into(), label)));
    Ok(Call { method: layers.one_of("verb", &["POST", "GET", "PUT", "PATCH", "DELETE"])?, address, headers, body })
}

fn token(layers: &Layers<'_>) -> Result<Token, Problem> {
    let is_in_body = layers.one_of("extractFrom", &["body", "header"])? == "body";
    let selector = layers.needed("extractSelector", "/access_token", &vec![])?;
    if is_in_body && !selector.is_empty() && !selector.starts_with('/') {
        return Err(
            layers.problem(format!("`extractSelector` is a JSON Pointer; write `/{}`", selector.replace('.', "/")))
        );
    }
    let template = layers.text("sendTemplate", &vec![])?.unwrap_or("{token}".into());
    if !template.contains("{token}") {
        return Err(layers.problem("`sendTemplate` needs `{token}`, as in \"Bearer {token}\""));
    }
    let location =
        if layers.one_of("sendIn", &["header", "query"])? == "query" { Location::Query } else { Location::Header };
    Ok(Token {
        is_in_body,
        selector,
        location,
        name: layers.needed("sendName", "Authorization", &vec![])?,
        template,
        scheme: None,
    })
}

fn generate(sign_up: &Layers<'_>, stream: &mut Stream) -> Result<Generated, Problem> {
    let list = sign_up.get("generators").map_or(Ok(vec![]), |list| list.elements("`generators` must be a list"))?;
    let one = |entry| {
        let known = ["placeHolder", "minLength", "maxLength", "prefix", "postfix"];
        let generator = Layers(vec![entry]).checked("a generator", &known)?;
        let text = |key| Ok::<_, Problem>(generator.text(key, &vec![])?.unwrap_or_default());
        let (prefix, postfix) = (text("prefix")?, text("postfix")?);
        let room = |key, usual: u64| {
            generator
                .get(key)
                .and_then(|limit| limit.whole())
                .map_or(usual, |limit| limit.saturating_sub((prefix.len() + postfix.len()) as u64))
        };
        let length = room("minLength", 0).max(12).min(room("maxLength", 256)).clamp(1, 256);
        Ok((
            generator.needed("placeHolder", "\"{$username}\"", &vec![])?,
            format!("{prefix}{}{postfix}", word(length as usize, stream)),
        ))
    };
    list.into_iter().map(one).collect()
}

fn user(layers: Layers<'_>, stream: &mut Stream) -> Result<User, Problem> {
    let layers = layers
        .checked("a user", &["name", "fixedHeaders", "loginEndpointAuth", "createUsers", "requireMockHandling"])?;
    let sign_up = layers.below("createUsers", &[&CALL[..], &["generators"]].concat())?;
    let generated = &sign_up.as_ref().map_or(Ok(vec![]), |sign_up| generate(sign_up, stream))?;
    let read_login = |login: Layers<'_>| {
        let token_layers =
            login.below("token", &["extractFrom", "extractSelector", "sendIn", "sendName", "sendTemplate"])?;
        if token_layers.is_none() && login.get("expectCookies").is_none_or(|expects| *expects.value != true) {
            return Err(login.problem("a login needs a `token`, or `expectCookies: true`"));
        }
        Ok(Login {
            calls: vec![call(&login, generated)?],
            token: token_layers.as_ref().map(token).transpose()?,
            provider: None,
        })
    };
    let login = layers
        .below("loginEndpointAuth", &[&CALL[..], &["payloadUserPwd", "headers", "token", "expectCookies"]].concat())?;
    let user = User {
        name: Some(layers.needed("name", "alice", generated)?),
        headers: layers.headers("fixedHeaders", generated)?,
        sign_up: sign_up.map(|sign_up| call(&sign_up, generated)).transpose()?,
        login: login.map(read_login).transpose()?,
    };
    if user.headers.is_empty() && user.login.is_none() {
        return Err(layers.problem("a user needs `fixedHeaders` or `loginEndpointAuth`"));
    }
    Ok(user)
}

/// `salt` makes the names of created users differ from those of any other run.
pub fn read(path: &Path, salt: u64) -> Result<Vec<User>, Problem> {
    let file: Parsed = crate::files::parsed(path)?;
    let root = Entry::root(&file);
    root.only_has("an auth file", &["$schema", "schemaVersion", "auth", "authTemplate", "configs"])?;
    let advice = "an auth file needs `auth`, a list of at least one user";
    let listed = root.get("auth").ok_or_else(|| root.problem(advice))?.elements(advice)?;
    let (mut users, mut stream) = (Vec::<User>::new(), Stream::new(salt, Lane::Probe, 0));
    for entry in listed {
        let next =
            user(Layers([Some(entry.clone()), root.get("authTemplate")].into_iter().flatten().collect()), &mut stream)?;
        if users.iter().any(|earlier| earlier.name == next.name) {
            return Err(entry.problem("two users have this name; rename one"));
        }
        if let Some(same) =
            users.iter().find(|earlier| (&earlier.headers, &earlier.login) == (&next.headers, &next.login))
        {
            let name = same.name.as_deref().unwrap_or_default();
            return Err(entry.problem(format!(
                "this user has the same credentials as `{name}`; give each an account of their own"
            )));
        }
        users.push(next);
    }
    if users.is_empty() { Err(root.problem(advice)) } else { Ok(users) }
}
