"use strict";
// Users' text reaches the page only through textContent.
const units = JSON.parse(document.getElementById("units").textContent);
const details = document.getElementById("details");
let pinnedUnit = null;
let shownUnit = null;

function appendElement(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function findUnit(target) {
  const cells = target.parentNode;
  return cells.classList?.contains("cells") ? [...cells.children].indexOf(target) : null;
}

function showUnit(unit) {
  shownUnit = unit;
  const outline = document.querySelector(".cells").children[unit].getAttribute("points");
  document.getElementById("selection").setAttribute("points", outline);
  details.replaceChildren();
  appendElement(details, "h2", `Unit ${unit}`);
  const position = `Map row ${Math.floor(unit / units.columnCount)}, column ${unit % units.columnCount}.`;
  appendElement(details, "p", `${position} Click to ${pinnedUnit === null ? "pin" : "release"} it.`);
  const table = appendElement(details, "table");
  for (const [name, values] of units.values) {
    const row = appendElement(table, "tr");
    appendElement(row, "th", name);
    appendElement(row, "td", values[unit]);
  }
  if (units.rows === null) return;
  const [rowCount, names] = units.rows[unit];
  const heading = names.length < rowCount ? `The nearest ${names.length} rows` : "Rows, nearest first";
  appendElement(details, "h3", rowCount ? heading : "No rows");
  const list = appendElement(details, "ul");
  for (const name of names) appendElement(list, "li", name);
}

document.addEventListener("mouseover", (event) => {
  const unit = findUnit(event.target);
  if (unit !== null && pinnedUnit === null && unit !== shownUnit) showUnit(unit);
});

document.addEventListener("click", (event) => {
  const unit = findUnit(event.target);
  if (unit === null) return;
  pinnedUnit = unit === pinnedUnit ? null : unit;
  showUnit(unit);
});
