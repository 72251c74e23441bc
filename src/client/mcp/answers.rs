//! The SDK's HTTP client, except that a call fails at once if the response to it holds no answer.
//!
//! The SDK would wait for one to come some other way, which the protocol does not provide.

use std::collections::HashMap;
use std::sync::Arc;

use futures_core::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};
use sse_stream::Sse;

pub const NO_ANSWER: &str = "no answer to the call";

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub struct Client(pub reqwest::Client);

fn may_answer(response: &StreamableHttpPostResponse, call: &RequestId) -> bool {
    // Some servers give a number back as text.
    let is_call = |id: &RequestId| id.to_string() == call.to_string();
    match response {
        StreamableHttpPostResponse::Json(JsonRpcMessage::Response(it), _) => is_call(&it.id),
        StreamableHttpPostResponse::Json(JsonRpcMessage::Error(it), _) => {
            it.id.as_ref().is_none_or(is_call)
        }
        StreamableHttpPostResponse::Json(..) | StreamableHttpPostResponse::Accepted => false,
        _ => true,
    }
}

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Outcome<StreamableHttpPostResponse> {
        let call = match &message {
            JsonRpcMessage::Request(it)
                if matches!(it.request, ClientRequest::CallToolRequest(_)) =>
            {
                Some(it.id.clone())
            }
            _ => None,
        };
        let sent =
            self.0.post_message_with_response_limits(uri, message, session, token, headers, limits);
        Some(sent.await?)
            .filter(|response| call.is_none_or(|call| may_answer(response, &call)))
            .ok_or(StreamableHttpError::UnexpectedServerResponse(NO_ANSWER.into()))
    }

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let limits = StreamableHttpResponseLimits::default();
        self.post_message_with_response_limits(uri, message, session, token, headers, limits).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<Events> {
        self.0.get_stream(uri, session, last_event, token, headers).await
    }

    async fn get_stream_with_max_sse_event_size(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
        max: usize,
    ) -> Outcome<Events> {
        self.0
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, max)
            .await
    }
}
