//! The tools of a made-up shop. Its orders are a table here, so it needs no grants and a refund is
//! not remembered; a real one would call the shop's API through `paddock_sdk::http`.

use paddock_sdk::{plugin, tool};

plugin! { tools: [search_order, track_shipping, refund_order] }

/// Looks up an order's item, total and status.
#[tool(read_only)]
fn search_order(
    /// Such as A1001
    order_id: String,
) -> Result<String, String> {
    let Order { id, item, total, status, .. } = find(&order_id)?;
    Ok(format!("Order {id}: {item}, total ${total:.2}, status: {status}."))
}

/// Tells where an order's parcel is.
#[tool(read_only)]
fn track_shipping(order_id: String) -> Result<String, String> {
    let Order { id, parcel, .. } = find(&order_id)?;
    Ok(match parcel {
        Some((number, place)) => format!("Order {id}: tracking number {number}, {place}."),
        None => format!("Order {id} has not shipped."),
    })
}

/// Refunds all or part of an order.
#[tool]
fn refund_order(
    order_id: String,
    /// In dollars
    amount: f64,
    reason: Option<String>,
) -> Result<String, String> {
    let Order { id, total, .. } = find(&order_id)?;
    if !(0.01..=*total).contains(&amount) {
        return Err(format!("The amount must be from $0.01 to the order's total, ${total:.2}."));
    }
    let reason = reason.map(|reason| format!(" Reason: {reason}")).unwrap_or_default();
    Ok(format!("Refunded ${amount:.2} for order {id}.{reason}"))
}

struct Order {
    id: &'static str,
    item: &'static str,
    total: f64,
    status: &'static str,
    /// The tracking number, and where the parcel is.
    parcel: Option<(&'static str, &'static str)>,
}

const ORDERS: &[Order] = &[
    Order {
        id: "A1001",
        item: "espresso machine",
        total: 899.00,
        status: "shipped",
        parcel: Some(("ZX48213907", "in transit, arrives in 2 days")),
    },
    Order { id: "A1002", item: "desk lamp", total: 45.50, status: "processing", parcel: None },
    Order {
        id: "A1003",
        item: "headphones",
        total: 129.99,
        status: "delivered",
        parcel: Some(("ZX48190552", "delivered to the front door")),
    },
    Order { id: "A1004", item: "office chair", total: 310.00, status: "on hold", parcel: None },
];

fn find(id: &str) -> Result<&'static Order, String> {
    let id = id.trim().trim_start_matches('#');
    let order = ORDERS.iter().find(|order| order.id.eq_ignore_ascii_case(id));
    order.ok_or_else(|| format!("There is no order {id}. Ask the customer to check the number."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_is_found_as_people_write_it() {
        assert!(search_order(" #a1001".into()).unwrap().contains("shipped"));
        assert!(search_order("A9".into()).unwrap_err().contains("no order A9"));
    }

    #[test]
    fn a_refund_stays_within_the_total() {
        let refunded = |amount| refund_order("A1001".into(), amount, None).is_ok();
        assert_eq!([20.0, 600.0, 899.0].map(refunded), [true; 3]);
        assert_eq!([-5.0, 0.0, 899.01].map(refunded), [false; 3]);
    }
}
