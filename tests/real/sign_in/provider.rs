//! Signing in through the company's provider.

use serde_json::{Value, json};

use super::company::{ALL_CLAIMS, Company};
use crate::server::OWNER;
use crate::support::Laptop;

const NOT_STARTED_HERE: &str = "was not started in this browser";

fn roles(laptop: &Laptop) -> Value {
    laptop.tempa(&["status", "--json"]).success().json()["logins"][0]["roles"].clone()
}

#[test]
fn a_login_is_approved_after_signing_in_at_the_provider() {
    let (company, laptop) = (Company::new(), Laptop::new());
    company.server.push("acme", "", &[("tenant.yaml", "id: acme\nname: Acme\n")]).success();
    let tab = company.chromium.window();
    let hostname = rustix::system::uname().nodename().to_string_lossy().into_owned();

    let login = tab.log_in(&company.server, &laptop, |code| {
        let page = tab.continue_as("owner");
        assert_eq!(page.heading, format!("Connect {hostname} to Acme?"));
        page.shows(code).shows(OWNER);
        tab.press("Approve").shows("Device connected");
    });
    assert!(login.success().stdout.contains(&format!("as {OWNER}.")));
    assert_eq!(roles(&laptop)[0]["role"], "platform_owner");
    laptop.tempa(&["sync"]).success();

    let denied = tab.log_in(&company.server, &Laptop::new(), |_| {
        tab.press("Deny").shows("Login denied");
    });
    assert!(denied.code == 1 && denied.stderr.contains("denied in the browser"), "{denied}");
    tab.press("Sign out").shows("Signed out").lacks(OWNER);
}

#[test]
fn groups_give_roles_once_an_owner_has_published_them() {
    let company = Company::new();
    company.account("auditor", json!({"groups": ["audit", "unlisted"]}));
    let tenant = "id: acme\ngroups: [{id: audit, role: auditor}]\n";
    let pushed = company.server.push("acme", "", &[("tenant.yaml", tenant)]);
    assert!(pushed.stdout.contains(&format!("{}/t/acme", company.server.url)), "{pushed}");
    company.sign_in("auditor").1.shows("not a member of any tenant");

    let (owner, page) = company.sign_in("owner");
    owner.review_draft().shows("group audit gets the role auditor");
    owner.press("Publish").shows("Version 1 live").shows("None waits for review");

    let (tab, laptop) = (company.chromium.window(), Laptop::new());
    let approve = |_: &str| {
        tab.continue_as("auditor");
        tab.press("Approve");
    };
    tab.log_in(&company.server, &laptop, approve).success();
    assert_eq!(roles(&laptop)[0]["role"], "auditor");

    company.account("auditor", json!({"groups": []}));
    company.sign_in("auditor").1.shows("not a member of any tenant");

    company.server.push("acme", "", &[]);
    owner.open(&page.url);
    owner.review_draft().shows("group audit loses the role auditor");
    owner.press("Discard").shows("Version 1 live").shows("None waits for review");
}

/// Each time the provider has a new key, too.
#[test]
fn providers_may_differ_in_how_they_tell_and_sign() {
    let company = Company::new();
    let tenant = "id: acme\ngroups: [{id: audit, role: auditor}]\n";
    company.server.push("acme", "", &[("tenant.yaml", tenant)]);
    let (owner, _) = company.sign_in("owner");
    owner.review_draft();
    owner.press("Publish");

    let cases: [(&str, &[&str], Value); 6] = [
        ("no-claims", &[], json!({})),
        ("no-groups", &["email", "email_verified"], json!({})),
        ("no-verification", &["email", "groups"], json!({})),
        ("elliptic", ALL_CLAIMS, json!({"id_token_signed_response_alg": "ES256"})),
        ("pss", ALL_CLAIMS, json!({"id_token_signed_response_alg": "PS256"})),
        ("posted", ALL_CLAIMS, json!({"token_endpoint_auth_method": "client_secret_post"})),
    ];
    let fails = |(name, in_id_token, client): (&str, &[&str], Value)| {
        company.configure(in_id_token, client);
        company.account(name, json!({"groups": ["audit"]}));
        let (_, page) = company.sign_in(name);
        (!page.text.contains("You are auditor")).then(|| format!("{name}: {}", page.text))
    };
    let failures: Vec<_> = cases.into_iter().filter_map(fails).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn groups_that_the_provider_only_points_to_are_named_as_the_cause() {
    let company = Company::new();
    company.configure(&[ALL_CLAIMS, &["_claim_names", "_claim_sources"]].concat(), json!({}));
    let source = json!({"src1": {"endpoint": company.server.url}});
    for name in ["owner", "joiner"] {
        company
            .account(name, json!({"_claim_names": {"groups": "src1"}, "_claim_sources": source}));
    }
    company.sign_in("owner").1.shows("You are platform owner");
    assert!(company.server.log().contains("groups out"), "{}", company.server.log());
    company.sign_in("joiner").1.answers(403, "when there are too many");
}

#[test]
fn people_join_through_a_verified_domain_or_an_invitation() {
    let company = Company::new();
    company.server.run(&["tenant", "add-domain", "acme", "example.com"]).success();
    company.account("colleague", json!({}));
    let (tab, page) = company.sign_in("colleague");
    page.shows("is open to your domain");
    tab.press("Join").shows("You are developer").lacks("Members");

    company.account("guest", json!({"email": "Guest@partner.example.com"}));
    company.sign_in("guest").1.shows("not a member of any tenant");
    let (owner, _) = company.sign_in("owner");
    owner.press("Members");
    owner.fill("Address", "guest@partner.example.com").fill("Role", "team lead");
    let invited = owner.fill("Node", "payments").press("Invite");
    owner.press("Back").shows("colleague@example.com").shows("guest@partner.example.com invited");

    let guest = company.chromium.window();
    guest.open(invited.address());
    guest.continue_as("guest").shows("invited you");
    guest.press("Join").shows("You are team lead of payments");
}

#[test]
fn a_login_by_a_non_member_stops_at_once() {
    let (company, laptop) = (Company::new(), Laptop::new());
    company.account("stranger", json!({}));
    let tab = company.chromium.window();
    let refusal = "stranger@example.com is not a member";
    let login = tab.log_in(&company.server, &laptop, |_| {
        tab.continue_as("stranger").answers(403, refusal).lacks("Acme");
    });
    assert!(login.code == 1 && login.stderr.contains("opened the link is not a member"), "{login}");
    // The way to another account.
    tab.press("start page").shows("Sign out");
}

#[test]
fn an_address_counts_only_if_verified_and_from_its_first_account() {
    let company = Company::new();
    let assert_refused = |claims: Value, words: &str| {
        company.account("other", claims);
        let (tab, page) = company.sign_in("other");
        page.answers(403, words);
        tab.open(&format!("{}/t/acme", company.server.url)).answers(403, words);
    };
    assert_refused(json!({"email": OWNER, "email_verified": false}), "has not verified");
    assert_refused(json!({"email": OWNER, "email_verified": null}), "has not verified");
    assert_refused(json!({"email": null}), "no email address");

    company.sign_in("owner").1.shows("You are platform owner");
    assert_refused(json!({"email": OWNER.to_uppercase()}), "belongs to another account");
    company.server.run(&["member", "unbind", OWNER]).success();
    company.sign_in("other").1.shows("You are platform owner");
}

#[test]
fn trusting_addresses_does_not_overrule_the_provider() {
    let company = Company::with_flags(&["--oidc-trust-email"]);
    company.account("owner", json!({"email_verified": null}));
    company.sign_in("owner").1.shows("You are platform owner");

    company.configure(&["email", "groups"], json!({}));
    company.account("owner", json!({"email_verified": false, "groups": []}));
    company.sign_in("owner").1.answers(403, "has not verified");
}

#[test]
fn a_callback_works_once_and_only_in_the_browser_that_started_it() {
    let company = Company::new();
    let (starter, other) = (company.chromium.window(), company.chromium.window());
    starter.open(&company.server.url);
    let callback = starter.fill("Account", "owner").intercept(&company.server.url);

    other.open(&callback).answers(400, NOT_STARTED_HERE);
    other.open(&company.server.url).shows("Provider");
    other.open(&callback).answers(400, NOT_STARTED_HERE);

    starter.open(&callback).shows("You are platform owner");
    starter.open(&callback).answers(400, NOT_STARTED_HERE);
}

/// As when `tempa login` opens its address, and the person clicks on it too.
#[test]
fn each_of_two_tabs_finishes_its_own_sign_in() {
    let company = Company::new();
    let first = company.chromium.window();
    let second = first.beside();
    first.open(&format!("{}/device", company.server.url));
    second.open(&company.server.url);
    first.continue_as("owner").shows("Connect a device");
    second.continue_as("owner").shows("You are platform owner");
}

#[test]
fn one_replica_finishes_the_sign_in_that_another_started() {
    let mut company = Company::new();
    let public_url = format!("--public-url={}", company.server.url);
    company.server.flags.push(public_url);
    let (mut replica, tab) = (company.server.replica(), company.chromium.window());
    tab.open(&format!("http://{}/device", replica.address)).shows("Provider");
    replica.kill();

    let page = tab.continue_as("owner");
    assert_eq!(page.shows(OWNER).url, format!("{}/device", company.server.url));
}

#[test]
fn a_cancelled_or_misconfigured_sign_in_says_so() {
    let company = Company::new();
    let tab = company.chromium.window();
    tab.open(&company.server.url);
    tab.press("Cancel").answers(403, "access_denied");

    company.configure(ALL_CLAIMS, json!({"client_secret": "another"}));
    company.sign_in("owner").1.answers(503, "log says why").lacks("invalid_client");
    assert!(company.server.log().contains("invalid_client"), "{}", company.server.log());
}
