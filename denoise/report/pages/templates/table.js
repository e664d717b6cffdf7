for (const button of document.querySelectorAll("th button")) {
  button.onclick = () => {
    const heading = button.parentElement, body = heading.closest("table").tBodies[0];
    const order = { ascending: "descending", descending: "ascending" }[heading.ariaSort] ?? button.dataset.first;
    for (const other of heading.parentElement.cells) other.ariaSort = other === heading ? order : null;
    const sign = order === "ascending" ? 1 : -1, numeric = heading.classList.contains("number");
    const compare = (...rows) => {
      const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
      if (!numeric) return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      const [first, second] = [a, b].map((cell) => Number(cell.dataset.value?.replace("inf", "Infinity")));
      return isNaN(first) - isNaN(second) || sign * (first - second) || 0; // rows without a number stay last
    };
    body.append(...[...body.rows].sort(compare));
  };
}
