//! Write a restest plugin once, and build it as a component, a program or a native library.
//!
//! ```
//! use restest_sdk::{Initialize, Plugin, Question, Random, Suggestion, ValueProvider};
//!
//! struct Cities;
//!
//! impl ValueProvider for Cities {
//!     fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
//!         let city = random.pick(&["Lyon", "Porto"]).filter(|_| question.name == "city")?;
//!         Some(Suggestion::new(*city))
//!     }
//! }
//!
//! impl Plugin for Cities {
//!     const NAME: &str = "cities";
//!
//!     fn start(_: &Initialize) -> Result<Self, String> {
//!         Ok(Self)
//!     }
//!
//!     fn source(&mut self) -> Option<&mut dyn ValueProvider> {
//!         Some(self)
//!     }
//! }
//!
//! restest_sdk::export!(Cities);
//! ```

mod check;
mod dispatch;
#[doc(hidden)]
pub mod forms;
mod plugin;

pub use check::{Api, Check, Stop, request};
pub use dispatch::Dispatcher;
pub use forms::log;
pub use plugin::Plugin;
pub use restest_plugin_api::acting::{Grant, LogIn, Login, Sign, Signature, Signer};
pub use restest_plugin_api::protocol::Initialize;
pub use restest_plugin_api::*;

/// Exports a plugin in every form. Built as a `cdylib` for `wasm32-unknown-unknown` it is a component, and for any
/// other target a native library. It also defines `pub fn serve()`, which a `main` calls to be a program.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        static RESTEST_PLUGIN: ::std::sync::Mutex<$crate::Dispatcher<$plugin>> =
            ::std::sync::Mutex::new($crate::Dispatcher::new());

        /// Speaks JSON-RPC on standard input and output until the input ends.
        pub fn serve() {
            $crate::forms::serve(&RESTEST_PLUGIN);
        }

        #[cfg(not(target_family = "wasm"))]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn restest_plugin_v1(
            method: *const ::std::ffi::c_char,
            params: *const ::std::ffi::c_char,
            host: *mut ::std::ffi::c_void,
            reply: $crate::forms::Text,
            log: $crate::forms::Text,
        ) -> i32 {
            // SAFETY: the host keeps to restest_plugin.h.
            unsafe { $crate::forms::native(&RESTEST_PLUGIN, method, params, host, reply, log) }
        }

        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Component;

            impl $crate::forms::bindings::Guest for Component {
                fn call(method: String, params: String) -> Result<String, String> {
                    $crate::forms::component(&RESTEST_PLUGIN, &method, &params)
                }
            }

    $crate::forms::bindings::export_component!(Component with_types_in $crate::forms::bindings);
        };
    };
}
