//! One user's cookies, kept as a browser keeps them.

use cookie_store::{CookieStore, RawCookie};
use restest_plugin_api::Response;
use url::Url;

use crate::credential::Credential;
use crate::csrf;

/// A browser keeps 180 for a site.
const MOST_COOKIES: usize = 180;

#[derive(Default)]
pub(crate) struct Jar {
    store: CookieStore,
    /// A CSRF token that came outside the cookies.
    token: Option<String>,
}

/// Requests go to one origin, often a copy of the site under another name and without TLS. So every cookie is filed
/// under one secure address, and only its path and its lifetime say when it is sent.
fn address(path: &str) -> Url {
    let mut url = Url::parse("https://api.invalid/").expect("a fixed address");
    url.set_path(path);
    url
}

impl Jar {
    /// `is_from_the_api` is false for a login on another host, whose paths mean nothing here.
    pub fn hear(&mut self, reply: &Response, is_from_the_api: bool) {
        let set = reply.headers.iter().filter(|(name, _)| name == "set-cookie");
        for mut cookie in set.filter_map(|(_, line)| RawCookie::parse(line.clone()).ok()) {
            cookie.unset_domain();
            if !is_from_the_api {
                cookie.unset_path();
            }
            let is_known = self.store.iter_any().any(|known| known.name() == cookie.name());
            if is_known || self.store.iter_any().count() < MOST_COOKIES {
                self.store.store_response_cookies(std::iter::once(cookie), &address("/"));
            }
        }
    }

    /// For the replies of a login, which may give a CSRF token in other ways too.
    pub fn hear_login(&mut self, reply: &Response, is_from_the_api: bool) {
        self.hear(reply, is_from_the_api);
        self.token = csrf::issued_in(reply).or(self.token.take());
    }

    pub fn has_a_session(&self) -> bool {
        self.store.iter_unexpired().any(|cookie| !csrf::is_token_name(cookie.name()) && !cookie.value().is_empty())
    }

    /// The `Cookie` header for a path, and the headers that repeat its CSRF token.
    pub fn credentials(&self, label: &str, path: &str) -> Vec<Credential> {
        let pairs: Vec<String> =
            self.store.get_request_values(&address(path)).map(|(name, value)| format!("{name}={value}")).collect();
        let cookies = pairs.join("; ");
        let mut credentials = Vec::from_iter(Credential::header("cookie", &format!("{label}cookie"), &cookies).check());
        credentials.extend(csrf::repeated(label, &cookies, self.token.as_deref()));
        credentials
    }

    pub fn secrets(&self) -> Vec<String> {
        let paths = self.store.iter_unexpired().map(|cookie| cookie.path().unwrap_or("/"));
        paths.flat_map(|path| self.credentials("", path)).flat_map(|credential| credential.secrets()).collect()
    }
}
