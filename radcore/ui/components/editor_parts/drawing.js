// A slice that can be drawn on, by mouse, pen or keys.

const MARK_COLOUR = "#5fe3a1";
const TINT = "rgb(255 176 0 / 16%)";
const PEN_ERASER = 32;

class DrawingPane extends SlicePane {
  constructor(series, plane, editor) {
    super(series, plane, editor.view);
    this.editor = editor;
    const listen = (type, action) => this.root.addEventListener(type, action, { capture: true });
    listen("pointerdown", (event) => {
      const isPlain = event.buttons & (1 | PEN_ERASER) && !(event.shiftKey || event.ctrlKey || event.metaKey);
      if (!isPlain || !editor.tool.gesture || !event.isPrimary) return;
      event.stopImmediatePropagation();
      this.root.focus({ preventScroll: true });
      this.root.setPointerCapture(event.pointerId);
      this.pressed = event;
      this.press(this.indexUnder(event), event.buttons & PEN_ERASER ? Eraser : editor.tool.gesture, event.altKey);
    });
    listen("pointermove", (event) => {
      if (event.pointerId !== this.pressed?.pointerId) return;
      this.dragged ||= Math.hypot(event.clientX - this.pressed.clientX, event.clientY - this.pressed.clientY) > CLICK_PIXELS;
      const passed = event.getCoalescedEvents?.() ?? [];
      for (const one of passed.length ? passed : [event]) this.move(this.indexUnder(one));
    });
    for (const type of ["pointerup", "pointercancel"]) listen(type, (event) => event.pointerId === this.pressed?.pointerId && this.release());
    listen("dblclick", (event) => editor.tool.doubleClicks && event.stopImmediatePropagation());
    listen("contextmenu", (event) => event.preventDefault());
    // Space puts the tool down at the cursor, and lifts it again.
    onKeys(this.root, { " ": () => (this.isDown ? this.release() : editor.tool.gesture && this.press(this.cursor, editor.tool.gesture)) });
    this.root.addEventListener("keydown", (event) => {
      if (!this.isDown || this.pressed || !/^[ijkl]$/i.test(event.key)) return;
      this.dragged = true;
      setTimeout(() => this.move(this.cursor));
    });
  }

  get millimetresAPixel() {
    return (this.view.field * devicePixelRatio) / Math.min(this.canvas.width, this.canvas.height);
  }

  get gesture() {
    return this.editor.gesture?.pane === this ? this.editor.gesture : null;
  }

  // A gesture stays on the slice where it began, though the wheel may turn meanwhile.
  onItsSlice(point) {
    return point.with(this.plane.normal, this.gesture.start[this.plane.normal]);
  }

  press(point, kind, reversed = false) {
    if (this.gesture?.start[this.plane.normal] !== point[this.plane.normal]) {
      this.editor.dropGesture();
      this.editor.gesture = new kind(this.editor, this, point, reversed);
    }
    [this.isDown, this.dragged] = [true, false];
    this.gesture.press(point);
    this.editor.change({ contour: true });
  }

  move(point) {
    if (this.isDown) this.gesture?.move(this.onItsSlice(point));
    this.editor.redraw();
  }

  release() {
    const { gesture, editor } = this;
    [this.isDown, this.pressed] = [false, null];
    if (!gesture) return;
    editor.gesture = null;
    if (gesture.release(this.dragged)) editor.gesture = gesture;
    editor.redraw();
  }

  draw() {
    const { editor, series, plane } = this;
    const brush = editor.tool.sized && this.hover && this.indexUnder(this.hover);
    const standing = [editor.ruler, ...editor.awaited].filter((mark) => mark?.series === series && mark.plane === plane);
    const marks = [...standing, this.gesture?.mark, brush && { points: sweep(series, plane, brush, brush, editor.brushSize / 2) }];
    const here = marks.filter((mark) => mark && mark.points[0][plane.normal] === this.cursor[plane.normal]);
    this.marks = here.map(({ points, label, shift, dotted }) => ({ points, label, shift, dotted }));
    this.root.classList.toggle("active", editor.series.length > 1 && series === editor.active);
    super.draw();
  }

  annotate(cursor) {
    const { area, outline } = this.section(cursor[this.plane.normal]);
    const { across, down } = this.plane;
    this.context.fillStyle = TINT;
    if (this.view.contour && this.editor.tool.tinted) this.context.fill(this.placed(area));
    super.annotate(cursor);
    for (const { points, label, shift, dotted } of this.marks) {
      const path = new Path2D();
      if (shift) path.addPath(outline, new DOMMatrix().translate(shift[across], shift[down]));
      else points.forEach((point) => path.lineTo(point[across], point[down]));
      this.stroke(path, MARK_COLOUR, 1.5);
      if (dotted) this.dot(points[0]);
      if (label) this.caption(label, points.at(-1));
    }
  }

  pixelOf(point) {
    return this.placement.transformPoint({ x: point[this.plane.across], y: point[this.plane.down] });
  }

  dot(point) {
    const [{ x, y }, side] = [this.pixelOf(point), 6 * devicePixelRatio];
    this.context.fillStyle = MARK_COLOUR;
    this.context.fillRect(x - side / 2, y - side / 2, side, side);
  }

  caption(text, point) {
    const { context, canvas } = this;
    const [{ x, y }, size] = [this.pixelOf(point), 13 * devicePixelRatio];
    Object.assign(context, { font: `600 ${size}px sans-serif`, fillStyle: MARK_COLOUR, strokeStyle: "#000", lineWidth: size / 4 });
    const place = [clamp(x + size / 2, 0, canvas.width - context.measureText(text).width), clamp(y - size / 2, size, canvas.height)];
    context.strokeText(text, ...place);
    context.fillText(text, ...place);
  }
}
