const record = data.viewer, { channels, methods, stretches, length } = record;
const INPUT = "#aab2bf", REMOVED = "#c2410c", SPAN = "#fff3cf", MOST_LANES = 8;
const PALETTE = [ACCENT, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b"];
// One view serves both panels: its first sample and its number of samples.
const view = { start: record.opening[0], count: record.opening[1] - record.opening[0], gain: 1 };
const methodMenu = byId("method"), channelMenu = byId("channel"), navigatorStrip = byId("navigator");
const time = (sample) => record.start + sample / record.rate;

await Promise.all([record.input, record.reference, ...methods].filter(Boolean).map(async (layer) => {
  layer.values = await Promise.all(layer.stretches.map(unpack));
  layer.spectrum = await unpack(layer.spectrum);
  for (const part in layer.outlines) layer.outlines[part] = await unpack(layer.outlines[part]);
}));

// Either every method on one channel, or one method on several channels.
function lanes() {
  const chosen = Number(channelMenu.value), method = methods[methodMenu.value];
  if (!method) return methods.map((each) => ({ method: each, channel: chosen, label: each.label }));
  const first = Math.max(0, Math.min(chosen, channels.length - MOST_LANES));
  return channels.slice(first, first + MOST_LANES).map((channel, i) => ({ method, channel: first + i, label: channel.name }));
}

// The lowest and highest value under each column of the screen: from the samples where the page holds them.
function columns(layer, part, channel, count) {
  const low = new Float64Array(count).fill(NaN), high = low.slice(), step = view.count / count;
  const readers = stretches.map((_, index) => {
    const [own, input, reference] = [layer, record.input, record.reference ?? layer].map((each) => each.values[index][channel]);
    return { result: (i) => own[i], removed: (i) => input[i] - own[i], error: (i) => own[i] - reference[i] }[part];
  });
  const include = (column, value) => {
    if (value < low[column] || isNaN(low[column])) low[column] = value;
    if (value > high[column] || isNaN(high[column])) high[column] = value;
  };
  for (let column = 0; column < count; column++) {
    const from = view.start + column * step, to = Math.min(from + step, length - 1);
    const index = stretches.findIndex(([start, stop]) => from >= start && to <= stop - 1);
    if (index >= 0) {
      const read = readers[index], at = from - stretches[index][0], whole = Math.floor(at);
      include(column, read(whole) + (at - whole) * (read(Math.ceil(at)) - read(whole)));
      for (let i = Math.ceil(at); i < at + to - from; i++) include(column, read(i));
    } else if (layer.outlines[part]) {
      const outline = layer.outlines[part][channel], bins = outline.length / 2;
      for (let bin = Math.floor(from / record.bin); bin <= to / record.bin; bin++)
        for (const value of [outline[bin], outline[bins + bin]]) include(column, value);
    }
  }
  return { low, high };
}

function extent({ low, high }) {
  const [lows, highs] = [low, high].map((values) => values.filter(Number.isFinite));
  if (!lows.length) return { middle: 0, size: 0 };
  const [least, most] = [Math.min(...lows), Math.max(...highs)];
  return { middle: (least + most) / 2, size: most - least };
}

function drawBand(pen, { low, high }, toX, toY, colour) {
  pen.beginPath();
  for (let first = 0, last; first < low.length; first = last + 1) {
    for (last = first; last < low.length && !isNaN(low[last]); ) last++;
    if (last === first) continue; // missing samples leave a gap
    pen.moveTo(toX(first), toY(high[first]));
    for (let i = first; i < last; i++) pen.lineTo(toX(i), toY(high[i]));
    for (let i = last - 1; i >= first; i--) pen.lineTo(toX(i), toY(low[i]));
  }
  pen.fillStyle = pen.strokeStyle = colour;
  pen.lineJoin = "round";
  pen.lineWidth = 0.9;
  pen.fill();
  pen.stroke();
}

function plotBox(width, height) {
  const names = clamp(14 + 7.2 * Math.max(...lanes().map((lane) => lane.label.length)), 44, 150);
  return { left: Math.min(names, 0.26 * width), right: width - 52, top: 4, bottom: height - 38 };
}

function drawPanel(canvas, shown, gain, tracesOf) {
  canvas.style.height = `${42 + Math.max(200, 40 * (shown.length + 1))}px`;
  const { pen, width, height } = surface(canvas), box = plotBox(width, height);
  const boxWidth = box.right - box.left, spare = shown.length > 2 ? 0.5 : 0.05; // room for the outer lanes' peaks
  const laneHeight = (box.bottom - box.top) / (shown.length + 2 * spare);
  const edge = (row) => Math.round(row === 0 ? box.top : row === shown.length ? box.bottom : box.top + (row + spare) * laneHeight);
  const toX = (sample) => box.left + clamp((sample - view.start) / view.count, 0, 1) * boxWidth;
  pen.fillStyle = SPAN;
  shown.forEach(({ method }, row) => {
    for (const [start, stop] of method.spans)
      if (stop > view.start && start < view.start + view.count)
        pen.fillRect(toX(start), edge(row), Math.max(1, toX(stop) - toX(start)), edge(row + 1) - edge(row));
  });
  frame(pen, box, { low: time(view.start), high: time(view.start + view.count), label: record.timeLabel });
  shown.forEach((lane, row) => {
    const centre = box.top + (row + spare + 0.5) * laneHeight, scale = (gain * laneHeight) / lane.size;
    write(pen, shortened(pen, lane.label, box.left - 8), box.left - 6, centre, "right", INK);
    pen.save();
    pen.beginPath();
    pen.rect(box.left, 0, boxWidth, box.bottom);
    pen.clip();
    const traces = tracesOf(lane), { middle } = extent(traces[0][0]);
    for (const [band, colour] of traces)
      drawBand(pen, band, (i) => box.left + ((i + 0.5) * boxWidth) / band.low.length, (value) => centre - (value - middle) * scale, colour);
    pen.restore();
    if (row && lane.size === shown[row - 1].size) return;
    const bar = roundDown(Math.min(0.9 * laneHeight, 70) / scale);
    const { unit } = channels[lane.channel];
    write(pen, bar < 1e-3 || bar > 1e4 ? bar.toExponential(0) : short(bar), box.right + 11, centre - (unit ? 7 : 0), "left", INK);
    write(pen, unit, box.right + 11, centre + 7, "left", INK);
    pen.fillRect(box.right + 5, centre - (bar * scale) / 2, 2, bar * scale);
  });
}

function drawNavigator(shown) {
  const { pen, width, height } = surface(navigatorStrip), box = plotBox(width, height), method = shown[0].method;
  const toX = (sample) => box.left + (sample / length) * (box.right - box.left);
  const fill = (start, stop, top, size, colour) => {
    pen.fillStyle = colour;
    pen.fillRect(toX(start), top, Math.max(1, toX(stop) - toX(start)), size);
  };
  fill(0, length, 0, height, "#f4f6f9");
  for (const span of method.spans) fill(...span, 0, height, "#ffe9a8");
  const activity = { low: method.activity.map(() => 0), high: method.activity };
  drawBand(pen, activity, (bin) => toX(Math.min((bin + 0.5) * record.bin, length)), (value) => height * (1 - 0.85 * value), "#e0a080");
  if (stretches.length > 1) for (const stretch of stretches) fill(stretch[0] - length / 500, stretch[1] + length / 500, 0, 5, INK);
  fill(view.start, view.start + view.count, 0, height, `${ACCENT}22`);
  pen.strokeStyle = ACCENT;
  pen.strokeRect(toX(view.start), 0.5, toX(view.start + view.count) - toX(view.start), height - 1);
  if (methods.length > 1) byId("navigator-method").textContent = `by ${method.label}`;
}

function legend(id, entries) {
  byId(id).replaceChildren(...entries.map(([label, colour]) => {
    const key = Object.assign(element("i"), { className: colour === SPAN ? "span" : "" });
    key.style.background = colour;
    return element("span", key, label);
  }));
}

function draw() {
  view.count = clamp(view.count, Math.min(16, length - 1), length - 1);
  view.start = clamp(view.start, 0, length - 1 - view.count);
  const shown = lanes(), mode = chosenMode(), box = plotBox(byId("upper").clientWidth, 0);
  const count = Math.max(1, Math.round((box.right - box.left) * devicePixelRatio));
  for (const lane of shown) lane.input = columns(record.input, "result", lane.channel, count);
  // Channels of one unit share a scale. Those with no unit may not be comparable, so each has its own.
  for (const lane of shown) {
    const { unit } = channels[lane.channel];
    const peers = shown.filter((other) => (unit ? channels[other.channel].unit === unit : other.channel === lane.channel));
    const sizes = peers.map((peer) => extent(peer.input).size).filter(Boolean).sort((a, b) => a - b);
    lane.size = sizes.length ? 2 ** (Math.ceil(4 * Math.log2(sizes[sizes.length >> 1])) / 4) : 1;
  }
  drawPanel(byId("upper"), shown, view.gain, (lane) => [
    [lane.input, INPUT],
    ...(record.reference ? [[columns(record.reference, "result", lane.channel, count), INK]] : []),
    [columns(lane.method, "result", lane.channel, count), ACCENT],
  ]);
  for (const lane of shown) lane.lower = columns(lane.method, mode, lane.channel, count);
  // A change too slight to see at the traces' scale is enlarged, by one factor for all lanes.
  const fill = Math.max(...shown.map((lane) => extent(lane.lower).size / lane.size));
  const enlarged = fill > 1e-4 && fill < 0.2 ? roundDown(1 / fill) : 1;
  drawPanel(byId("lower"), shown, view.gain * enlarged, (lane) => [[lane.lower, REMOVED]]);
  drawNavigator(shown);
  byId("lower-title").textContent =
    (mode === "removed" ? "Removed: input minus result" : "Error: result minus reference") + (enlarged > 1 ? `, enlarged ${enlarged} times` : "");
  legend("trace-legend", [
    [record.input.label, INPUT],
    ...(record.reference ? [[record.reference.label, INK]] : []),
    [methods[methodMenu.value]?.label ?? "Result", ACCENT],
    ...(shown.some((lane) => lane.method.spans.length) ? [[record.spanLabel, SPAN]] : []),
  ]);
}

function drawSpectrum() {
  const shown = lanes(), { unit } = channels[shown[0].channel];
  const picked = [...new Set(shown.map((lane) => lane.channel))].filter((channel) => channels[channel].unit === unit);
  const curves = [
    [record.input, INPUT],
    ...(record.reference ? [[record.reference, INK]] : []),
    ...[...new Set(shown.map((lane) => lane.method))].map((method, i) => [method, PALETTE[i % PALETTE.length]]),
  ].map(([layer, colour]) => ({
    label: layer.label,
    colour,
    level: record.frequencies.map((_, i) =>
      10 * Math.log10(picked.reduce((sum, channel) => sum + 10 ** (layer.spectrum[channel][i] / 10), 0) / picked.length)),
  }));
  const levels = curves.flatMap((curve) => curve.level), high = Math.max(...levels) + 3;
  // A filter's stop band can fall without end; it must not squash the rest.
  const low = Math.max(Math.min(...levels), Math.min(...curves[0].level) - 40) - 3;
  const { pen, width, height } = surface(byId("spectrum")), box = { ...plotBox(width, height), left: 54, top: 8 };
  const { toX, toY } = frame(pen, box,
    { low: 0, high: record.frequencies.at(-1), label: record.frequencyLabel },
    { low, high, label: unit ? `Power (dB re 1 ${unit}²/Hz)` : "Power (dB)" });
  pen.beginPath();
  pen.rect(0, 0, width, box.bottom);
  pen.clip();
  for (const { level, colour } of curves) {
    pen.beginPath();
    level.forEach((value, i) => pen.lineTo(toX(record.frequencies[i]), toY(value)));
    Object.assign(pen, { strokeStyle: colour, lineWidth: colour === INPUT ? 3 : 1.3, lineJoin: "round" });
    pen.stroke();
  }
  legend("spectrum-legend", curves.map((curve) => [curve.label, curve.colour]));
}

function show(next) {
  Object.assign(view, next);
  draw();
}

function drawAll() {
  draw();
  drawSpectrum();
}

// From a fraction of a canvas's width to a fraction of its plot area.
function along(x) {
  const width = navigatorStrip.clientWidth, box = plotBox(width, 0);
  return (x * width - box.left) / (box.right - box.left);
}

for (const panel of [byId("upper"), byId("lower")])
  gestures(panel, {
    pan: (right) => show({ start: view.start + (along(right) - along(0)) * view.count }),
    zoom(factor, x) {
      const count = clamp(view.count / factor, Math.min(16, length - 1), length - 1);
      show({ start: view.start + along(x) * (view.count - count), count });
    },
    reset: () => show({ count: length }),
    // The panels fill the screen, so the wheel scrolls the page until one is clicked.
    wantsWheel: () => document.activeElement === panel,
  });
navigatorStrip.onpointerdown = navigatorStrip.onpointermove = (event) => {
  if (event.buttons) show({ start: along(event.offsetX / navigatorStrip.clientWidth) * length - view.count / 2 });
};
if (methods.length > 1) methodMenu.add(new Option("All methods", "all"));
methods.forEach((method, index) => methodMenu.add(new Option(method.label, index)));
methodMenu.value = channels.length > 2 || methods.length === 1 ? record.featured : "all";
channels.forEach((channel, index) => channelMenu.add(new Option(channel.name, index)));
channelMenu.value = record.firstChannel;
if (stretches.length > 1) {
  const menu = byId("excerpt"), rounded = (sample) => Number(time(sample).toFixed(1));
  stretches.forEach(([start, stop], index) =>
    menu.add(new Option(`${rounded(start)} to ${rounded(stop)} ${record.timeLabel === "Sample" ? "" : "s"}`, index, false, start === view.start)));
  menu.onchange = () => show({ start: stretches[menu.value][0], count: stretches[menu.value][1] - stretches[menu.value][0] - 1 });
}
byId("taller").onclick = () => show({ gain: view.gain * 1.5 });
byId("shorter").onclick = () => show({ gain: view.gain / 1.5 });
methodMenu.onchange = channelMenu.onchange = document.querySelector(".switch").onchange = drawAll;
addEventListener("resize", drawAll);
drawAll();
