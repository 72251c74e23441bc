//! The proxied servers together. Each has its own task, so none waits for another.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse, Tool};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::{OnceCell, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::access::{self, Route};
use super::fault::Fault;
use super::link::Answer;
use super::upstream::Upstream;
use super::{Setting, failed, locked, names, no_such_tool, off_thread};
use crate::client::Workspace;

/// For the first list of tools. A server that takes longer is announced when it is there.
const FIRST_LIST_WAIT: Duration = Duration::from_secs(3);
/// While the control plane cannot be reached, or was not needed.
const RETRY: Duration = Duration::from_secs(30);
/// How long credentials stay in use while the control plane cannot be reached.
const OUTAGE_SECONDS: i64 = 3600;
const CLOSE_WAIT: Duration = Duration::from_millis(500);

pub struct Proxy {
    setting: Arc<Setting>,
    /// By the prefix of their tools.
    upstreams: Mutex<BTreeMap<String, Watched>>,
    renewal: tokio::sync::Mutex<Renewal>,
    /// The first renewal has ended.
    is_started: watch::Sender<bool>,
    first_list: OnceCell<()>,
    pub list_changed: watch::Sender<()>,
}

struct Watched(Arc<Upstream>, JoinHandle<()>);

impl Drop for Watched {
    fn drop(&mut self) {
        self.1.abort();
    }
}

#[derive(Default)]
struct Renewal {
    ended: Option<Instant>,
    pause: Duration,
    /// In Unix seconds.
    succeeded_at: i64,
    problem: Option<String>,
}

impl Proxy {
    pub fn new(setting: Arc<Setting>) -> Self {
        let (upstreams, renewal, is_started, first_list, list_changed) = Default::default();
        Self { setting, upstreams, renewal, is_started, first_list, list_changed }
    }

    /// Keeps servers and credentials up to date, and never returns.
    pub async fn watch(self: Arc<Self>) {
        let mut since = None;
        loop {
            let pause = self.renew(since).await.pause;
            sleep(pause).await;
            since = Some(Instant::now());
        }
    }

    /// Unless that was done `since` then, or with `None` ever.
    async fn renew(&self, since: Option<Instant>) -> tokio::sync::MutexGuard<'_, Renewal> {
        let mut renewal = self.renewal.lock().await;
        if renewal.ended > since {
            return renewal;
        }
        let (machine, dir) = (self.setting.machine(), self.setting.dir.clone());
        let (now, is_first) = (machine.now.as_second(), renewal.ended.is_none());
        let fetch = move || access::fetch(&machine, &Workspace::around(&machine, &dir), is_first);
        let (mut pause, mut problem) = (RETRY, None);
        match off_thread(fetch).await {
            Ok(Ok(routes)) => {
                (pause, renewal.succeeded_at) = (routes.renew_in.unwrap_or(RETRY), now);
                self.follow(routes.all);
            }
            Ok(Err(error)) if error.is_lack_of_profile() => self.follow(Vec::new()),
            Ok(Err(error)) => {
                if !access::is_outage(&error) || (now - renewal.succeeded_at).abs() > OUTAGE_SECONDS
                {
                    self.follow(Vec::new());
                }
                problem = Some(format!("Tempa has no access to MCP servers: {}", error.with_fix()));
            }
            Err(_) => self.follow(Vec::new()),
        }
        if let Some(news) = problem.as_ref().filter(|_| problem != renewal.problem) {
            (self.setting.warn)(news);
        }
        *renewal = Renewal { ended: Some(Instant::now()), pause, problem, ..*renewal };
        self.is_started.send_replace(true);
        renewal
    }

    fn follow(&self, routes: Vec<Route>) {
        let mut upstreams = locked(&self.upstreams);
        let mut before = std::mem::take(&mut *upstreams);
        for route in routes {
            let prefix = names::prefix(&route.name);
            let same = before.get(&prefix).is_some_and(|known| known.0.route == route);
            let known = if same { before.remove(&prefix) } else { None };
            upstreams.entry(prefix).or_insert_with(|| {
                known.unwrap_or_else(|| {
                    let (setting, changed) = (self.setting.clone(), self.list_changed.clone());
                    let upstream = Arc::new(Upstream::new(route, setting, changed));
                    Watched(upstream.clone(), tokio::spawn(upstream.watch()))
                })
            });
        }
        if !before.is_empty() {
            self.list_changed.send_replace(());
        }
    }

    fn all(&self) -> Vec<Arc<Upstream>> {
        locked(&self.upstreams).values().map(|watched| watched.0.clone()).collect()
    }

    pub async fn tools(&self) -> Vec<Tool> {
        let all_tried = async {
            let _ = self.is_started.subscribe().wait_for(|is_started| *is_started).await;
            for upstream in self.all() {
                upstream.tried().await;
            }
        };
        self.first_list.get_or_init(async || drop(timeout(FIRST_LIST_WAIT, all_tried).await)).await;
        self.all().iter().flat_map(|upstream| upstream.tools()).collect()
    }

    pub async fn call(
        &self,
        request: CallToolRequestParams,
        caller: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, started) = (&request.name, Instant::now());
        let prefix = names::prefix_in(name).ok_or_else(|| no_such_tool(name))?;
        let find = || locked(&self.upstreams).get(prefix).map(|watched| watched.0.clone());
        let mut first = None;
        if let Some(upstream) = find() {
            match upstream.call(name, request.arguments.clone(), caller).await {
                // It has not acted, and the credential may have been replaced or granted since.
                Err(fault @ (Fault::Refused | Fault::Unusable(_))) => {
                    first = Some((upstream, fault))
                }
                done => return answer(&upstream, name, done),
            }
        }
        let problem = self.renew(Some(started)).await.problem.clone();
        match (find(), first) {
            (Some(now), Some((same, fault))) if Arc::ptr_eq(&now, &same) => {
                answer(&same, name, Err(fault))
            }
            (Some(now), _) => answer(&now, name, now.call(name, request.arguments, caller).await),
            (None, _) => problem.map(failed).ok_or_else(|| no_such_tool(name)),
        }
    }

    pub async fn close(&self) {
        let closing = self.all().into_iter().map(async |upstream| upstream.close().await);
        let _ = timeout(CLOSE_WAIT, JoinSet::from_iter(closing).join_all()).await;
    }
}

fn answer(
    upstream: &Upstream,
    name: &str,
    done: Result<Option<Answer>, Fault>,
) -> Result<CallToolResponse, ErrorData> {
    match done {
        Ok(Some(answer)) => answer.map(Into::into),
        Ok(None) => Err(no_such_tool(name)),
        Err(
            fault @ (Fault::Silent
            | Fault::Cut
            | Fault::TooLarge
            | Fault::Garbled
            | Fault::Unanswered),
        ) => {
            let name = &upstream.route.name;
            Ok(failed(format!(
                "The MCP server `{name}` gave no result: {fault}. The tool may have run, so check before you repeat it."
            )))
        }
        Err(fault) => Ok(failed(upstream.explain(&fault))),
    }
}
