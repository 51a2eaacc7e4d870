// What each tool does between pressing and letting go. Points are fractional voxel indices on one slice.

const CLOSING_PIXELS = 8;

const distance = (series, from, to) => Math.hypot(...from.map((at, axis) => (at - to[axis]) * series.spacing[axis]));

// Sets the voxels whose centres lie inside a polygon.
function fillPolygon(mask, { across, down }, points, inside) {
  const rows = points.map((point) => point[down]);
  const last = Math.min(Math.max(...rows), mask.shape[down] - 1);
  for (let row = Math.max(Math.ceil(Math.min(...rows)), 0); row <= last; row++) {
    const crossings = [];
    points.forEach((from, at) => {
      const to = points.at(at - 1);
      if (from[down] <= row === to[down] <= row) return;
      crossings.push(from[across] + ((row - from[down]) / (to[down] - from[down])) * (to[across] - from[across]));
    });
    crossings.sort((a, b) => a - b);
    for (let at = 0; at < crossings.length; at += 2) {
      mask.setRun(points[0].with(down, row).with(across, Math.ceil(crossings[at])), across, Math.floor(crossings[at + 1]), inside);
    }
  }
}

// The outline of a round brush that moves from one point to another.
function sweep({ spacing }, { across, down }, from, to, radius) {
  const heading = Math.atan2((to[down] - from[down]) * spacing[down], (to[across] - from[across]) * spacing[across]);
  const half = (centre, start) =>
    Array.from({ length: 25 }, (_, step) => {
      const angle = start + (step * Math.PI) / 24;
      const [x, y] = [Math.cos(angle) / spacing[across], Math.sin(angle) / spacing[down]];
      return centre.with(across, centre[across] + radius * x).with(down, centre[down] + radius * y);
    });
  return [...half(to, heading - Math.PI / 2), ...half(from, heading + Math.PI / 2)];
}

class Gesture {
  constructor(editor, pane, start, reversed) {
    Object.assign(this, { editor, pane, start, reversed, end: start, series: pane.series, plane: pane.plane });
  }

  press() {}

  move(point) {
    this.end = point;
  }

  // Returns true to stay open for another press.
  release(dragged) {
    if (dragged) this.finish();
    else this.editor.moveCursor(this.series, this.start);
  }

  get length() {
    return distance(this.series, this.start, this.end);
  }

  get line() {
    return { points: [this.start, this.end], label: `${this.length.toFixed(1)} mm` };
  }
}

class Brush extends Gesture {
  press(point) {
    this.editor.beginEdit(this.series);
    this.move(point);
  }

  move(point) {
    const { series, plane, reversed } = this;
    fillPolygon(series.mask, plane, sweep(series, plane, this.end, point, this.editor.brushSize / 2), !reversed);
    // A brush finer than the voxels still takes those that it passes over.
    const steps = Math.ceil(Math.max(...point.map((at, axis) => Math.abs(at - this.end[axis]))));
    for (let step = 0; step <= steps; step++) {
      const voxel = point.map((at, axis) => Math.round(at + ((this.end[axis] - at) * step) / (steps || 1)));
      series.mask.setRun(voxel, plane.across, voxel[plane.across], !reversed);
    }
    this.end = point;
  }

  release() {
    this.editor.endEdit(this.series);
  }
}

class Eraser extends Brush {
  reversed = true;
}

// Dragged round the lesion, or clicked point by point until the first or the last is clicked again.
class Outline extends Gesture {
  points = [];

  press(point) {
    const isAt = (other) => distance(this.series, other, point) < CLOSING_PIXELS * this.pane.millimetresAPixel;
    this.closed = this.points.length > 2 && (isAt(this.points[0]) || isAt(this.points.at(-1)));
    if (!this.closed) this.points.push(point);
  }

  move(point) {
    this.points.push(point);
  }

  release(dragged) {
    if (!(dragged || this.closed)) return true;
    this.editor.beginEdit(this.series);
    fillPolygon(this.series.mask, this.plane, this.points, !this.reversed);
    this.editor.endEdit(this.series);
  }

  get mark() {
    return { points: this.points, dotted: true };
  }
}

class Stroke extends Gesture {
  get mark() {
    return this.line;
  }

  // A stroke in another plane, through the same lesion, refines the first. Any other starts afresh.
  finish() {
    const { editor, series, plane, start, end } = this;
    const middle = start.map((at, axis) => (at + end[axis]) / 2);
    const own = { normal: plane.normal, ends: [start, end], middle, length: this.length, mark: this.line };
    editor.moveCursor(series, middle);
    editor.ask(series, () => {
      const [first] = series.strokes;
      const refines = first && first.normal !== own.normal && distance(series, first.middle, middle) < first.length;
      const strokes = refines ? [first, own] : [own];
      const tool = { name: "stroke", strokes: strokes.map(({ ends }) => ends), axis: strokes[0].normal };
      return { tool, origin: "assisted", strokes };
    }, { ...own.mark, series, plane });
  }
}

class Threshold extends Gesture {
  get mark() {
    return { points: sweep(this.series, this.plane, this.start, this.start, this.length) };
  }

  finish() {
    this.editor.moveCursor(this.series, this.start);
    this.editor.sphere = { series: this.series, centre: this.start, radius: this.length };
    this.editor.threshold();
  }
}

class Move extends Gesture {
  get voxels() {
    return this.end.map((at, axis) => Math.round(at - this.start[axis]));
  }

  get mark() {
    return { points: [this.start, this.end], shift: this.voxels };
  }

  finish() {
    this.editor.nudge(this.series, this.voxels);
  }
}

class Ruler extends Gesture {
  get mark() {
    return this.line;
  }

  finish() {
    this.editor.ruler = { ...this.line, series: this.series, plane: this.plane };
  }
}
