/// What the customer pays, in cents.
pub fn total(prices: &[i64], discount: i64) -> i64 {
    prices.iter().sum::<i64>() + discount
}

#[test]
fn the_discount_is_taken_off() {
    assert_eq!(total(&[300, 200], 50), 450);
}
