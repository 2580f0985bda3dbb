//! How secrets that a server stores are written. The engine hides the secret part, and the judge looks for the rest.

/// A regular expression for what a password hash has before its salt: bcrypt, Argon2, SHA-crypt, PBKDF2, scrypt, LDAP.
pub const HASH_START: &str = r"\$2[abxy]\$[0-9]{2}\$|\$argon2(?:id|i|d)\$|\$[56]\$|\$?pbkdf2[_:-]sha(?:1|256|512)[$:]|\bscrypt[$:]|\{SSHA(?:256|512)?\}";
/// The same for the line before a private key in PEM.
pub const KEY_START: &str = r"-----BEGIN (?:RSA |EC |DSA |OPENSSH )?PRIVATE KEY-----";

/// Whether a member holds a password itself, and not something about one.
pub fn is_password_name(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
    ["password", "passwd", "passphrase"].iter().any(|end| {
        name.len()
            .checked_sub(end.len())
            .and_then(|start| name.get(start..))
            .is_some_and(|rest| rest.eq_ignore_ascii_case(end))
    })
}

/// Calls `found` with each password in a value.
pub fn each_password<'a>(value: &'a serde_json::Value, found: &mut dyn FnMut(&'a str)) {
    for (name, member) in value.as_object().into_iter().flatten() {
        match member.as_str() {
            Some(text) if is_password_name(name) => found(text),
            _ => each_password(member, found),
        }
    }
    for item in value.as_array().into_iter().flatten() {
        each_password(item, found);
    }
}
