// @ts-check
"use strict";

/** @type {(selector: string, within?: ParentNode) => any[]} */
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
/** @type {HTMLInputElement[]} */
const [search, ...boxes] = all(".filters input");

/** @returns {void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const groups = boxes.filter((box) => box.checked).map((box) => box.value);
  let total = 0;
  for (const cause of all(".cause")) {
    let shown = 0;
    for (const finding of all(".finding", cause)) {
      const about = [cause.id, all("summary", cause)[0].textContent, finding.id, finding.firstChild.textContent];
      const text = about.join(" ").toLowerCase();
      finding.hidden = !groups.includes(finding.dataset.group) || !words.every((word) => text.includes(word));
      shown += finding.hidden ? 0 : 1;
    }
    cause.hidden = shown === 0;
    total += shown;
  }
  for (const group of all(".group")) {
    group.hidden = all(".cause", group).every((cause) => cause.hidden);
    group.open ||= words.length > 0;
  }
  all(".filters output")[0].textContent = `${total} shown`;
}

/** Opens whatever hides the target of a link. @returns {void} */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let holder = target?.closest("details"); holder; holder = holder.parentElement?.closest("details")) {
    holder.open = true;
  }
  target?.scrollIntoView();
}

/** @param {HTMLButtonElement} button @returns {Promise<void>} */
async function copy(button) {
  const curl = /** @type {Element} */ (button.parentElement?.nextElementSibling);
  getSelection()?.selectAllChildren(curl);
  try {
    await navigator.clipboard.writeText(curl.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    button.textContent = "Selected";
  }
}

for (const control of all(".filters, .copy")) control.hidden = false;
for (const input of all(".filters input")) input.addEventListener("input", filter);
for (const button of all(".copy")) button.addEventListener("click", () => copy(button));
for (const link of all("[data-filter]")) {
  link.addEventListener("click", () => {
    search.value = link.dataset.filter;
    filter();
  });
}
addEventListener("hashchange", reveal);
reveal();
