// Plotly takes the browser most of a second to load, so that is done in a pause, before the first chart is wanted.
// A page with a viewer, a nomogram or a drop zone is left alone: nothing may hold up a drag.
if (!window.radcoreCharts) {
  const PAUSE_MS = 2000;
  const done = (window.radcoreCharts = new AbortController());
  let timer;
  const load = () => {
    if (document.querySelector("[data-testid^=stBidiComponent]")) return wait();
    done.abort();
    import(LIBRARY);
  };
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(load, PAUSE_MS);
  };
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "dragover"]) {
    addEventListener(type, wait, { capture: true, passive: true, signal: done.signal });
  }
  wait();
}
