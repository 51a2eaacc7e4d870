// The viewer with tools. Drawing and undo happen here. Tools on the whole mask run on the server, one after another,
// while drawing goes on; and each change is sent there to be kept.

const LOADED_BYTES = 1.2e9; // of all series; a larger scan comes slice by slice, as in the viewer

async function post(url, message = {}, signal = null) {
  const response = await fetch(url, { method: "POST", body: JSON.stringify(message), signal }).catch(() => null);
  if (!response?.ok) throw new Error(response ? await response.text() : "The server does not answer.");
  return response;
}

const asked = async (url, message) => unpack(new Uint8Array(await (await post(url, message)).arrayBuffer()));
const contourOf = ({ mask, origin }) => ({ ...mask.toJSON(), origin: origin ?? "drawn" });
const onceEdited = (origin) => (origin?.startsWith("assisted") ? "assisted and corrected" : "drawn");

class Editor extends Viewer {
  history = { past: [], future: [] };
  unsaved = new Set();
  awaited = []; // a mark for each tool that the server has yet to answer
  message = {};
  busy = 0;
  queue = Promise.resolve();
  closed = new AbortController();

  constructor(url, scene, state) {
    super(scene, EDITOR_HELP);
    Object.assign(this, { url, state });
    const origins = new Map(Object.entries(state.origins));
    for (const series of this.series) Object.assign(series, { origin: origins.get(series.name), strokes: [] });
    this.root.classList.add("editor");
    this.palette = new Palette(this);
    this.tool = TOOLS[this.active.origin ? 1 : 0];
    onKeys(this.root, { Escape: () => this.dropGesture() });
    this.root.addEventListener("keydown", (event) => this.onChord(event));
    this.loadScans();
  }

  slicePane(series, plane) {
    return new DrawingPane(series, plane, this);
  }

  get brushSize() {
    return this.palette.brushSize;
  }

  onChord(event) {
    const pane = this.panes.find(({ root, plane }) => plane && root === event.target);
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.altKey && step && pane) {
      const { across, down, sign } = pane.plane;
      this.nudge(pane.series, [0, 0, 0].with(across, step[0]).with(down, step[1] * sign));
    } else if ((event.ctrlKey || event.metaKey) && /^[yz]$/i.test(event.key)) {
      /z/i.test(event.key) && !event.shiftKey ? this.undo() : this.redo();
    } else return;
    event.preventDefault();
  }

  choose(tool) {
    this.dropGesture();
    [this.tool, this.sphere] = [tool, null];
    this.say("");
  }

  dropGesture() {
    const { gesture } = this;
    [this.gesture, this.ruler] = [null, null];
    if (gesture instanceof Brush) gesture.release();
    if (gesture) Object.assign(gesture.pane, { isDown: false, pressed: null });
    this.redraw();
  }

  say(text, isProblem = false) {
    this.message = { text, isProblem };
    this.redraw();
  }

  draw() {
    super.draw();
    this.palette.update();
  }

  // History

  get snapshot() {
    return this.series.map(({ mask, origin, strokes }) => ({ mask, origin, strokes }));
  }

  beginEdit(series) {
    this.before = this.snapshot;
    series.mask = series.mask.copy();
    this.untouched = series.mask.revision;
  }

  endEdit(series) {
    if (series.mask.revision === this.untouched) return;
    this.record(this.before, series, { origin: onceEdited(series.origin) });
    this.say("");
  }

  record(before, series, changes) {
    this.history = { past: [...this.history.past, before], future: [] };
    Object.assign(series, changes);
    if (series.mask.isEmpty) Object.assign(series, { origin: null, strokes: [] });
    this.save([series]);
  }

  clear() {
    this.dropGesture();
    this.awaited = [];
    this.record(this.snapshot, this.active, { mask: new Mask(this.active.shape) });
  }

  // The newest step is a tool that has not been answered yet, if there is one.
  undo() {
    if (this.awaited.pop()) return this.redraw();
    this.restore(this.history.past, this.history.future);
  }

  redo() {
    if (!this.awaited.length) this.restore(this.history.future, this.history.past);
  }

  restore(from, to) {
    if (this.gesture) return this.dropGesture();
    if (!from.length) return;
    to.push(this.snapshot);
    const restored = from.pop();
    const changed = this.series.filter((series, at) => series.mask !== restored[at].mask);
    this.series.forEach((series, at) => Object.assign(series, restored[at]));
    this.sphere = null;
    this.say("");
    this.save(changed);
  }

  // Tools on the server

  enqueue(work) {
    this.busy++;
    this.redraw();
    this.queue = this.queue.then(work).catch((error) => this.say(error.message, true));
    this.queue.then(() => (this.busy--, this.redraw()));
  }

  // ``plan`` runs when its turn comes. What was drawn while the server worked stays as drawn.
  ask(series, plan, mark = {}, target = series) {
    this.awaited.push(mark);
    this.enqueue(async () => {
      try {
        if (!this.awaited.includes(mark)) return;
        const [{ tool, ...changes }, sent, wasEmpty] = [plan(), target.mask.copy(), !target.origin];
        const contours = { [series.name]: contourOf(series) };
        const answer = await asked(`${this.url}/tool`, { series: series.name, contours, tool });
        while (this.gesture instanceof Brush) await new Promise(requestAnimationFrame);
        if (!this.awaited.includes(mark)) return;
        const mask = new Mask(target.shape, answer.mask);
        mask.takeChanges(sent, target.mask);
        this.record(this.snapshot, target, { mask, origin: onceEdited(target.origin), ...changes });
        this.say(answer.note);
        if (wasEmpty && tool.name === "stroke") this.enqueue(() => this.gesture || this.goHome());
      } finally {
        this.awaited = this.awaited.filter((other) => other !== mark);
      }
    });
  }

  fill() {
    const focused = this.panes.find(({ root, plane }) => plane && root.matches(":focus"));
    const axis = (focused?.plane ?? PLANES[this.chosen] ?? PLANES[0]).normal;
    this.ask(this.active, () => ({ tool: { name: "fill", axis } }));
  }

  threshold() {
    if (!this.sphere) return;
    const { series, ...sphere } = this.sphere;
    const tool = { name: "threshold", ...sphere, ...this.palette.limits(series) };
    this.ask(series, () => ({ tool }));
  }

  nudge(series, voxels) {
    const origin = () => (series.origin === "carried" ? "carried" : onceEdited(series.origin));
    if (voxels.some(Boolean)) this.ask(series, () => ({ tool: { name: "move", voxels }, origin: origin(), strokes: [] }));
  }

  carry(target) {
    this.ask(this.active, () => ({ tool: { name: "carry", to: target.name }, origin: "carried", strokes: [] }), {}, target);
  }

  // Keeping

  save(changed) {
    changed.forEach((series) => this.unsaved.add(series));
    this.enqueue(() => this.unsaved.size && this.send([...this.unsaved], false));
  }

  // All that is on the screen goes with it, so that nothing drawn in another tab is accepted unseen.
  accept() {
    this.dropGesture();
    this.enqueue(() => this.send(this.series, true));
  }

  async send(series, accept) {
    const sent = series.map(({ mask }) => mask.revision);
    const contours = Object.fromEntries(series.map((one) => [one.name, contourOf(one)]));
    this.state = await asked(`${this.url}/keep`, { contours, accept }).catch((error) => {
      if (accept) this.tellPage(); // which may have a way out to offer
      throw new Error(`${accept ? "Not accepted." : "Not saved yet."} ${error.message}`);
    });
    series.forEach((one, at) => one.mask.revision === sent[at] && this.unsaved.delete(one));
    if (accept) this.say("");
    if (this.state.accepted) this.tellPage();
    for (const one of series) one.lesion = await asked(`${this.url}/lesion`, { series: one.name });
  }

  // Voxels

  request({ slices }) {
    const receive = ({ slabs }) => this.receive(slabs);
    asked(`${this.url}/slices`, { slices }).then(receive, (error) => this.say(error.message, true));
  }

  async loadScans() {
    await new Promise((next) => requestAnimationFrame(() => setTimeout(next))); // the first picture comes first
    let room = LOADED_BYTES;
    for (const series of this.series.filter(({ blocks }) => blocks.length > 1)) {
      const [Voxels, count] = [ARRAYS[series.type], series.shape.reduce((product, side) => product * side)];
      if ((room -= count * Voxels.BYTES_PER_ELEMENT) < 0) break;
      try {
        const voxels = new Voxels(count);
        const bytes = new Uint8Array(voxels.buffer);
        const reader = (await post(`${this.url}/scan`, { series: series.name }, this.closed.signal)).body.getReader();
        for (let filled = 0; filled < bytes.length; ) {
          const { value } = await reader.read();
          bytes.set(value, filled);
          filled += value.length;
        }
        series.blocks = [new Block({ start: [0, 0, 0], step: [1, 1, 1], shape: series.shape, voxels })];
        series.slabs = [];
        this.redraw();
      } catch {
        break; // the slices still come one by one
      }
    }
    this.root.dataset.loaded = "";
  }
}

// One editor outlasts its element, which Streamlit may make again, so that its scan and its undo do too.
export default async function ({ data: { url }, parentElement, setTriggerValue }) {
  if (globalThis.radcoreEditor?.url !== url) {
    globalThis.radcoreEditor?.opened.then((editor) => editor.closed.abort(), () => {});
    const parts = Promise.all([asked(`${url}/open`), asked(`${url}/state`)]);
    globalThis.radcoreEditor = { url, opened: parts.then(([scene, state]) => new Editor(url, scene, state)) };
    parentElement.querySelector(".viewer")?.replaceWith(element("div", "viewer editor"));
  }
  const editor = await globalThis.radcoreEditor.opened.catch((error) => ({ root: element("p", "viewer", error.message) }));
  if (globalThis.radcoreEditor?.url !== url) return;
  if (!(editor instanceof Editor)) globalThis.radcoreEditor = null;
  editor.tellPage = () => setTriggerValue("changed", true);
  if (editor.root.parentNode === parentElement) return;
  parentElement.querySelector(".viewer")?.remove();
  parentElement.append((parentElement.viewer = editor).root);
  if (!editor.wasShown) editor.root.scrollIntoView({ block: "nearest" });
  editor.wasShown = true;
}
