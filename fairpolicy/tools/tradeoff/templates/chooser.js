"use strict";
const part = (name) => document.getElementById(`fp-${name}`);
const { settings, choices, verdicts } = JSON.parse(part("data").textContent);
const [limit, cutoff, best] = ["limit", "cutoff", "best"].map(part);

function show() {
  const choice = choices[limit.selectedIndex];
  // A retrained model belongs to its limit, and has no cut-off to move.
  const index = part("at") ? cutoff.valueAsNumber : choice.best;
  const setting = settings[index];
  const [tone, badge, verdict] = verdicts[choice.verdicts[index]];
  const lines = [setting.line, choice.line].filter(Boolean).join("\n");
  const texts = { badge, verdict, lines, at: setting.cutoff, under: choice.label, effect: setting.effect };
  for (const [name, text] of Object.entries(texts)) part(name)?.replaceChildren(text);
  document.querySelectorAll(".fp-figure").forEach((cell, at) => cell.replaceChildren(setting.figures[at]));
  part("badge").className = `fp-badge fp-${tone}`;
  cutoff.setAttribute("aria-valuetext", setting.cutoff);
  best.disabled = choice.best === null;
  best.textContent = best.disabled ? "None passes" : "Best that passes";
}

limit.addEventListener("input", show);
cutoff.addEventListener("input", show);
best.addEventListener("click", () => {
  cutoff.value = choices[limit.selectedIndex].best;
  show();
});
part("controls").hidden = false;
show();
