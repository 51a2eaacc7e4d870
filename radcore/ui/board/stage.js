// The presenter's keys, and type that shrinks until each part of the screen holds its text.

const STEPS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const TYPING = "input:not([type=checkbox]), textarea, select, [contenteditable=true]";
const FITTED = ".st-key-board_head, .st-key-board_facts, .st-key-board_facts_alone, .st-key-board_time, .st-key-board_side";
const SMALLEST = 0.6;
const PENDING_MS = 1500;

function fit() {
  for (const area of document.querySelectorAll(FITTED)) {
    let size = 1;
    do area.style.setProperty("--fit", size);
    while (area.scrollHeight > area.clientHeight + 1 && (size -= 0.04) >= SMALLEST);
  }
}

function toggleFullScreen() {
  return document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
}

function start(stage) {
  const stopped = new AbortController();
  const listen = (target, type, action) => target.addEventListener(type, action, { signal: stopped.signal });
  listen(document, "keydown", (event) => {
    const busy = event.composedPath()[0].matches?.(TYPING) || document.querySelector("[role=dialog]");
    if (busy || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    // Streamlit takes a tick box for a text field, and so ignores its own shortcuts there.
    if (event.target.type === "checkbox" && /^[a-z]$/i.test(event.key)) {
      document.querySelector(`.st-key-board_bar [aria-label="Shortcut ${event.key}" i]`)?.closest("button").click();
    }
    if (event.key.toLowerCase() === "f") toggleFullScreen();
    if (!Object.hasOwn(STEPS, event.key)) return;
    event.preventDefault();
    // Presses that come faster than the server answers add up.
    const from = stage.pending && Date.now() - stage.pending.at < PENDING_MS ? stage.pending.to : stage.shown;
    const to = stage.items.includes(from) && stage.items[stage.items.indexOf(from) + STEPS[event.key]];
    if (!to) return;
    stage.pending = { to, at: Date.now() };
    stage.go(to);
  });
  // The horizon's buttons would keep the arrow keys for themselves.
  listen(document, "pointerup", (event) => setTimeout(() => event.target.closest(".st-key-board_time button")?.blur()));
  let frame = null;
  const refit = () => (frame ||= requestAnimationFrame(() => ((frame = null), fit())));
  const observer = new MutationObserver((changes) => {
    refit();
    const added = changes.flatMap((change) => [...change.addedNodes]);
    added.forEach((node) => node.querySelector?.("input[aria-label=Decision]")?.focus());
  });
  observer.observe(document.body, { childList: true, subtree: true, characterData: true });
  listen(window, "resize", refit);
  refit();
  return () => {
    stopped.abort();
    observer.disconnect();
  };
}

export default function ({ data, parentElement, setTriggerValue }) {
  const stage = Object.assign((parentElement.stage ??= {}), data, { go: (to) => setTriggerValue("go", to) });
  if (stage.pending?.to === stage.shown) stage.pending = null;
  stage.stop?.();
  stage.stop = start(stage);
  return () => stage.stop();
}
