//! What `export!` expands to calls of. Nothing here but `log` is a stable interface.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::io::{BufRead, Write};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use crate::{Dispatcher, Plugin};

#[cfg(target_family = "wasm")]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "plugin", pub_export_macro: true, export_macro_name: "export_component" });
}

pub type Text = unsafe extern "C" fn(*mut c_void, *const c_char, usize);

thread_local! {
    /// The host's log, during a call to a native library.
    static NATIVE_LOG: Cell<Option<(*mut c_void, Text)>> = const { Cell::new(None) };
}

/// Adds a line to the plugin's log, whose end restest shows if the plugin fails.
pub fn log(message: &str) {
    match NATIVE_LOG.get() {
        // SAFETY: it is set only while the host's call lasts.
        Some((host, log)) => unsafe { log(host, message.as_ptr().cast(), message.len()) },
        #[cfg(target_family = "wasm")]
        None => bindings::log(message),
        #[cfg(not(target_family = "wasm"))]
        None => eprintln!("{message}"),
    }
}

fn call<P: Plugin>(plugin: &Mutex<Dispatcher<P>>, method: &str, params: &str) -> Result<String, String> {
    plugin.lock().unwrap_or_else(PoisonError::into_inner).call(method, params)
}

/// Otherwise the host would see only "unreachable".
fn log_panics(method: &str) {
    if method == "initialize" {
        std::panic::set_hook(Box::new(|panic| log(&panic.to_string())));
    }
}

pub fn component<P: Plugin>(plugin: &Mutex<Dispatcher<P>>, method: &str, params: &str) -> Result<String, String> {
    log_panics(method);
    call(plugin, method, params)
}

/// # Safety
/// The arguments must be as `restest_plugin.h` says.
pub unsafe fn native<P: Plugin>(
    plugin: &Mutex<Dispatcher<P>>,
    method: *const c_char,
    params: *const c_char,
    host: *mut c_void,
    reply: Text,
    log: Text,
) -> i32 {
    // SAFETY: both end in NUL.
    let (method, params) =
        unsafe { (CStr::from_ptr(method).to_string_lossy(), CStr::from_ptr(params).to_string_lossy()) };
    NATIVE_LOG.set(Some((host, log)));
    log_panics(&method);
    let (status, text) = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call(plugin, &method, &params)))
    {
        Ok(Ok(result)) => (0, result),
        Ok(Err(message)) => (1, message),
        Err(_) => (2, "it panicked".into()),
    };
    NATIVE_LOG.set(None);
    // SAFETY: the host copies the text before it returns.
    unsafe { reply(host, text.as_ptr().cast(), text.len()) };
    status
}

pub fn serve<P: Plugin>(plugin: &Mutex<Dispatcher<P>>) {
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        let Ok(message) = serde_json::from_str::<Value>(&line) else { continue };
        let outcome = call(plugin, message["method"].as_str().unwrap_or_default(), &message["params"].to_string());
        let response = match (message.get("id"), outcome) {
            (None, _) => continue,
            (Some(id), Ok(result)) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
            (Some(id), Err(message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": message}}).to_string()
            }
        };
        if writeln!(std::io::stdout(), "{response}").is_err() {
            return;
        }
    }
}
