import assert from "node:assert/strict";
import test from "node:test";
import { total } from "./cart.mjs";

test("the discount is taken off", () => {
  assert.equal(total([300, 200], 50), 450);
});
