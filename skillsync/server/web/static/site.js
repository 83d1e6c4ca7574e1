// Conveniences only: every page works without them.
"use strict";

for (const element of document.querySelectorAll("[data-scripted]")) element.hidden = false;

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  const busy = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea");
  if (event.key !== "/" || busy || !search) return;
  event.preventDefault();
  search.focus();
  search.select();
});

// The arrows step from the search box through the list below it.
const stops = [...document.querySelectorAll("#search, .links h2 a")];
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const at = stops.indexOf(event.target);
  const busy = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
  if (!step || busy || at < 0 || !stops[at + step]) return;
  event.preventDefault();
  stops[at + step].focus();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// A push can take seconds, and a second click would report that the first one got in its way.
for (const form of document.querySelectorAll("form.card[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 10000);
  });
}

const choosers = [...document.querySelectorAll("input[type=file]")];
for (const chooser of choosers) {
  chooser.addEventListener("change", () => {
    for (const other of choosers) {
      other.setCustomValidity("");
      if (other !== chooser) other.value = "";
    }
    for (const old of chooser.form.querySelectorAll("[name=held], [data-held]")) old.remove();
    // The limit is on the whole request, which also has the form's text and each file's header.
    const { mostFiles, mostBytes } = chooser.form.dataset;
    const bytes = [...chooser.files].reduce((sum, file) => sum + file.size + 512, 16384);
    if (chooser.files.length > mostFiles || bytes > mostBytes) {
      chooser.setCustomValidity("That is over the limit. Leave some files out, or zip them.");
      chooser.reportValidity();
    }
  });
}

// A conflict can be far down a long text. A text box scrolls to its caret when it takes the focus.
const editor = document.querySelector("[role=alert] ~ form .editor");
const conflict = editor?.value.search(/^<{7} /m) ?? -1;
if (conflict >= 0) {
  editor.setSelectionRange(conflict, conflict);
  editor.focus();
}
