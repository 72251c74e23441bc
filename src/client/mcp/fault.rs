//! Why a proxied server gave no answer, in words that quote nothing that it sent.

use std::error::Error;

use reqwest::StatusCode;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::answers::NO_ANSWER;
use crate::api::root_cause;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    /// So it did not act on the request.
    #[error(
        "it refuses this device. Fix: ask a platform owner to check its credential in Tempa's console"
    )]
    Refused,
    #[error("it redirects, which is not followed. Fix: put its final address in the config")]
    Redirects,
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
    #[error("it answers with the status {0}")]
    Status(StatusCode),
    #[error("it did not answer in time")]
    Silent,
    #[error("the connection ended before its answer")]
    Cut,
    #[error("its answer is too large")]
    TooLarge,
    #[error("its answer is not one that MCP defines")]
    Garbled,
    #[error("it took the call, but its response holds no answer to it")]
    Unanswered,
    /// So the hook judged the call under another name.
    #[error("Tempa had to repair its record of this tool's name. Fix: call the tool again")]
    Misnamed,
    /// On this side.
    #[error("{0}")]
    Unusable(String),
}

impl Fault {
    fn of_status(status: Option<u16>) -> Self {
        match status.and_then(|status| StatusCode::from_u16(status).ok()) {
            Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Self::Refused,
            Some(status) if status.is_redirection() => Self::Redirects,
            Some(status) => Self::Status(status),
            None => Self::Garbled,
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        use StreamableHttpError as Http;
        match error.error.downcast_ref::<Http<reqwest::Error>>() {
            Some(Http::AuthRequired(_) | Http::InsufficientScope(_)) => Self::Refused,
            Some(Http::HttpStatus(error)) => Self::of_status(Some(error.status)),
            Some(Http::UnexpectedServerResponse(text)) if text == NO_ANSWER => Self::Unanswered,
            // The SDK gives other statuses only as `HTTP 401 Unauthorized: BODY`.
            Some(Http::UnexpectedServerResponse(text)) => Self::of_status(
                text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok()),
            ),
            Some(Http::Client(error)) if error.is_connect() => {
                Self::Unreachable(root_cause(error as &dyn Error))
            }
            Some(Http::ResponseBodyTooLarge { .. }) => Self::TooLarge,
            Some(Http::UnexpectedContentType(_) | Http::Deserialize(_)) => Self::Garbled,
            _ => Self::Cut,
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::Cut,
            ServiceError::Timeout { .. } => Self::Silent,
            ServiceError::ListPaginationExceeded { .. } | ServiceError::ResponseTooLarge { .. } => {
                Self::TooLarge
            }
            _ => Self::Garbled,
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Cut,
            _ => Self::Garbled,
        }
    }
}
