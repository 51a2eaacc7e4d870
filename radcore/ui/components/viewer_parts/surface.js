// The lesion's surface, shaded in software: hospital desktops and remote sessions often have no WebGL.

const SURFACE_COLOUR = [255, 176, 0];
const SURFACE_PIXELS = 420; // a larger pane is drawn at this size and scaled
const COMPASS = { L: [1, 0, 0], R: [-1, 0, 0], P: [0, 1, 0], A: [0, -1, 0], S: [0, 0, 1], I: [0, 0, -1] };

class SurfacePane extends Pane {
  constructor(series, turn) {
    super(["title", "place"]);
    Object.assign(this, { series, turn });
    this.scratch = element("canvas").getContext("2d");
    this.root.ariaLabel = "The lesion's surface. Drag it, or use the arrow keys, to turn it.";
    this.root.dataset.plane = "3D";
  }

  // The screen's right, down and depth in the patient. Unturned, the patient faces the viewer, head up.
  get basis() {
    const [sinYaw, cosYaw] = [Math.sin(this.turn.yaw), Math.cos(this.turn.yaw)];
    const [sinPitch, cosPitch] = [Math.sin(this.turn.pitch), Math.cos(this.turn.pitch)];
    return [
      [cosYaw, -sinYaw, 0],
      [-sinPitch * sinYaw, -sinPitch * cosYaw, -cosPitch],
      [cosPitch * sinYaw, cosPitch * cosYaw, -sinPitch],
    ];
  }

  draw() {
    const { size: place, surface } = this.series.lesion;
    if (!this.changed(this.turn) && surface === this.surface) return;
    this.surface = surface;
    this.write({ title: "3D", place });
    const { context, canvas, basis } = this;
    const side = Math.min(canvas.width, canvas.height);
    const size = Math.min(side, SURFACE_PIXELS);
    Object.assign(this.scratch.canvas, { width: size, height: size });
    if (surface) this.scratch.putImageData(shade(surface, basis, size), 0, 0);
    context.fillStyle = "#000";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(this.scratch.canvas, (canvas.width - side) / 2, (canvas.height - side) / 2, side, side);
    Object.assign(context, { fillStyle: "#fff", textAlign: "center", textBaseline: "middle" });
    context.font = `600 ${12 * devicePixelRatio}px sans-serif`;
    for (const [letter, direction] of Object.entries(COMPASS)) {
      const [x, y, depth] = basis.map((axis) => dot(axis, direction));
      const reach = (0.43 * side) / Math.hypot(x, y);
      if (Math.abs(depth) < 0.72) context.fillText(letter, canvas.width / 2 + x * reach, canvas.height / 2 + y * reach);
    }
  }
}

// Vertices lie within a unit sphere. Each triangle is filled against a depth buffer, lit from the viewer's side.
function shade({ vertices, normals, triangles }, basis, size) {
  const count = vertices.length / 3;
  const along = (vectors, [x, y, z], scale, shift) => {
    const result = new Float32Array(count);
    for (let at = 0; at < count; at++) {
      result[at] = shift + scale * (vectors[3 * at] * x + vectors[3 * at + 1] * y + vectors[3 * at + 2] * z);
    }
    return result;
  };
  const [xs, ys, zs] = basis.map((axis) => along(vertices, axis, 0.38 * size, size / 2));
  const lamp = [0, 1, 2].map((axis) => -0.3 * basis[0][axis] - 0.4 * basis[1][axis] - 0.87 * basis[2][axis]);
  const light = along(normals, lamp, 0.78, 0.22);
  const image = new ImageData(size, size);
  const nearest = new Float32Array(size * size).fill(Infinity);
  for (let at = 0; at < triangles.length; at += 3) {
    const [a, b, c] = [triangles[at], triangles[at + 1], triangles[at + 2]];
    const area = (xs[b] - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (ys[b] - ys[a]);
    if (area >= 0) continue; // faces away
    const [right, bottom] = [Math.max(xs[a], xs[b], xs[c]), Math.max(ys[a], ys[b], ys[c])];
    const left = Math.ceil(Math.min(xs[a], xs[b], xs[c]));
    for (let y = Math.ceil(Math.min(ys[a], ys[b], ys[c])); y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const u = ((xs[b] - x) * (ys[c] - y) - (xs[c] - x) * (ys[b] - y)) / area;
        const v = ((xs[c] - x) * (ys[a] - y) - (xs[a] - x) * (ys[c] - y)) / area;
        const w = 1 - u - v;
        const pixel = y * size + x;
        const depth = u * zs[a] + v * zs[b] + w * zs[c];
        if (Math.min(u, v, w) < -1e-4 || depth >= nearest[pixel]) continue;
        nearest[pixel] = depth;
        const lit = Math.max(0.15, u * light[a] + v * light[b] + w * light[c]);
        for (let channel = 0; channel < 3; channel++) image.data[4 * pixel + channel] = SURFACE_COLOUR[channel] * lit;
        image.data[4 * pixel + 3] = 255;
      }
    }
  }
  return image;
}
