// What the mouse and the keyboard do in a pane.

const HELP = [
  ["Scroll", "Wheel", "↑ ↓, Page Up, Page Down"],
  ["Window", "Drag", "Shift + arrows; W for presets"],
  ["Zoom", "Ctrl + wheel", "+ −"],
  ["Move the cursor", "Click", "I J K L"],
  ["Pan", "Shift + drag", "follows the cursor"],
  ["Plane", "Double-click", "1 2 3, and 4 for 3D"],
  ["Contour", "", "O"],
  ["Back to the lesion", "", "Home"],
  ["Turn the 3D surface", "Drag", "arrows"],
];
const WHEEL_PIXELS_A_SLICE = 40;
const CLICK_PIXELS = 3;

function onDrag(pane, move, click = () => {}) {
  let last = null;
  let dragging = false;
  pane.root.onpointerdown = (event) => {
    [last, dragging] = [event, false];
    pane.root.setPointerCapture(event.pointerId);
  };
  pane.root.addEventListener("pointermove", (event) => {
    if (!last) return;
    const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
    dragging ||= Math.hypot(x, y) > CLICK_PIXELS;
    if (!dragging) return;
    move(x, y, event, last);
    last = event;
  });
  pane.root.onpointerup = (event) => {
    if (last && !dragging) click(event);
    last = null;
  };
  pane.root.onpointercancel = () => (last = null);
}

function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const name = event.key.length === 1 ? event.key.toLowerCase() : (event.shiftKey ? "Shift+" : "") + event.key;
    if (!Object.hasOwn(actions, name) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    actions[name]();
  });
}

function controlSlice(pane, viewer) {
  const { series, plane } = pane;
  const scroll = (slices) => viewer.moveCursor(series, pane.cursor.with(plane.normal, pane.cursor[plane.normal] + slices));
  const step = (axis, voxels) => {
    viewer.moveCursor(series, pane.cursor.with(axis, pane.cursor[axis] + voxels));
    viewer.change({ middle: viewer.view.cursor });
  };
  const pan = (event, last) => {
    const [to, from] = [event, last].map((at) => series.offsetOf(pane.indexUnder(at)));
    viewer.change({ middle: viewer.view.middle.map((at, axis) => at + from[axis] - to[axis]) });
  };
  onDrag(
    pane,
    (x, y, event, last) => (event.shiftKey || event.buttons === 4 ? pan(event, last) : viewer.dragWindow(series, x, y)),
    (event) => viewer.moveCursor(series, pane.indexUnder(event)),
  );
  pane.root.onpointermove = pane.root.onpointerleave = (event) => {
    pane.hover = event.type === "pointermove" ? event : null;
    viewer.redraw();
  };
  let turned = 0;
  pane.root.onwheel = (event) => {
    event.preventDefault();
    const pointed = series.offsetOf(pane.indexUnder(event));
    if (event.ctrlKey || event.metaKey) return viewer.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 200), pointed);
    // A wheel's notch is one slice; a touchpad's small steps add up to one.
    turned += event.deltaMode ? Math.sign(event.deltaY) * WHEEL_PIXELS_A_SLICE : event.deltaY;
    if (Math.abs(turned) < WHEEL_PIXELS_A_SLICE) return;
    scroll(-Math.sign(turned));
    turned = 0;
  };
  onKeys(pane.root, {
    ArrowUp: () => scroll(1),
    ArrowDown: () => scroll(-1),
    PageUp: () => scroll(10),
    PageDown: () => scroll(-10),
    "Shift+ArrowLeft": () => viewer.dragWindow(series, -20, 0),
    "Shift+ArrowRight": () => viewer.dragWindow(series, 20, 0),
    "Shift+ArrowUp": () => viewer.dragWindow(series, 0, -20),
    "Shift+ArrowDown": () => viewer.dragWindow(series, 0, 20),
    j: () => step(plane.across, -1),
    l: () => step(plane.across, 1),
    i: () => step(plane.down, -plane.sign),
    k: () => step(plane.down, plane.sign),
  });
}

function controlSurface(pane, viewer) {
  const turn = (x, y) => {
    pane.turn.yaw += x / 80;
    pane.turn.pitch = clamp(pane.turn.pitch + y / 80, -Math.PI / 2, Math.PI / 2);
    viewer.redraw();
  };
  onDrag(pane, turn);
  onKeys(pane.root, {
    ArrowLeft: () => turn(-15, 0),
    ArrowRight: () => turn(15, 0),
    ArrowUp: () => turn(0, -15),
    ArrowDown: () => turn(0, 15),
  });
}

function helpTable(rows) {
  const table = element("table", "help");
  for (const row of [["", "Mouse", "Keys"], ...rows]) {
    table.insertRow().append(...row.map((text, column) => element(column ? "td" : "th", "", text)));
  }
  table.hidden = true;
  return table;
}
