//! Who is calling, and what their token's role allows.

use std::net::IpAddr;

use axum::Json;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use paddock_harness::config::MemoryKind;
use paddock_store::{Role, Summary, Token};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::error::{ApiError, Code};
use crate::tokens;

/// The holder of a valid token that is within its rate.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Caller {
    /// The token's name.
    pub name: String,
    pub role: Role,
    #[serde(skip)]
    hash: String,
}

/// The address that a request comes from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

/// A caller who sees everything.
pub(crate) struct Reader(pub Caller);

impl Caller {
    /// Who an answer is recorded as coming from.
    pub(super) fn signature(&self) -> String {
        format!("token {} (API)", self.name)
    }

    /// The token whose runs alone it may see. `None`: it sees all.
    pub(crate) fn confined_to(&self) -> Option<&str> {
        match self.role {
            Role::Run => Some(&self.name),
            Role::Approve | Role::Read => None,
        }
    }

    /// Whether its token has not been revoked since. In doubt it has.
    pub(crate) async fn is_still_valid(&self, app: &App) -> bool {
        matches!(app.store().token(&self.hash).await, Ok(Some(_)))
    }

    /// Refuses it unless it has one of `roles`. `action` is what it wants, such as "start a run".
    pub(crate) fn require(&self, roles: &[Role], action: &str) -> Result<(), ApiError> {
        if roles.contains(&self.role) {
            return Ok(());
        }
        let (Self { name, role, .. }, needed) = (self, roles.first().unwrap_or(&self.role));
        Err(ApiError::forbidden(format!(
            "the token `{name}` has the role {role}, which cannot {action}; use one from \
             `paddock tokens create NAME --role {needed}`"
        )))
    }
}

impl App {
    /// How the run `id` stands. Another token's run looks like none at all.
    pub(crate) async fn summary_for(&self, caller: &Caller, id: &str) -> Result<Summary, ApiError> {
        let visible = |run: &Summary| {
            caller.confined_to().is_none_or(|own| run.starter.as_deref() == Some(own))
        };
        self.store().summary(id).await?.filter(visible).ok_or_else(|| {
            ApiError::not_found(format!("there is no run `{id:.64}`; GET /v1/runs lists them"))
        })
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        if let Some(known) = parts.extensions.get::<Self>() {
            return Ok(known.clone());
        }
        let refuse = |cause: &str| {
            let cure = "send `Authorization: Bearer TOKEN` with one from `paddock tokens create`";
            let most = app.setting(|it| it.unauthorized_per_minute);
            let limited =
                parts.extensions.get().and_then(|Peer(at)| app.quotas.stranger(*at, most).err());
            limited.unwrap_or_else(|| ApiError::new(Code::Unauthorized, format!("{cause}; {cure}")))
        };
        let secret = bearer(parts).ok_or_else(|| refuse("this needs a token"))?;
        let hash = tokens::hash(secret);
        let token = app.store().token(&hash).await?;
        let Token { name, role, .. } =
            token.ok_or_else(|| refuse("the token is unknown or revoked"))?;
        app.quotas.request(&name, app.setting(|it| it.requests_per_minute))?;
        let caller = Self { name, role, hash };
        parts.extensions.insert(caller.clone());
        Ok(caller)
    }
}

impl FromRequestParts<App> for Reader {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, app).await?;
        caller.require(&[Role::Read, Role::Approve], "see this")?;
        Ok(Self(caller))
    }
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, secret) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// Whether `path` is one that always needs a token.
pub(super) fn is_guarded(path: &str) -> bool {
    matches!(path, "/v1" | "/metrics") || path.starts_with("/v1/")
}

/// Comes before every handler and fallback, so that no route under `/v1` can forget to ask.
pub(super) async fn require_token(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    if is_guarded(parts.uri.path()) {
        Caller::from_request_parts(&mut parts, &app).await?;
    }
    Ok(next.run(Request::from_parts(parts, body)).await)
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(me))
}

#[derive(Serialize, ToSchema)]
struct Me {
    #[serde(flatten)]
    caller: Caller,
    /// The config's `project`.
    project: Option<String>,
    /// Whether a run may name a `session`.
    has_sessions: bool,
}

/// Say whose token this is
#[utoipa::path(get, path = "/v1/me", tag = "service", responses((status = OK, body = Me, description = "The token")))]
async fn me(State(app): State<App>, caller: Caller) -> Json<Me> {
    let harness = app.harness();
    let config = &harness.workspace().config;
    let has_sessions = config.memory.kind != MemoryKind::InMemory;
    Json(Me { caller, project: config.project.clone(), has_sessions })
}
