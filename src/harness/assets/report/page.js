// The page works without this. It only adds the filter.
const filter = document.getElementById("filter");
filter.hidden = false;
filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const column of document.querySelectorAll(".group")) {
    let shown = 0;
    for (const card of column.querySelectorAll(".card")) {
      const text = `${card.textContent} ${card.dataset.words}`.toLowerCase();
      card.hidden = !words.every((word) => text.includes(word));
      shown += !card.hidden;
    }
    column.querySelector("h2 small").textContent = shown;
  }
});
