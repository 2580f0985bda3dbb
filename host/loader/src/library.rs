//! A native library, over the C ABI of `plugin-api/restest_plugin.h`. Nothing contains it: it can crash the host.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::path::Path;

use crate::inline::Instance;
use crate::standing::{Failure, Standing};

type Text = unsafe extern "C" fn(*mut c_void, *const c_char, usize);
type Entry = unsafe extern "C" fn(*const c_char, *const c_char, *mut c_void, Text, Text) -> i32;

pub(crate) struct Native {
    entry: Entry,
    standing: Standing,
}

struct Exchange<'a> {
    reply: Vec<u8>,
    standing: &'a Standing,
}

impl Native {
    pub fn open(path: &Path, standing: Standing) -> Result<Self, String> {
        // A bare name would be looked for on the system's library path.
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let cause = |error: libloading::Error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        };
        // SAFETY: the user vouched for this code with --allow-native.
        let library = unsafe { libloading::Library::new(path.as_os_str()) }
            .map_err(|error| format!("it can't be loaded: {}", cause(error)))?;
        // SAFETY: the symbol's name carries the version of its signature.
        let entry = *unsafe { library.get::<Entry>("restest_plugin_v1") }
            .map_err(|_| "it doesn't export `restest_plugin_v1`")?;
        // Unloading is unsound for a library that has started threads or registered destructors.
        std::mem::forget(library);
        Ok(Self { entry, standing })
    }
}

/// # Safety
/// `host` is the pointer that the call was given, and `text` has `length` readable bytes.
unsafe fn parts<'a>(host: *mut c_void, text: *const c_char, length: usize) -> (&'a mut Exchange<'a>, &'a [u8]) {
    // SAFETY: as the header requires of the plugin.
    unsafe { (&mut *host.cast(), if text.is_null() { &[] } else { std::slice::from_raw_parts(text.cast(), length) }) }
}

unsafe extern "C" fn reply(host: *mut c_void, text: *const c_char, length: usize) {
    // SAFETY: as the header requires of the plugin.
    let (exchange, text) = unsafe { parts(host, text, length) };
    exchange.reply = text.into();
}

unsafe extern "C" fn log(host: *mut c_void, text: *const c_char, length: usize) {
    // SAFETY: as the header requires of the plugin.
    let (exchange, text) = unsafe { parts(host, text, length) };
    exchange.standing.log_line(text);
}

impl Instance for Native {
    /// `initialize` is all the new start that a library gets.
    fn reset(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    fn call(&mut self, method: &str, params: &str) -> Result<String, Failure> {
        let [method, params] = [method, params].map(|text| CString::new(text).unwrap_or_default());
        let mut exchange = Exchange { reply: vec![], standing: &self.standing };
        // SAFETY: every pointer outlives the call, and the supervisor's lock keeps calls from overlapping.
        let status = unsafe { (self.entry)(method.as_ptr(), params.as_ptr(), (&raw mut exchange).cast(), reply, log) };
        let text = String::from_utf8_lossy(&exchange.reply).into_owned();
        match status {
            0 => Ok(text),
            1 => Err(Failure::Refused(text)),
            _ => Err(Failure::Broken(format!("it reported that it is broken: {text}"))),
        }
    }
}
