const INK = "#1c2330", SOFT = "#5b6575", RULE = "#1c233018", ACCENT = "#0b62c4";
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const short = (value, digits = 3) => String(Number(value.toPrecision(digits))).replace("-", "−");
const chosenMode = () => document.querySelector("[name=mode]:checked").value;

function element(tag, text = "", ...children) {
  const made = document.createElement(tag);
  made.append(text, ...children);
  return made;
}

// The inverse of pack() in packing.py.
async function unpack({ shape, axes, base, step, bytes }) {
  const zipped = atob(bytes), stream = new Uint8Array(zipped.length);
  for (let i = 0; i < zipped.length; i++) stream[i] = zipped.charCodeAt(i);
  const inflated = new Blob([stream]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(inflated).arrayBuffer());
  const count = shape.reduce((a, b) => a * b), codes = new Int32Array(count);
  for (let plane = 0; plane * count < planes.length; plane++)
    for (let i = 0; i < count; i++) codes[i] |= planes[plane * count + i] << (8 * plane);
  for (let i = 0; i < count; i++) codes[i] = (codes[i] >>> 1) ^ -(codes[i] & 1);
  for (const axis of axes) {
    const stride = shape.slice(axis + 1).reduce((a, b) => a * b, 1), block = stride * shape[axis];
    for (let start = 0; start < count; start += block)
      for (let i = start + stride; i < start + block; i++) codes[i] += codes[i - stride];
  }
  const length = count / shape[0];
  return base.map((first, row) => {
    const values = new Float64Array(length);
    for (let i = 0; i < length; i++) {
      const code = codes[row * length + i];
      values[i] = code ? (code + first) * step[row] : NaN;
    }
    return values;
  });
}

// Clear a canvas and match it to the screen's pixels; drawing is then in CSS pixels.
function surface(canvas) {
  const { width, height } = canvas.getBoundingClientRect(), pen = canvas.getContext("2d");
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.scale(canvas.width / width, canvas.height / height);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height };
}

function write(pen, text, x, y, align = "left", colour = SOFT) {
  pen.textAlign = align;
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

function shortened(pen, text, width) {
  const letters = [...text];
  // Names tend to differ at their ends, so the middle goes.
  for (let kept = Math.min(letters.length >> 1, 40); kept && pen.measureText(text).width > width; kept--)
    text = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  return text;
}

// The largest of 1, 2 or 5 times a power of ten that is at most `value`.
function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([5, 2].find((factor) => factor * power <= value) ?? 1);
}

function ticks(low, high, most) {
  const step = roundDown((2.2 * (high - low)) / Math.max(most, 2)), found = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) found.push(i * step);
  return found;
}

// Grid lines, tick labels and axis titles. Each axis is {low, high, label, log}; returns value-to-pixel functions.
function frame(pen, box, x, y) {
  const scale = (axis, from, to) => {
    const warp = axis.log ? Math.log10 : (value) => value;
    return (value) => from + ((to - from) * (warp(value) - warp(axis.low))) / (warp(axis.high) - warp(axis.low));
  };
  const marks = (axis, most) => {
    if (!axis.log) return ticks(axis.low, axis.high, most);
    const [low, high] = [axis.low, axis.high].map(Math.log10), found = [];
    for (let power = Math.floor(low); power <= high; power++)
      for (const factor of 3 * (high - low) <= most ? [1, 2, 5] : [1]) found.push(factor * 10 ** power);
    return found.filter((value) => value >= axis.low && value <= axis.high);
  };
  const toX = scale(x, box.left, box.right), toY = y && scale(y, box.bottom, box.top);
  for (const value of marks(x, (box.right - box.left) / 60)) {
    pen.fillStyle = RULE;
    pen.fillRect(Math.round(toX(value)), box.top, 1, box.bottom - box.top);
    write(pen, short(value, 9), toX(value), box.bottom + 11, "center");
  }
  write(pen, x.label, (box.left + box.right) / 2, box.bottom + 28, "center");
  if (y) {
    for (const value of marks(y, (box.bottom - box.top) / 36)) {
      pen.fillStyle = RULE;
      pen.fillRect(box.left, Math.round(toY(value)), box.right - box.left, 1);
      write(pen, short(value, 6), box.left - 6, toY(value), "right");
    }
    pen.save();
    pen.rotate(-Math.PI / 2);
    write(pen, y.label, -(box.top + box.bottom) / 2, 8, "center");
    pen.restore();
  }
  return { toX, toY };
}

// Mouse, touch and keyboard for one pane. Positions and moves are fractions of the pane's size.
function gestures(pane, { pan, zoom, reset, wantsWheel }) {
  const pointers = new Map();
  const position = (event) => {
    const box = pane.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  };
  pane.onpointerdown = (event) => {
    pane.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, position(event));
  };
  pane.onpointerup = pane.onpointercancel = (event) => pointers.delete(event.pointerId);
  pane.onpointermove = (event) => {
    const was = pointers.get(event.pointerId), now = position(event);
    if (!was) return;
    pointers.set(event.pointerId, now);
    const other = [...pointers.values()].find((point) => point !== now);
    const reach = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) + 0.01;
    if (other) zoom(reach(now) / reach(was), ...other);
    else pan(was[0] - now[0], was[1] - now[1]);
  };
  pane.ondblclick = (event) => zoom(2, ...position(event));
  pane.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !wantsWheel(event)) return;
    event.preventDefault();
    zoom(2 ** (-clamp(event.deltaY, -120, 120) / 240), ...position(event));
  }, { passive: false });
  const closer = () => zoom(2, 0.5, 0.5), further = () => zoom(0.5, 0.5, 0.5);
  const keys = {
    ArrowLeft: () => pan(-0.2, 0), ArrowRight: () => pan(0.2, 0), ArrowUp: () => pan(0, -0.2), ArrowDown: () => pan(0, 0.2),
    "+": closer, "=": closer, "-": further, 0: reset,
  };
  pane.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  byId("zoom-in").onclick = closer;
  byId("zoom-out").onclick = further;
  byId("fit").onclick = reset;
}
