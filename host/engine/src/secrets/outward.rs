//! The two views of an interaction: the one that later requests are built from, and the one that leaves the run.

use restest_plugin_api::{Content, HIDDEN, Interaction, Response};

use super::finder::Sort;
use super::issued::{cookie_value, issued_in};
use super::{Secrets, Within};

/// The longest spelling of one character: `\u002B`, quoted twice over.
const LONGEST_ESCAPE: usize = 9;

impl Secrets {
    /// `None` if there was nothing to hide.
    fn reply_without(&self, response: &Response, within: Within) -> Option<Response> {
        let mut headers = None;
        for (position, (name, value)) in response.headers.iter().enumerate() {
            let cookie = cookie_value(value).filter(|cookie| name == "set-cookie" && !cookie.is_empty());
            let without_cookie = match (cookie, within) {
                (Some(cookie), Within::Output) => Some(value.replacen(&format!("={cookie}"), &format!("={HIDDEN}"), 1)),
                _ => None,
            };
            if let Some(shown) =
                self.hidden_text(without_cookie.as_ref().unwrap_or(value), within, false).or(without_cookie)
            {
                headers.get_or_insert_with(|| response.headers.clone())[position].1 = shown;
            }
        }
        let bytes = response.body.bytes();
        let mut hidden = self.hidden(&bytes, within, false);
        let longest = self.finder().longest;
        if response.body.is_truncated() && longest > 0 && matches!(within, Within::Output) {
            // Its end could be the start of a secret.
            let shown = hidden.get_or_insert_with(|| bytes.to_vec());
            shown.truncate(shown.len().saturating_sub(longest * LONGEST_ESCAPE));
            crate::exchange::end_at_a_character(shown);
        }
        if headers.is_none() && hidden.is_none() {
            return None;
        }
        let mut body = hidden.map_or_else(|| response.body.clone(), Content::new);
        body.truncated = response.body.truncated;
        Some(Response::new(response.status, headers.unwrap_or_else(|| response.headers.clone()), body))
    }

    /// With the password `admin`, a role of that name must still be usable.
    fn reply_for_memory(&self, reply: &Response) -> Option<Response> {
        let masked = self.reply_without(reply, Within::Memory { has_words: true })?;
        let text = reply.body.lossy_text().to_lowercase();
        if ["pass", "secret", "token", "key", "authorization", "credential"].iter().any(|name| text.contains(name)) {
            return Some(masked);
        }
        self.reply_without(reply, Within::Memory { has_words: false })
    }

    /// Takes the user's secrets out of the reply, and notes those that the API issued. Returns a copy with no secret
    /// at all, unless the interaction is such a one already.
    pub(crate) fn screen(&self, interaction: &mut Interaction) -> Option<Interaction> {
        let has_given = !self.finder().is_empty();
        if has_given {
            let masked = interaction.response.as_ref().and_then(|reply| self.reply_for_memory(reply));
            interaction.response = masked.or(interaction.response.take());
            interaction.failure = interaction.failure.take().map(|why| self.hide(&why).into());
        }
        self.sent.note(interaction);
        let response = interaction.response.as_ref();
        for written in response.map(|response| issued_in(interaction, response)).unwrap_or_default() {
            let meant = serde_json::from_str(&format!("\"{written}\"")).unwrap_or_else(|_| written.to_owned());
            if !self.sent.has(&meant) {
                self.add_unnamed(meant, Sort::Issued);
            }
        }
        let has_cookie = response.is_some_and(|response| response.header("set-cookie").is_some());
        if self.finder().is_empty() && !has_cookie {
            return None;
        }
        let reply = response.and_then(|response| self.reply_without(response, Within::Output));
        let request = &interaction.request;
        let is_in = |bytes: &[u8]| self.hidden(bytes, Within::Request, false).is_some();
        let is_in_request = is_in(request.url.as_bytes())
            || request.headers.iter().any(|(_, value)| is_in(value.as_bytes()))
            || request.body.as_ref().is_some_and(|body| is_in(&body.bytes()));
        if reply.is_none() && !is_in_request {
            return None;
        }
        let mut shown = interaction.without_response();
        shown.response = reply.or_else(|| response.cloned());
        if is_in_request {
            self.hide_in_request(&mut shown);
        }
        Some(shown)
    }

    /// A request holds a secret when it uses a token that the API issued, or the document's example is the user's key.
    pub fn hide_in_request(&self, Interaction { case, request, .. }: &mut Interaction) {
        for parameter in &mut case.parameters {
            self.hide_in(&mut parameter.value);
        }
        let mut texts: Vec<&mut String> = vec![&mut request.url];
        texts.extend(request.headers.iter_mut().map(|(_, value)| value));
        texts.extend(&mut case.address);
        if let Some(body) = &mut case.body {
            self.hide_in(&mut body.value);
            texts.extend(&mut body.raw);
        }
        if let Some(change) = &mut case.change {
            texts.push(&mut change.description);
        }
        for text in texts {
            *text = self.hide_in_input(text).into();
        }
        if let Some(hidden) = request.body.as_ref().and_then(|body| self.hidden(&body.bytes(), Within::Request, false))
        {
            request.body = Some(Content::new(hidden));
        }
    }
}
