/**
 * What the customer pays, in cents.
 * @param {number[]} prices
 * @param {number} discount
 */
export function total(prices, discount) {
  return prices.reduce((sum, price) => sum + price, 0) + discount;
}
