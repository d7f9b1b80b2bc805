// Sorts and filters the lists, and uncovers whatever a link leads to. Without it the page shows every row, ranked.
"use strict";

const FIRST_ROWS = 15;

/** @param {HTMLElement} list */
function enliven(list) {
  const body = /** @type {HTMLTableSectionElement} */ (list.querySelector("tbody"));
  const search = /** @type {HTMLInputElement} */ (list.querySelector("input"));
  const tally = /** @type {HTMLOutputElement} */ (list.querySelector("output"));
  const more = /** @type {HTMLButtonElement} */ (list.querySelector(".tally button"));
  const [ranked, heads, choices] = [[...body.rows], [...list.querySelectorAll("th")], [...list.querySelectorAll("select")]];
  let most = FIRST_ROWS;

  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let matches = 0;
    for (const row of body.rows) {
      const text = `${row.textContent} ${row.dataset.path ?? ""}`.toLowerCase();
      const isChosen = choices.every(({ name, value }) => value === "" || row.dataset[name] === value);
      row.hidden = !(isChosen && words.every((word) => text.includes(word)) && ++matches <= most);
    }
    tally.value = `${Math.min(matches, most)} of ${matches} shown` + (matches < ranked.length ? `; ${ranked.length} in all` : "");
    more.hidden = matches <= most;
  };

  /** @param {HTMLTableCellElement} head */
  const sort = (head) => {
    const isFigure = head.classList.contains("figure");
    const isDescending = head.ariaSort === null ? isFigure : head.ariaSort === "ascending";
    for (const each of heads) each.ariaSort = each !== head ? null : isDescending ? "descending" : "ascending";
    /** @param {HTMLTableRowElement} row */
    const key = (row) => row.cells[head.cellIndex]?.dataset.order ?? row.cells[head.cellIndex]?.textContent ?? "";
    const byText = new Intl.Collator("en", { numeric: true }).compare;
    /** @type {(a: string, b: string) => number} */
    const compare = isFigure ? (a, b) => Number(a) - Number(b) : byText;
    for (const row of [...ranked].sort((a, b) => (isDescending ? -1 : 1) * compare(key(a), key(b)))) body.append(row);
    filter();
  };

  const showAll = () => {
    most = Infinity;
    filter();
  };

  for (const head of heads) head.addEventListener("click", () => sort(head));
  for (const part of list.querySelectorAll(".tools, .tally")) part.removeAttribute("hidden");
  heads[0]?.setAttribute("aria-sort", "ascending");
  more.addEventListener("click", showAll);
  list.addEventListener("input", filter);
  list.addEventListener("uncover", () => {
    for (const field of [search, ...choices]) field.value = "";
    showAll();
  });
  filter();
}

/** An editor's panel scrolls by itself and sets no `:target`, so a class marks the place.
 * @param {string} fragment */
function uncover(fragment) {
  const target = document.getElementById(fragment.slice(1));
  if (target === null) return;
  if (target.hidden) target.dispatchEvent(new Event("uncover", { bubbles: true }));
  if (target instanceof HTMLDetailsElement) target.open = true;
  document.querySelector(".visited")?.classList.remove("visited");
  target.classList.add("visited");
  target.scrollIntoView();
}

for (const list of document.querySelectorAll("section")) if (list.classList.contains("list")) enliven(list);
addEventListener("click", ({ target }) => target instanceof Element && uncover(target.closest("a")?.getAttribute("href") ?? ""), true);
uncover(location.hash);
