// A mask as cubes of 32 voxels a side, at one bit a voxel. Empty cubes are left out, and copies share the rest until
// one is written to, so that a mask anywhere in a large scan, and each step of undo, costs only what it covers.

const BRICK = 32;
const BRICK_BYTES = BRICK ** 3 / 8;
let revisions = 0;

class Mask {
  constructor(shape, { numbers, bits } = { numbers: [] }) {
    this.shape = shape;
    const [, rows, columns] = shape.map((side) => Math.ceil(side / BRICK));
    this.strides = [rows * columns, columns, 1];
    this.bricks = new Map(Array.from(numbers, (number, at) => [number, bits.subarray(at * BRICK_BYTES, (at + 1) * BRICK_BYTES)]));
    this.unshared = new Set();
    this.revision = ++revisions;
  }

  copy() {
    this.unshared.clear();
    return Object.assign(new Mask(this.shape), { bricks: new Map(this.bricks) });
  }

  get isEmpty() {
    return ![...this.bricks.values()].some((brick) => brick.some((byte) => byte));
  }

  // Sets the voxels from ``index`` to ``last`` along an axis, as far as the scan reaches.
  setRun(index, axis, last, inside) {
    const at = index.with(axis, Math.max(index[axis], 0));
    if (at.some((place, side) => place < 0 || place >= this.shape[side])) return;
    for (const stop = Math.min(last, this.shape[axis] - 1); at[axis] <= stop; at[axis]++) {
      const number = (at[0] >> 5) * this.strides[0] + (at[1] >> 5) * this.strides[1] + (at[2] >> 5);
      const bit = ((at[0] & 31) << 10) | ((at[1] & 31) << 5) | (at[2] & 31);
      const brick = this.bricks.get(number);
      if (Boolean(brick && brick[bit >> 3] & (128 >> (bit & 7))) === inside) continue;
      this.writable(number)[bit >> 3] ^= 128 >> (bit & 7);
      this.revision = ++revisions;
    }
  }

  writable(number) {
    if (!this.unshared.has(number)) this.bricks.set(number, this.bricks.get(number)?.slice() ?? new Uint8Array(BRICK_BYTES));
    this.unshared.add(number);
    return this.bricks.get(number);
  }

  // Takes over each voxel in which ``after`` differs from ``before``.
  takeChanges(before, after) {
    for (const [number, now] of after.bricks) {
      const was = before.bricks.get(number);
      if (now === was) continue;
      const own = this.writable(number);
      for (let at = 0; at < BRICK_BYTES; at++) own[at] ^= (own[at] ^ now[at]) & (now[at] ^ (was?.[at] ?? 0));
    }
  }

  // One slice as a byte a voxel, with an empty border. ``left`` and ``top`` are the indices of its first pixel.
  section({ normal, across, down }, slice) {
    const start = (number) => {
      const [first, second] = this.strides;
      return [Math.floor(number / first), Math.floor((number % first) / second), number % second].map((at) => at * BRICK);
    };
    const cut = [...this.bricks].map(([number, bits]) => [start(number), bits]).filter(([at]) => at[normal] >> 5 === slice >> 5);
    if (!cut.length) return { width: 0, height: 0 };
    const [left, top] = [across, down].map((axis) => Math.min(...cut.map(([at]) => at[axis])) - 1);
    const [right, bottom] = [across, down].map((axis) => Math.max(...cut.map(([at]) => at[axis])) + BRICK + 1);
    const [width, height] = [right - left, bottom - top];
    const pixels = new Uint8Array(width * height);
    const [depthStep, rowStep, columnStep] = [normal, down, across].map((axis) => BRICK ** (2 - axis));
    for (const [at, bits] of cut) {
      for (let row = 0; row < BRICK; row++) {
        let to = (at[down] + row - top) * width + at[across] - left;
        let bit = (slice & 31) * depthStep + row * rowStep;
        for (let column = 0; column < BRICK; column++, bit += columnStep) pixels[to++] = (bits[bit >> 3] >> (7 - (bit & 7))) & 1;
      }
    }
    return { left, top, width, height, pixels };
  }

  toJSON() {
    const text = [...this.bricks.values()].map((brick) => String.fromCharCode.apply(null, brick)).join("");
    return { numbers: [...this.bricks.keys()], bits: btoa(text) };
  }
}
