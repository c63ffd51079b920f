//! The time that one decision takes: `cargo bench -p paddock-policy`.

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use paddock_policy::{Action, Caller, Grants, GuestPath, Marks, Policy, Request, Situation};
use serde_json::json;

const RULES: &str = r#"
- { action: call, tool: refund_order, when: "args.amount > 500", then: deny }
- { action: write, plugin: files, when: "path.startsWith('notes/drafts/')", then: allow }
- { action: http, tool: refund_order, when: call.approved, then: allow, with_private: true }
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let (mut policy, mut grants) = (Policy::default(), Grants::default());
    grants.read = vec!["notes/**".parse()?, "**/*.md".parse()?];
    grants.hide = vec!["notes/archive/**".parse()?];
    grants.http = vec!["GET https://shop.example/api/**".parse()?];
    policy.hide = vec!["notes/private/**".parse()?];
    policy.plugins.insert("files".to_owned(), grants);
    policy.rules = serde_saphyr::from_str(RULES)?;

    let (args, schema) = (json!({ "order": "A1001", "amount": 40 }), json!({}));
    let (marks, vars) = (Marks::default(), BTreeMap::new());
    let by = |tool| Situation {
        caller: Caller {
            plugin: "files",
            digest: "",
            tool,
            args: &args,
            schema: &schema,
            read_only: false,
            approved: false,
        },
        marks: &marks,
        vars: &vars,
        calls: &[],
        user_words: &[],
        remembered: &[],
    };
    let path = GuestPath::parse("notes/2024/meeting.md")?;
    let url = "https://shop.example/api/orders/A1001".parse()?;
    let get = Request { method: "GET".to_owned(), url, headers: Vec::new(), body: Vec::new() };

    time("visibility", || policy.visibility("files", black_box(&path)));
    for (name, tool, action) in [
        ("call, no rule", "search", Action::Call),
        ("read, no rule", "search", Action::Read { path }),
        ("GET, no rule", "search", Action::Http(get)),
        ("call, one `when`", "refund_order", Action::Call),
    ] {
        time(name, || policy.decide(&by(tool), black_box(&action)));
    }
    Ok(())
}

/// Prints the median of many short batches, which a busy machine disturbs least.
fn time<T>(name: &str, work: impl Fn() -> T) {
    const BATCH: u32 = 200;
    let batch = |_| {
        let start = Instant::now();
        (0..BATCH).for_each(|_| drop(black_box(work())));
        start.elapsed() / BATCH
    };
    let mut times: [_; 501] = std::array::from_fn(batch);
    times.sort();
    println!("{name:<18} {:?}", times[times.len() / 2]);
}
