/// How a command ended. When several apply, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean,
    Errors,
    NothingTested,
    Broken,
    EndedByApi,
    Unusable,
    /// With the signal's number.
    Signalled(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Clean => 0,
            Self::Errors => 1,
            Self::Unusable => 2,
            Self::NothingTested => 3,
            Self::Broken => 4,
            Self::EndedByApi => 5,
            Self::Signalled(signal) => 128 + signal,
        }
    }

    pub fn of_code(code: u8) -> Self {
        let plain = [Self::Clean, Self::Errors, Self::NothingTested, Self::Broken, Self::EndedByApi, Self::Unusable];
        plain.into_iter().find(|exit| exit.code() == code).unwrap_or(Self::Signalled(code % 128))
    }

    /// `self` if the condition holds.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::Clean }
    }
}

/// Something that the user gave can't be used, and nothing was sent. The text names the cause and the fix.
#[derive(Debug)]
pub struct Refusal(pub String);

impl<T: ToString> From<T> for Refusal {
    fn from(message: T) -> Self {
        Self(message.to_string())
    }
}
