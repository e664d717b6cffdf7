const picture = data.viewer, layers = picture.layers, tiles = picture.tiles;
const aspect = clamp(picture.width / picture.height, 0.9, 1.8);
const widest = Math.max(picture.width, picture.height * aspect);
// One view serves every pane: its centre and its width, in the picture's pixels.
const view = { x: picture.width / 2, y: picture.height / 2, width: widest };
const main = byId("main"), wipe = byId("wipe"), sides = [byId("left"), byId("right")];

await Promise.all(layers.map(async (layer) => (layer.values = await Promise.all(layer.tiles.map(unpack)))));

// What a layer shows at one pixel in the chosen mode.
function reader(layer, tile, channel) {
  const [own, input, reference] = [layer, layers[0], layers[picture.reference ?? 0]].map((each) => each.values[tile][channel]);
  return { result: (i) => own[i], removed: (i) => input[i] - own[i], error: (i) => own[i] - reference[i] }[chosenMode()];
}

function paint() {
  const [low, high] = picture.limits[chosenMode()], gain = 255 / (high - low);
  for (const layer of layers) {
    layer.bitmaps = tiles.map((tile, index) => {
      const pixels = new ImageData(tile.width, tile.height), bytes = pixels.data.fill(255);
      for (let colour = 0; colour < 3; colour++) {
        const read = reader(layer, index, colour % picture.channels);
        for (let i = 0; i < bytes.length / 4; i++) bytes[4 * i + colour] = (read(i) - low) * gain;
      }
      const bitmap = Object.assign(element("canvas"), { width: tile.width, height: tile.height });
      bitmap.getContext("2d").putImageData(pixels, 0, 0);
      return bitmap;
    });
  }
  byId("low").textContent = short(low, 5);
  byId("high").textContent = (chosenMode() === "result" ? "" : "+") + short(high, 5);
}

function drawLayer({ pen, width, height }, layer, from = 0) {
  const scale = width / view.width;
  pen.save();
  pen.beginPath();
  pen.rect(Math.round(from * width), 0, width, height);
  pen.clip();
  tiles.forEach((tile, index) => {
    const size = scale * tile.stride;
    const box = [width / 2 + (tile.x - view.x) * scale, height / 2 + (tile.y - view.y) * scale, tile.width * size, tile.height * size];
    pen.imageSmoothingEnabled = size * devicePixelRatio < 0.999;
    pen.drawImage(layer.bitmaps[index], ...box);
    pen.strokeStyle = "#ffd23f";
    if (index) pen.strokeRect(...box);
  });
  pen.restore();
}

function drawStage() {
  const stage = surface(main), chosen = sides.map((side) => layers[side.value]);
  drawLayer(stage, chosen[0]);
  drawLayer(stage, chosen[1], wipe.value / 100);
  byId("divider").style.left = `${wipe.value}%`;
  byId("left-tag").textContent = chosen[0].label;
  byId("right-tag").textContent = chosen[1].label;
  for (const layer of layers) layer.button.ariaPressed = layer === chosen[1];
  byId("status").textContent = `Zoom ${short((100 * stage.width) / view.width)}%`;
}

function draw() {
  view.width = clamp(view.width, Math.min(8, widest), Math.max(widest, main.clientWidth));
  for (const [axis, size, seen] of [["x", picture.width, view.width], ["y", picture.height, view.width / aspect]])
    view[axis] = seen >= size ? size / 2 : clamp(view[axis], seen / 2, size - seen / 2);
  // While the whole picture is in view, a swipe scrolls the page.
  byId("viewer").style.setProperty("--touch", view.width < widest ? "none" : "pan-y");
  drawStage();
  for (const layer of layers) drawLayer(surface(layer.pane), layer);
}

function show(next) {
  Object.assign(view, next);
  draw();
}

const moves = {
  pan: (right, down) => show({ x: view.x + right * view.width, y: view.y + (down * view.width) / aspect }),
  zoom(factor, x, y) {
    const width = clamp(view.width / factor, Math.min(8, widest), Math.max(widest, view.width)), lost = view.width - width;
    show({ x: view.x + (x - 0.5) * lost, y: view.y + ((y - 0.5) * lost) / aspect, width });
  },
  reset: () => show({ width: widest }),
  wantsWheel: (event) => event.deltaY < 0 || view.width < widest,
};

function showValues(event) {
  const x = Math.floor(view.x + (event.offsetX / main.clientWidth - 0.5) * view.width);
  const y = Math.floor(view.y + ((event.offsetY / main.clientHeight - 0.5) * view.width) / aspect);
  const index = tiles.findIndex((tile) =>
    tile.stride === 1 && x >= tile.x && x < tile.x + tile.width && y >= tile.y && y < tile.y + tile.height);
  if (index < 0 || event.buttons) return;
  const at = (y - tiles[index].y) * tiles[index].width + x - tiles[index].x;
  const [left, right] = sides.map((side) => layers[side.value]).map((layer) =>
    layer.values[index].map((_, channel) => short(reader(layer, index, channel)(at), picture.digits)).join(", "));
  byId("status").textContent = `x ${x}, y ${y}: left ${left}; right ${right}`;
}

layers.forEach((layer, index) => {
  for (const side of sides) side.add(new Option(layer.label, index));
  layer.pane = element("canvas");
  layer.button = element("button", element("b", layer.label), element("span", layer.score || "\u00a0"));
  layer.button.title = layer.label;
  layer.button.onclick = () => {
    sides[1].value = index;
    drawStage();
  };
  byId("panes").append(element("div", layer.pane, layer.button));
  gestures(layer.pane, moves);
});
sides[1].value = picture.featured;
byId("viewer").style.setProperty("--aspect", aspect);
byId("viewer").style.setProperty("--columns", clamp(Math.ceil(Math.sqrt(layers.length)), 2, 4));

gestures(main, moves);
main.addEventListener("pointermove", showValues);
main.onpointerleave = wipe.oninput = sides[0].onchange = sides[1].onchange = drawStage;
byId("divider").onpointerdown = (event) => event.target.setPointerCapture(event.pointerId);
byId("divider").onpointermove = (event) => {
  if (!event.target.hasPointerCapture(event.pointerId)) return;
  wipe.value = (100 * (event.clientX - main.getBoundingClientRect().left)) / main.clientWidth;
  drawStage();
};
byId("actual").onclick = () => show({ width: main.getBoundingClientRect().width });
document.querySelectorAll("#details button").forEach((button, index) => {
  const tile = tiles[index + 1];
  button.onclick = () =>
    show({ x: tile.x + tile.width / 2, y: tile.y + tile.height / 2, width: Math.min(tile.width, tile.height * aspect) });
});
document.querySelector(".switch").onchange = () => {
  paint();
  draw();
};
addEventListener("resize", draw);
paint();
draw();
