//! One connection to a proxied server. Nothing that the server says leaves here with the credential in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ClientCapabilities, ClientConfig, JsonObject, ProgressNotificationParam, ProgressToken,
    ProtocolVersion, ServerResult, Tool,
};
use rmcp::service::{
    ClientLifecycleMode, NotificationContext, PeerRequestOptions, RequestContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient, RoleServer, ServiceError};
use tokio::sync::Notify;

use super::access::Route;
use super::fault::Fault;
use super::redact::Redactor;
use super::{answers, identity, locked};
use crate::config::McpServer;

/// Without a word of progress. A harness that has less patience cancels sooner.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_PAGES: usize = 50;

/// In the server's own words.
pub type Answer = Result<CallToolResult, ErrorData>;

pub struct Link(RunningService<RoleClient, Listener>);

/// Hears what a server says unasked. It offers the server nothing: no sampling, roots or questions.
struct Listener {
    redactor: Redactor,
    tools_changed: Arc<Notify>,
    /// By the token that the server knows, who wants to hear of a call's progress.
    watchers: Mutex<HashMap<ProgressToken, (Peer<RoleServer>, ProgressToken)>>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), identity())
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn on_progress(
        &self,
        said: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let watcher = locked(&self.watchers).get(&said.progress_token).cloned();
        if let Some(((client, token), mut progress)) = watcher.zip(self.redactor.clean(said)) {
            progress.progress_token = token;
            let _ = client.notify_progress(progress).await;
        }
    }
}

impl Link {
    pub async fn open(route: &Route, tools_changed: Arc<Notify>) -> Result<Self, Fault> {
        let unusable = |cause: &dyn std::fmt::Display| Fault::Unusable(cause.to_string());
        let credential = route.credential.as_ref().map_err(|why| unusable(why))?;
        let url = McpServer::address(&route.url).map_err(|fix| unusable(&fix))?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        if let Some(credential) = credential {
            let header = HeaderName::try_from(&credential.header).map_err(|e| unusable(&e))?;
            let mut value = HeaderValue::try_from(&credential.value).map_err(|e| unusable(&e))?;
            value.set_sensitive(true);
            config.custom_headers.insert(header, value);
        }
        // It reads the system's certificates.
        let network = route.network.clone();
        let client = tokio::task::spawn_blocking(move || network.client_for_streams(&url)).await;
        let client = client.map_err(|e| unusable(&e))?.map_err(|e| unusable(&e))?;

        let redactor = Redactor::of(credential.as_ref());
        let listener = Listener { redactor, tools_changed, watchers: Mutex::default() };
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let transport = StreamableHttpClientTransport::with_client(answers::Client(client), config);
        Ok(Self(serve_client_with_lifecycle(listener, transport, lifecycle).await?))
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, Fault> {
        if self.0.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let tools = self.0.list_all_tools_with_max_pages(MAX_PAGES).await?.items;
        self.0.service().redactor.clean(tools).ok_or(Fault::Garbled)
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: Option<JsonObject>,
        caller: &RequestContext<RoleServer>,
    ) -> Result<Answer, Fault> {
        let Listener { redactor, watchers, .. } = self.0.service();
        let mut params = CallToolRequestParams::new(tool.to_owned());
        params.arguments = arguments;
        let options = PeerRequestOptions::with_timeout(CALL_TIMEOUT).reset_timeout_on_progress();
        let sent = self.0.send_cancellable_request(CallToolRequest::new(params).into(), options);
        let sent = sent.await?;
        let (id, token) = (sent.id.clone(), sent.progress_token.clone());
        if let Some(theirs) = caller.meta.get_progress_token() {
            locked(watchers).insert(token.clone(), (caller.peer.clone(), theirs));
        }
        let answer = caller.ct.run_until_cancelled(sent.await_response()).await;
        locked(watchers).remove(&token);
        let answer = match answer {
            Some(Ok(ServerResult::CallToolResult(result))) => Ok(result),
            Some(Ok(_)) => return Err(Fault::Garbled),
            Some(Err(ServiceError::McpError(error))) => Err(error),
            Some(Err(error)) => return Err(error.into()),
            None => {
                self.0.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await?;
                Err(ErrorData::internal_error("the call was cancelled", None))
            }
        };
        redactor.clean(answer).ok_or(Fault::Garbled)
    }

    /// Ends the session at the server.
    pub async fn close(self) {
        let _ = self.0.cancel().await;
    }
}
