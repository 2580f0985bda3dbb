//! Sends a login or a sign-up as a browser would: with cookies, a form's CSRF token, and the redirects that follow.

use restest_plugin_api::{Content, Request, Response};
use restest_text::shortened;
use url::{Url, form_urlencoded};

use crate::jar::Jar;
use crate::{Secrets, Transport, csrf};

const MOST_REDIRECTS: usize = 5;

#[derive(Clone, PartialEq)]
pub struct Call {
    pub method: String,
    /// A URL, or a path under the API's base address.
    pub address: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

impl Call {
    fn url(&self, base: &str) -> String {
        if self.address.starts_with('/') { [base, &self.address].concat() } else { self.address.clone() }
    }

    /// The address less its login and its query, which may hold a secret.
    pub(crate) fn shown(&self, base: &str) -> String {
        let bare = Url::parse(&self.url(base)).map(|url| url.origin().ascii_serialization() + url.path());
        format!("{} {}", self.method, bare.as_deref().unwrap_or("to the login's address"))
    }

    fn reading(url: &Url) -> Self {
        let headers = vec![("accept".into(), "text/html, */*;q=0.8".into())];
        Self { method: "GET".into(), address: url.to_string(), headers, body: None }
    }
}

pub(crate) struct Visit<'a> {
    pub base: &'a str,
    pub transport: &'a Transport,
    pub secrets: &'a Secrets,
    pub jar: Jar,
}

impl Visit<'_> {
    /// A login form answers with a redirect as often as with a 2xx.
    pub async fn send(&mut self, call: &Call) -> Result<Response, String> {
        let (mut url, mut reply) = self.follow(call).await?;
        let says = reply.body.lossy_text().to_lowercase();
        let is_about_a_token = ["csrf", "xsrf", "authenticity", "forgery"].iter().any(|word| says.contains(word));
        if (matches!(reply.status, 403 | 419) || (reply.status >= 400 && is_about_a_token))
            && let Some(call) = self.with_form_token(call, &url).await
        {
            (url, reply) = self.follow(&call).await?;
        }
        if reply.status >= 400 {
            let said = shortened(self.secrets.hide(&reply.body.lossy_text()).trim(), 200);
            return Err(format!("{} answered {} {said}", call.shown(self.base), reply.status).trim_end().into());
        }
        // Some frameworks give the session's CSRF token only with the page that the login leads to.
        if let Some(next) =
            redirect(&url, &reply).filter(|next| next.origin() == url.origin() && self.jar.has_a_session())
        {
            let _ = self.once(&Call::reading(&next), &next).await;
        }
        Ok(reply)
    }

    /// Reads the form's page. `None` if that gave no token.
    async fn with_form_token(&mut self, call: &Call, url: &Url) -> Option<Call> {
        let page = self.once(&Call::reading(url), url).await.ok()?;
        let (mut call, fields) = (call.clone(), csrf::in_page(&page, "input"));
        let is_form = call.headers.iter().any(|(_, value)| value.starts_with("application/x-www-form-urlencoded"));
        if let Some((body, field)) = call.body.as_mut().filter(|_| is_form).zip(fields.first()) {
            *body += &format!(
                "&{}",
                form_urlencoded::Serializer::new(String::new()).append_pair(&field.0, &field.1).finish()
            );
        }
        call.headers
            .extend([("origin".into(), url.origin().ascii_serialization()), ("referer".into(), url.to_string())]);
        (!fields.is_empty() || self.jar.credentials("", url.path()).len() > 1).then_some(call)
    }

    /// A 307 or 308 asks for the same request elsewhere. It holds a password, so it stays within its origin.
    async fn follow(&mut self, call: &Call) -> Result<(Url, Response), String> {
        let mut url = Url::parse(&call.url(self.base)).map_err(|_| self.unsendable(call))?;
        for _ in 0..MOST_REDIRECTS {
            let reply = self.once(call, &url).await?;
            let only_a_slash = |next: &Url| {
                next.path() != url.path() && next.path().trim_end_matches('/') == url.path().trim_end_matches('/')
            };
            match redirect(&url, &reply)
                .filter(|next| matches!(reply.status, 307 | 308) || (reply.status == 301 && only_a_slash(next)))
            {
                Some(_) if reply.header("set-cookie").is_some() && self.jar.has_a_session() => return Ok((url, reply)),
                Some(next) if next.origin() == url.origin() => url = next,
                Some(next) => {
                    let origin = next.origin().ascii_serialization();
                    return Err(format!(
                        "{} redirects to {origin}; if that is the login, give its address",
                        call.shown(self.base)
                    ));
                }
                None => return Ok((url, reply)),
            }
        }
        Err(format!("{} redirects more than {MOST_REDIRECTS} times", call.shown(self.base)))
    }

    fn unsendable(&self, call: &Call) -> String {
        format!("{} can't be written as HTTP; check its address and headers", call.shown(self.base))
    }

    async fn once(&mut self, call: &Call, url: &Url) -> Result<Response, String> {
        let mut request = Request::default();
        request.headers = call.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone())).collect();
        (request.method, request.body) = (call.method.clone(), call.body.as_deref().map(Content::new));
        let client = self.transport.client(url, |builder| builder.timeout(self.transport.read_timeout))?;
        let prepared = crate::request::build(&request, url.clone(), &self.jar.credentials("", url.path()));
        let reply =
            crate::exchange::exchange(&client, prepared.ok_or_else(|| self.unsendable(call))?, self.transport, || {
                false
            })
            .await;
        let reply =
            reply.map_err(|(_, why)| format!("{} got no reply: {}", call.shown(self.base), self.secrets.hide(&why)))?;
        self.jar.hear_login(&reply, Url::parse(self.base).is_ok_and(|base| base.host() == url.host()));
        self.secrets.add_obtained(self.jar.secrets());
        Ok(reply)
    }
}

fn redirect(from: &Url, reply: &Response) -> Option<Url> {
    from.join(reply.header("location").filter(|_| (300..400).contains(&reply.status))?).ok()
}
