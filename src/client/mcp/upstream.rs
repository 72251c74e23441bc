//! One proxied server: its tools, and a link to it that is made again when it breaks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{JsonObject, Tool};
use rmcp::service::RequestContext;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::access::Route;
use super::fault::Fault;
use super::link::{Answer, Link};
use super::{Setting, locked, names};
use crate::machine::Machine;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_secs(2);
/// Also how often a server that is up is asked for its tools, since not all announce a change.
const LAST_RETRY: Duration = Duration::from_secs(300);
const MAX_TOOLS: usize = 1000;

pub struct Upstream {
    pub route: Route,
    setting: Arc<Setting>,
    link: tokio::sync::Mutex<Option<Arc<Link>>>,
    /// By the name that is shown. They stay listed while the server is down.
    tools: Mutex<BTreeMap<String, Tool>>,
    /// How the first try went, and then the latest.
    health: watch::Sender<Option<Result<(), Fault>>>,
    look_again: Arc<Notify>,
    list_changed: watch::Sender<()>,
}

impl Upstream {
    pub fn new(route: Route, setting: Arc<Setting>, list_changed: watch::Sender<()>) -> Self {
        let (link, tools, health, look_again) = Default::default();
        Self { route, setting, link, tools, health, look_again, list_changed }
    }

    /// Keeps the list of tools up to date, and never returns.
    pub async fn watch(self: Arc<Self>) {
        let mut pause = FIRST_RETRY;
        loop {
            let refresh = async {
                let (link, is_new) = self.link().await?;
                if is_new { Ok(()) } else { self.checked(&link, self.list(&link).await).await }
            };
            let health = timeout(CONNECT_TIMEOUT, refresh).await.unwrap_or(Err(Fault::Silent));
            let wait = if health.is_ok() { LAST_RETRY } else { pause };
            pause = if health.is_ok() { FIRST_RETRY } else { LAST_RETRY.min(pause * 2) };
            self.report(health);
            let _ = timeout(wait, self.look_again.notified()).await;
        }
    }

    fn report(&self, health: Result<(), Fault>) {
        let before = self.health.send_replace(Some(health.clone()));
        if let Some(fault) = health.err().filter(|fault| before != Some(Err(fault.clone()))) {
            (self.setting.warn)(&self.explain(&fault));
        }
    }

    pub fn explain(&self, fault: &Fault) -> String {
        format!("The MCP server `{}` is not available: {fault}.", self.route.name)
    }

    pub async fn tried(&self) {
        let _ = self.health.subscribe().wait_for(Option::is_some).await;
    }

    pub fn tools(&self) -> Vec<Tool> {
        let shown = |(name, tool): (&String, &Tool)| {
            let mut tool = tool.clone();
            tool.name = name.clone().into();
            tool
        };
        locked(&self.tools).iter().map(shown).collect()
    }

    /// `None` if the server has no such tool. A call that fails is never repeated here.
    pub async fn call(
        &self,
        name: &str,
        arguments: Option<JsonObject>,
        caller: &RequestContext<RoleServer>,
    ) -> Result<Option<Answer>, Fault> {
        let (link, _) =
            timeout(CONNECT_TIMEOUT, self.link()).await.map_err(|_| Fault::Silent)??;
        let Some(tool) = locked(&self.tools).get(name).map(|tool| tool.name.clone()) else {
            return Ok(None);
        };
        if record(&self.setting.machine(), &self.route.name, &tool)? {
            return Err(Fault::Misnamed);
        }
        self.checked(&link, link.call(&tool, arguments, caller).await).await.map(Some)
    }

    /// Also says whether it is new, and so has just listed its tools.
    async fn link(&self) -> Result<(Arc<Link>, bool), Fault> {
        let mut held = self.link.lock().await;
        if let Some(link) = &*held {
            return Ok((link.clone(), false));
        }
        let link = Link::open(&self.route, self.look_again.clone()).await?;
        self.list(&link).await?;
        Ok((held.insert(Arc::new(link)).clone(), true))
    }

    /// After a fault the next call gets a new link. Calls that are under way keep theirs.
    async fn checked<T>(&self, link: &Arc<Link>, done: Result<T, Fault>) -> Result<T, Fault> {
        if done.is_err()
            && let Ok(mut held) = self.link.try_lock()
        {
            held.take_if(|held| Arc::ptr_eq(held, link));
        }
        done
    }

    async fn list(&self, link: &Link) -> Result<(), Fault> {
        let (listed, machine) = (link.tools().await?, self.setting.machine());
        let server = self.route.name.clone();
        let named = tokio::task::spawn_blocking(move || by_name(&machine, &server, listed));
        let tools = named.await.map_err(|error| Fault::Unusable(error.to_string()))??;
        if std::mem::replace(&mut *locked(&self.tools), tools.clone()) != tools {
            self.list_changed.send_replace(());
        }
        Ok(())
    }

    pub async fn close(&self) {
        let link = self.link.try_lock().ok().and_then(|mut held| Arc::into_inner(held.take()?));
        if let Some(link) = link {
            link.close().await;
        }
    }
}

/// Of tools whose names differ only in punctuation, the first is kept.
fn by_name(
    machine: &Machine,
    server: &str,
    listed: Vec<Tool>,
) -> Result<BTreeMap<String, Tool>, Fault> {
    if listed.len() > MAX_TOOLS {
        return Err(Fault::Unusable(format!("it has more than {MAX_TOOLS} tools")));
    }
    let mut tools = BTreeMap::new();
    for tool in listed {
        tools.entry(names::of(server, &tool.name)).or_insert(tool);
    }
    for tool in tools.values() {
        record(machine, server, &tool.name)?;
    }
    Ok(tools)
}

fn record(machine: &Machine, server: &str, tool: &str) -> Result<bool, Fault> {
    names::record(machine, server, tool)
        .map_err(|error| Fault::Unusable(error.with_fix().trim_end_matches('.').into()))
}
