// A scan as the browser holds it: blocks of voxels at several resolutions, and the lesion's mask.
// Axes are slice, row and column, growing towards the head, the back and the patient's left.

const ARRAYS = { int16: Int16Array, uint16: Uint16Array, float32: Float32Array, uint8: Uint8Array, uint32: Uint32Array };
const SLABS_KEPT = 48;

// A message is a JSON header, which refers to arrays that follow it.
function unpack(bytes) {
  const length = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = new TextDecoder().decode(bytes.subarray(4, 4 + length));
  const body = bytes.byteOffset + 4 + length;
  return JSON.parse(header, (_, value) =>
    value?.array ? new ARRAYS[value.array](bytes.buffer.slice(body + value.from, body + value.to)) : value,
  );
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

class Block {
  constructor({ start, step, shape, voxels }) {
    Object.assign(this, { start, step, shape, voxels });
    this.strides = [shape[1] * shape[2], shape[2], 1];
    this.exact = step.every((size) => size === 1);
  }

  // The block's own index nearest to the scan's, or -1 beyond its edge.
  local(axis, index) {
    const at = Math.round((index - this.start[axis]) / this.step[axis]);
    if (at >= 0 && at < this.shape[axis]) return at;
    return at === this.shape[axis] && this.step[axis] > 1 ? at - 1 : -1;
  }

  holds(index) {
    return index.every((at, axis) => this.local(axis, at) >= 0);
  }

  value(index) {
    return this.voxels[dot(index.map((at, axis) => this.local(axis, at)), this.strides)];
  }
}

class Series {
  constructor(data) {
    Object.assign(this, data);
    this.blocks = data.blocks.map((block) => new Block(block));
    this.slabs = [];
    this.mask = new Mask(data.shape, data.mask);
    this.window = { ...data.windows[0] };
  }

  addSlab(slab) {
    this.slabs = [new Block(slab), ...this.slabs.slice(0, SLABS_KEPT)];
  }

  // Series are linked by the offset in millimetres from their lesion, which holds even if the patient moved.
  indexAt(offset) {
    return this.centre.map((at, axis) => at + dot(this.inverse[axis], offset));
  }

  offsetOf(index) {
    const moved = index.map((at, axis) => at - this.centre[axis]);
    return this.affine.map((row) => dot(row, moved));
  }

  nearestVoxel(index) {
    return index.map((at, axis) => clamp(Math.round(at), 0, this.shape[axis] - 1));
  }

  exactBlock(low, high) {
    return [...this.blocks, ...this.slabs].find((block) => block.exact && block.holds(low) && block.holds(high));
  }

  valueText(index) {
    const block = this.exactBlock(index, index);
    return block ? `${rounded(block.value(index))} ${this.unit}`.trim() : "…";
  }
}

function rounded(value) {
  return Math.abs(value) >= 1000 ? String(Math.round(value)) : String(Number(value.toPrecision(4)));
}
