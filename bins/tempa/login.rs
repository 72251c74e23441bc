//! `tempa login` and `tempa logout`.

use std::process::{Command, ExitCode, Stdio};

use tempa::api::admin::TokenKind;
use tempa::client::plane::login::{self, LoggedIn, Target};
use tempa::client::plane::status::{self, Standing};
use tempa::client::{ClientError, connect, plane};
use tempa::machine::Machine;

use crate::args::PlaneArgs;
use crate::failure::Failure;
use crate::{machine, otel};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plane: PlaneArgs,
    /// Make this the default login, even if there is one already
    #[arg(long)]
    default: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let machine = machine::machine()?;
        let PlaneArgs { endpoint, tenant } = self.plane.unless_managed(&machine)?;
        let mut target = Target::reach(&machine, endpoint, tenant)?;
        target.takes_over = self.default;
        let LoggedIn { login, has_new_keys } = match enrol(&machine, &target)? {
            Some(enrolled) => enrolled,
            None => sign_in(&machine, &target)?,
        };
        match &login.user {
            Some(user) => say!("Logged in to {} as {user}.", login.account),
            None => say!(
                "Enrolled in {}. The device shows as unverified until a person signs in on it.",
                login.account
            ),
        }
        if has_new_keys {
            warn!(
                "warning: its signing keys are new, and the old ones did not endorse them. Tell your administrator unless the server was set up anew."
            );
        }
        if let Standing::Confirmed(me) = status::standing(&machine, &login, true)
            && !me.other_tenants.is_empty()
        {
            say!(
                "Your other tenants: {}. Add one with `tempa login --tenant ID`.",
                me.other_tenants.join(", ")
            );
        }
        // So that every repo is guarded from now on, even if the network goes.
        match plane::fetch_after_login(&machine, login) {
            Ok(()) if connect::connected(&machine).is_empty() => {
                say!("Next, connect your coding agents: tempa setup --yes")
            }
            Ok(()) => {}
            Err(error) => warn!("warning: there is no profile yet, since {error}."),
        }
        otel::print(&otel::align(&machine), false);
        Ok(ExitCode::SUCCESS)
    }
}

/// A token in the variable means that nobody is there to sign in. One in managed config is only a
/// first try, since it outlives its use.
fn enrol(machine: &Machine, target: &Target<'_>) -> Result<Option<LoggedIn>, Failure> {
    if let Some(token) = machine.token(TokenKind::Enrol) {
        return Ok(Some(target.enrol_once(&token)?));
    }
    let Some(token) = login::enrol_token(machine).filter(|_| target.existing().is_none()) else {
        return Ok(None);
    };
    match target.enrol_once(&token) {
        Err(
            error @ (ClientError::Api(tempa::api::ApiError::Refused(_)) | ClientError::Revoked(_)),
        ) => {
            warn!("This machine cannot enrol by itself: {error}.");
            Ok(None)
        }
        enrolled => Ok(Some(enrolled?)),
    }
}

fn sign_in(machine: &Machine, target: &Target<'_>) -> Result<LoggedIn, Failure> {
    let code = target.ask_for_code()?;
    let page = &code.verification_uri_complete;
    say!(
        "Open {page}\nand check that it shows the code {}. Waiting for your approval...",
        code.user_code
    );
    let is_set = |name| (machine.variables)(name).is_some();
    if page.starts_with("https:") && !is_set("TEMPA_NO_BROWSER") {
        let opener: &[&str] = match () {
            _ if cfg!(target_os = "macos") => &["open"],
            _ if cfg!(windows) => &["rundll32.exe", "url.dll,FileProtocolHandler"],
            _ if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") => &["xdg-open"],
            _ => &[],
        };
        if let [program, arguments @ ..] = opener {
            let mut open = Command::new(program);
            // The address is printed anyway.
            let _ = open
                .args(arguments)
                .arg(page)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
    }
    Ok(target.await_approval(&code)?)
}

pub fn logout(which: PlaneArgs) -> Result<ExitCode, Failure> {
    let machine = machine::machine()?;
    let gone = plane::logout(&machine, which.endpoint.as_ref(), which.tenant.as_deref())?;
    gone.iter().for_each(|account| say!("Logged out of {account}."));
    match gone.is_empty() {
        true => say!("There was no such login."),
        false => say!("The device stays registered until an administrator revokes it."),
    }
    otel::print(&otel::align(&machine), false);
    Ok(ExitCode::SUCCESS)
}
