/// Why a call was refused. The text names the cause and, where there is one, the cure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is out of range or does not fit the others.
    #[error("{0}")]
    Argument(String),
    /// A model is damaged, inconsistent or of an unknown format.
    #[error("not a usable waldvision model: {0}")]
    Model(String),
    /// The same for one of OpenCV's cascades.
    #[error("not a usable cascade: {0}")]
    Cascade(String),
    /// The system refuses this many bytes.
    #[error("the call needs about {} MiB, which the system refuses; use a smaller input", .0 >> 20)]
    Memory(usize),
}

/// What every call that can be refused returns.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns the given kind of error unless the condition holds. NaN fails every comparison, so
/// conditions are written as what must be true.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
