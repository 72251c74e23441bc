//! Tempa's MCP server: its own tools, which need no network, and those of the servers that it proxies.
//!
//! Its own tools read the profile at each call, so a sync takes effect in a running session. It
//! decides nothing about a proxied call: the hook does, as for any other tool.

mod access;
mod answers;
mod fault;
mod lines;
mod link;
mod names;
mod proxy;
mod redact;
mod standards;
mod tools;
mod upstream;

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
pub(super) use names::{FOLDER, as_upstream};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{
    NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext,
};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::watch;

use self::proxy::Proxy;
use crate::harness::Harness;
use crate::machine::Machine;

/// Who started the server, and where.
pub struct Setting {
    pub machine: Machine,
    pub harness: Option<&'static dyn Harness>,
    pub dir: PathBuf,
    /// The server outlives `machine.now`.
    pub clock: fn() -> Timestamp,
    /// For the harness's log of this server.
    pub warn: fn(&str),
}

impl Setting {
    fn machine(&self) -> Machine {
        Machine { now: (self.clock)(), ..self.machine.clone() }
    }
}

/// Answers until `input` ends.
pub fn serve(
    setting: Setting,
    input: impl BufRead + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let setting = Arc::new(setting);
        let proxy = Arc::new(Proxy::new(setting.clone()));
        let lines = lines::Lines::new(input, output)?;
        let server = Server { setting, proxy: proxy.clone(), has_ended: lines.has_ended.clone() };
        let running = match server.serve(lines).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            running => running.map_err(io::Error::other)?,
        };
        tokio::spawn(proxy.clone().watch());
        let ended = running.waiting().await;
        proxy.close().await;
        ended.map(drop).map_err(io::Error::other)
    });
    runtime.shutdown_background();
    served
}

struct Server {
    setting: Arc<Setting>,
    proxy: Arc<Proxy>,
    has_ended: watch::Sender<bool>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let offer = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(offer.build()).with_server_info(identity())
    }

    /// Before the protocol's version of 2026-07-28, a client hears of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut list = self.proxy.list_changed.subscribe();
        tokio::spawn(async move {
            while list.changed().await.is_ok()
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        });
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    /// It ends with the input, or the SDK would keep the process waiting for it.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (mut list, mut input) =
            (self.proxy.list_changed.subscribe(), self.has_ended.subscribe());
        let announce = async {
            while list.changed().await.is_ok()
                && context.sink().notify_tool_list_changed().await.is_ok()
            {}
        };
        tokio::select! {
            () = announce => {}
            () = context.cancelled() => {}
            _ = input.wait_for(|has_ended| *has_ended) => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items([tools::list(), self.proxy.tools().await].concat()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        caller: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(run) = tools::find(&request.name) else {
            return self.proxy.call(request, &caller).await;
        };
        let (setting, arguments) = (self.setting.clone(), request.arguments.unwrap_or_default());
        Ok(match off_thread(move || run(&setting, arguments)).await? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
            Err(problem) => failed(problem),
        })
    }
}

/// For work that can wait on a lock or the disk. A panic in it fails one request.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ErrorData> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| ErrorData::internal_error("Tempa failed on this request", None))
}

/// A failure that the model gets to read, and can act on.
fn failed(problem: String) -> CallToolResponse {
    CallToolResult::error(vec![ContentBlock::text(problem)]).into()
}

fn no_such_tool(name: &str) -> ErrorData {
    let name = &name[..name.floor_char_boundary(100)];
    ErrorData::invalid_params(format!("there is no tool `{name}`"), None)
}

fn identity() -> Implementation {
    Implementation::new("tempa", env!("CARGO_PKG_VERSION"))
}

/// No holder leaves its value half changed, so one that panicked spoils nothing.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
