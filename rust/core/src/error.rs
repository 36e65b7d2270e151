//! The ways in which a computation can fail.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input cannot be used. The text names the cause and the remedy.
    #[error("{0}")]
    Invalid(String),
    /// The system refused memory or threads.
    #[error("{0}")]
    Resources(String),
    /// The job's watcher asked it to stop.
    #[error("cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;
