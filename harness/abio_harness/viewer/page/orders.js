"use strict";
// The form for a person's actions, and what became of each.

const failed = ({ state }) => state === "refused" || state === "not sent";
const verdict = ({ state, reason, result }) => [state, reason || prose(result)].filter(Boolean).join(": ");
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
  const own = open.filter(({ agent }) => agent === byId("chosen").value);
  put("waiting", [
    own.length > 0 && `${own.length} to run: ${own.map(({ action }) => action).join(", ")}`,
    open.length > own.length && `${open.length - own.length} for other agents`,
  ].filter(Boolean).join(" · "));
  byId("cancel").disabled = !own.some(({ state }) => state === "waiting");
  put("outcomes", over.toReversed().map((order) => html("li", { class: failed(order) ? "rejected" : "" },
    html("time", {}, order.tick), `${order.agent} ${order.action} `, html("b", {}, verdict(order)))));
}

// A refusal or a test's result is shown in the header, which never scrolls away, until the next order ends.
function lastOutcome({ orders }) {
  const last = orders?.over.at(-1);
  return last && (failed(last) || last.result) ? `Your last order was ${verdict(last)}` : "";
}
