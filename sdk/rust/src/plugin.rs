//! What a plugin author implements.

use restest_plugin_api::protocol::Initialize;
use restest_plugin_api::*;

use crate::check::Check;

/// A plugin provides whichever parts it returns.
pub trait Plugin: Sized + Send + 'static {
    const NAME: &str;
    const VERSION: Option<&str> = None;
    /// Whether each suggested value may be sent only once.
    const ONCE: bool = false;

    /// Rules that send their own requests.
    const CHECKS: &[Check<Self>] = &[];

    /// An error ends the run before it starts, with this message.
    fn start(initialize: &Initialize) -> Result<Self, String>;

    /// The only operations to be told about, each written `METHOD /path`.
    fn operations(&self) -> Option<Vec<String>> {
        None
    }

    fn source(&mut self) -> Option<&mut dyn ValueProvider> {
        None
    }

    fn operator(&mut self) -> Option<&mut dyn Operator> {
        None
    }

    fn oracle(&mut self) -> Option<&mut dyn Oracle> {
        None
    }

    fn signer(&mut self) -> Option<&mut dyn acting::Signer> {
        None
    }

    fn login(&mut self) -> Option<&mut dyn acting::Login> {
        None
    }

    fn listener(&mut self) -> Option<&mut dyn Listener> {
        None
    }
}
