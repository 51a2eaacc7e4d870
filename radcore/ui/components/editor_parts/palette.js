// The editor's buttons, each tool's settings, and the line that says what to do next.

const TOOLS = [
  { name: "Stroke", key: "s", gesture: Stroke, hint: "Drag along the lesion's longest diameter, from edge to edge." },
  { name: "Brush", key: "b", gesture: Brush, sized: true, tinted: true, doubleClicks: true, hint: "Paint on this slice. Hold Alt to erase." },
  { name: "Eraser", key: "e", gesture: Eraser, sized: true, tinted: true, doubleClicks: true, hint: "Rub out on this slice." },
  { name: "Outline", key: "d", gesture: Outline, tinted: true, doubleClicks: true, hint: "Drag round the lesion, or click point by point. Hold Alt to cut out." },
  { name: "Threshold", key: "t", gesture: Threshold, limited: true, tinted: true, hint: "Drag from the lesion's centre to just outside it." },
  { name: "Move", key: "m", gesture: Move, hint: "Drag the contour, or nudge it with Alt and the arrow keys." },
  { name: "Ruler", key: "r", gesture: Ruler, hint: "Drag to measure." },
  { name: "View", key: "v", hint: "Drag to set the window; click to move the cursor." },
];
const AFTER_A_STROKE = "Check each slice. A stroke in another view, from the lesion's top to its bottom, refines it.";
const EDITOR_HELP = [
  ["Use the tool", "Drag, with mouse or pen", "Space, I J K L, Space"],
  ["Tools", "", TOOLS.map(({ key }) => key.toUpperCase()).join(" ")],
  ["Brush size", "", "[ ]"],
  ["Grow, shrink, smooth, fill", "", "G H N F"],
  ["Undo, redo", "", "Ctrl + Z, Ctrl + Y"],
  ["Accept", "", "A"],
  ["Window", "Right-drag", "Shift + arrows; W for presets"],
  ["Move the cursor", "Ctrl + click", "I J K L"],
  ...HELP.filter(([name]) => !["Window", "Move the cursor"].includes(name)),
];
const BRUSH_MM = { least: 1, usual: 6, most: 60 };
const USUAL_PER_CENT = 40;

class Palette {
  constructor(editor) {
    this.editor = editor;
    const keyed = (text, key, action, explained = text) => {
      onKeys(editor.root, { [key]: action });
      return Object.assign(button(text, action), { title: `${explained} (${key.toUpperCase()})` });
    };
    const reshape = (name) => () => editor.ask(editor.active, () => ({ tool: { name } }));
    this.tools = TOOLS.map((tool) => keyed(tool.name, tool.key, () => editor.choose(tool)));
    this.changes = [
      keyed("Grow", "g", reshape("grow"), "Grow by one voxel"),
      keyed("Shrink", "h", reshape("shrink"), "Shrink by one voxel"),
      keyed("Smooth", "n", reshape("smooth"), "Smooth, keeping the volume"),
      keyed("Fill between", "f", () => editor.fill(), "Fill the slices between those drawn on"),
      button("Clear", () => editor.clear()),
    ];
    this.undo = button("Undo", () => editor.undo());
    this.redo = button("Redo", () => editor.redo());
    this.carry = Object.assign(element("select"), { ariaLabel: "Carry to", hidden: editor.series.length < 2 });
    this.carry.onchange = () => this.carryOver();
    this.size = this.field("Size (mm)", { value: BRUSH_MM.usual, min: BRUSH_MM.least, max: BRUSH_MM.most }, () => editor.redraw());
    this.low = this.field("From", { placeholder: "auto" }, () => editor.threshold());
    this.high = this.field("To", { placeholder: "auto" }, () => editor.threshold());
    this.perCent = this.field("% of the maximum", { value: USUAL_PER_CENT, min: 1, max: 100 }, () => editor.threshold());
    this.status = Object.assign(element("p", "status"), { role: "status" });
    this.accept = Object.assign(keyed("Accept", "a", () => editor.accept()), { className: "accept" });
    const [top, bottom] = [element("div", "toolbar palette"), element("div", "footer")];
    top.append(group(...this.tools), group(this.undo, this.redo), group(...this.changes), this.carry);
    bottom.append(this.status, ...[this.size, this.low, this.high, this.perCent].map((input) => input.parentNode), this.accept);
    editor.stage.before(top);
    editor.stage.after(bottom);
    onKeys(editor.root, { "[": () => this.resize(0.8), "]": () => this.resize(1.25) });
    for (const input of [this.carry, this.size, this.low, this.high, this.perCent]) input.onkeydown = (event) => event.stopPropagation();
  }

  field(text, properties, onchange) {
    const input = Object.assign(element("input"), { type: "number", step: "any", onchange, ...properties });
    return element("label", "", text).appendChild(input);
  }

  get brushSize() {
    return clamp(this.size.valueAsNumber || BRUSH_MM.usual, BRUSH_MM.least, BRUSH_MM.most);
  }

  resize(factor) {
    this.size.value = Number(clamp(this.brushSize * factor, BRUSH_MM.least, BRUSH_MM.most).toPrecision(2));
    this.editor.redraw();
  }

  // An empty field gives NaN, which is sent as null.
  limits(series) {
    if (series.modality === "PT") return { per_cent: this.perCent.valueAsNumber };
    return { low: this.low.valueAsNumber, high: this.high.valueAsNumber };
  }

  get others() {
    return this.editor.series.filter((series) => series !== this.editor.active);
  }

  carryOver() {
    const chosen = this.others[this.carry.selectedIndex - 1];
    for (const series of chosen ? [chosen] : this.others) this.editor.carry(series);
    this.carry.selectedIndex = 0;
  }

  update() {
    const { tool, active, series, history, message, state, busy } = this.editor;
    const set = (target, name, value) => target[name] === value || (target[name] = value);
    const isPet = active.modality === "PT";
    this.tools.forEach((one, at) => set(one, "ariaPressed", String(TOOLS[at] === tool)));
    for (const one of [...this.changes, this.carry]) set(one, "disabled", !active.origin);
    set(this.undo, "disabled", !history.past.length && !this.editor.awaited.length);
    set(this.redo, "disabled", !history.future.length);
    set(this.size.parentNode, "hidden", !tool.sized);
    set(this.perCent.parentNode, "hidden", !(tool.limited && isPet));
    for (const input of [this.low, this.high]) set(input.parentNode, "hidden", !tool.limited || isPet);
    const isAccepted = state.accepted && !state.edited && !this.editor.unsaved.size;
    set(this.accept, "disabled", isAccepted || !series.some((one) => one.origin));
    set(this.accept, "textContent", isAccepted ? "Accepted" : "Accept");
    set(this.accept, "ariaLabel", this.accept.textContent);
    set(this.status, "textContent", message.text || (tool === TOOLS[0] && active.strokes.length === 1 ? AFTER_A_STROKE : tool.hint));
    set(this.status, "title", this.status.textContent);
    this.status.classList.toggle("problem", Boolean(message.isProblem));
    set(this.editor.root, "ariaBusy", String(busy > 0));
    if (this.listed === active) return;
    this.listed = active;
    const names = ["Carry to…", ...this.others.map(({ name }) => name || "The unnamed series")];
    if (series.length > 2) names.push("All the others");
    this.carry.replaceChildren(...names.map((name) => new Option(name)));
  }
}
