"use strict";
// The form for a person's actions, and what became of each.

const failed = ({ state }) => state === "refused" || state === "not sent";
const verdict = ({ state, reason }) => (reason ? `${state}: ${reason}` : state);
let untouched = ""; // the text that the form was last filled in with

// Unless `overwrite`, what a person has typed or is about to type is left alone.
function fillIn(forms, overwrite) {
  const box = byId("action");
  const { action, help } = forms.find((form) => form.action.op === byId("op").value);
  put("help", help);
  if (overwrite || (box.value === untouched && box !== document.activeElement)) {
    box.value = untouched = JSON.stringify(action);
  }
}

function showOrders({ forms, orders: { open, over } }) {
  put("op", forms.map(({ action }) => html("option", {}, action.op)));
  fillIn(forms, false);
  put("waiting", open.length > 0 && `${open.length} to run: ${open.map(({ action }) => action).join(", ")}`);
  byId("cancel").disabled = !open.some(({ state }) => state === "waiting");
  put("outcomes", over.toReversed().map((order) => html("li", { class: failed(order) ? "rejected" : "" },
    html("time", {}, order.tick), `${order.agent} ${order.action} `, html("b", {}, verdict(order)))));
}

// A refusal is shown in the header, which never scrolls away, until the next order ends.
function lastRefusal({ orders }) {
  const last = orders?.over.at(-1);
  return last && failed(last) ? `Your last order was ${verdict(last)}` : "";
}
