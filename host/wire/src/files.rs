//! The bytes of a file. A `data:` URL gives them exactly; other text stands for a small valid file of the declared
//! type, or is itself the file when the type has no structure.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use restest_document::{MediaKind, essence};

macro_rules! sample {
    ($subtypes:expr, $extension:literal) => {
        (&$subtypes, $extension, include_bytes!(concat!("../samples/sample.", $extension)))
    };
}

/// Subtypes, extension, bytes.
type Sample = (&'static [&'static str], &'static str, &'static [u8]);

const SAMPLES: [Sample; 8] = [
    sample!(["png"], "png"),
    sample!(["jpeg", "jpg"], "jpg"),
    sample!(["gif"], "gif"),
    sample!(["svg+xml"], "svg"),
    sample!(["pdf"], "pdf"),
    sample!(["zip", "x-zip-compressed"], "zip"),
    sample!(["gzip", "x-gzip"], "gz"),
    sample!(["wav", "x-wav", "wave"], "wav"),
];

fn sample(content_type: &str) -> Option<&'static Sample> {
    let essence = essence(content_type);
    SAMPLES.iter().find(|(subtypes, ..)| essence.split_once('/').is_some_and(|(_, sub)| subtypes.contains(&sub)))
}

pub(crate) fn is_known(content_type: &str) -> bool {
    sample(content_type).is_some()
}

pub(crate) fn data_url(text: &str) -> Option<(&str, Vec<u8>)> {
    let (content_type, encoded) = text.strip_prefix("data:")?.split_once(";base64,")?;
    let is_plain = content_type.bytes().all(|byte| byte.is_ascii_graphic());
    Some((content_type, STANDARD.decode(encoded).ok().filter(|_| is_plain)?))
}

/// One concrete type for a file part.
pub(crate) fn content_type(declared: Option<&str>, name: &str, text: &str) -> String {
    let name = name.to_ascii_lowercase();
    let is_picture = ["image", "photo", "picture", "avatar", "logo", "icon"].iter().any(|word| name.contains(word));
    match (data_url(text), declared) {
        (Some((own, _)), _) if own.contains('/') => own,
        (_, Some("image/*")) => "image/png",
        (_, Some("audio/*")) => "audio/wav",
        (_, Some("text/*")) => "text/plain",
        (_, Some(declared)) if !declared.contains('*') => declared,
        _ if is_picture => "image/png",
        _ => "application/octet-stream",
    }
    .into()
}

pub(crate) fn extension(content_type: &str) -> &'static str {
    match (sample(content_type), MediaKind::of(content_type)) {
        (Some((_, extension, _)), _) => extension,
        (_, MediaKind::Json) => "json",
        (_, MediaKind::Xml) => "xml",
        _ if content_type.contains("csv") => "csv",
        _ => "txt",
    }
}

pub(crate) fn bytes(content_type: &str, text: &str) -> Vec<u8> {
    match (data_url(text), sample(content_type), MediaKind::of(content_type)) {
        (Some((_, bytes)), ..) => bytes,
        _ if text.is_empty() => vec![],
        (_, Some((.., bytes)), _) => bytes.to_vec(),
        (.., MediaKind::Json) if !text.starts_with(['{', '[']) => {
            serde_json::json!({ "text": text }).to_string().into()
        }
        (.., MediaKind::Xml) if !text.starts_with('<') => format!("<text>{}</text>", crate::xml::escape(text)).into(),
        _ => text.into(),
    }
}

/// A small valid file of a type that has structure.
pub fn sample_file(content_type: &str) -> Option<&'static [u8]> {
    sample(content_type).map(|(.., bytes)| *bytes)
}

/// The `data:` URL of a small valid file.
pub fn file_as_text(content_type: &str) -> String {
    let text = if content_type.contains("csv") { "name,value\r\nsample,1\r\n" } else { "sample" };
    format!("data:{content_type};base64,{}", STANDARD.encode(bytes(content_type, text)))
}
