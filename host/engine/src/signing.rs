//! Gives a signer the last word on each request.

use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::header::{HeaderName, HeaderValue};
use restest_plugin_api::Interaction;
use restest_plugin_api::acting::{Sign, Signature};

/// It may block.
pub type Signer = Arc<dyn Fn(&Sign) -> Result<Signature, String> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Signing {
    pub signers: Vec<Signer>,
    /// Why one first failed.
    pub failure: OnceLock<String>,
}

impl Signing {
    /// Returns the names of what was added.
    pub async fn sign(
        &self,
        interaction: &Interaction,
        is_as_user: bool,
        request: &mut reqwest::Request,
    ) -> Result<Vec<String>, ()> {
        let mut added = vec![];
        for signer in &self.signers {
            let outcome = sign_with(signer.clone(), interaction, is_as_user, request).await;
            added.extend(outcome.map_err(|why| _ = self.failure.set(why))?);
        }
        Ok(added)
    }
}

async fn sign_with(
    signer: Signer,
    interaction: &Interaction,
    is_as_user: bool,
    request: &mut reqwest::Request,
) -> Result<Vec<String>, String> {
    let (plain, mut asked) = (&interaction.request, Sign::default());
    asked.url = url::Url::parse(&plain.url).map_err(|error| error.to_string())?.into();
    (asked.method, asked.headers, asked.body) = (plain.method.clone(), plain.headers.clone(), plain.body.clone());
    (asked.user, asked.anonymous) = (interaction.user.clone(), !is_as_user);
    asked.time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    let signature = tokio::task::spawn_blocking(move || signer(&asked)).await.map_err(|error| error.to_string())??;
    for (name, value) in &signature.headers {
        let header = HeaderName::from_bytes(name.as_bytes()).ok().zip(HeaderValue::from_str(value).ok());
        let (name, value) = header.ok_or("it gave a header that HTTP doesn't allow")?;
        request.headers_mut().insert(name, value);
    }
    if !signature.query.is_empty() {
        let url = request.url_mut();
        let is_kept =
            |pair: &&str| !pair.is_empty() && !signature.query.contains_key(pair.split('=').next().unwrap_or_default());
        let kept = Vec::from_iter(url.query().unwrap_or_default().split('&').filter(is_kept)).join("&");
        url.set_query(Some(&kept));
        url.query_pairs_mut().extend_pairs(&signature.query);
    }
    Ok(signature.headers.into_keys().chain(signature.query.into_keys()).collect())
}
