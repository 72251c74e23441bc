//! Why a request or a host command is not carried out.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tempa::api::{Code, Problem};

use crate::failure::Failure;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub struct Refusal {
    pub problem: Problem,
    /// For the log and the host's terminal. A client is never told.
    pub cause: Option<String>,
}

impl Refusal {
    pub fn new(error: Code, message: impl Into<String>) -> Self {
        let (error_description, revoked) = (message.into(), error == Code::DeviceRevoked);
        Self {
            problem: Problem { error, error_description, revoked, issues: Vec::new() },
            cause: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Code::InsufficientScope, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(Code::ServerError, "the control plane hit an internal error").because(cause)
    }

    pub fn because(self, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    pub fn with_code(mut self, error: Code) -> Self {
        self.problem.error = error;
        self
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.problem.error.status()).unwrap_or_default()
    }
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        Self::new(Code::TemporarilyUnavailable, "the control plane cannot use its database")
            .because(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status(), Json(&self.problem)).into_response();
        if self.status() == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("5"));
        }
        // For the log, and for pages, which show it their own way.
        response.extensions_mut().insert(self);
        response
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { problem, cause }: Refusal) -> Self {
        match cause {
            Some(cause) => Self::new(
                format!("{}: {cause}", problem.error_description),
                "check `--data` or `--database-url`, and that the database is running",
            ),
            None => problem.into(),
        }
    }
}
