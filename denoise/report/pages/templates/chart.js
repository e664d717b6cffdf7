function drawChart() {
  const { pen, width, height } = surface(byId("chart")), { points, label } = data.chart;
  const times = points.map((point) => point.seconds), scores = points.map((point) => point.score);
  const [low, high] = [Math.min(...scores), Math.max(...scores)], margin = 0.1 * (high - low) || 0.1 * Math.abs(high) || 1;
  const tickWidths = ticks(low - margin, high + margin, 10).map((value) => pen.measureText(short(value, 6)).width);
  const box = { left: 34 + Math.max(...tickWidths), right: width - 14, top: 8, bottom: height - 38 };
  const { toX, toY } = frame(pen, box,
    { low: Math.min(...times) / 2, high: Math.max(...times) * 3, label: "Time (s)", log: true },
    { low: low - margin, high: high + margin, label });
  const spots = points.map((point) => [toX(point.seconds), toY(point.score)]);
  const taken = spots.map(([x, y]) => ({ x: x - 5, y, width: 10 }));
  const overlap = (a, b) =>
    Math.max(0, Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x)) * Math.max(0, 13 - Math.abs(a.y - b.y));
  points.forEach((point, i) => {
    const [x, y] = spots[i], colour = point.ours ? ACCENT : INK;
    const text = shortened(pen, point.label, 140), length = pen.measureText(text).width;
    // The label goes to the nearest place that no dot or earlier label takes.
    const places = [0, -13, 13, -26, 26].flatMap((rise) =>
      [x + 8, x - 8 - length, x - length / 2].map((left) => ({ x: clamp(left, box.left + 2, width - length), y: y + rise, width: length })));
    const cost = (place) => taken.reduce((sum, other) => sum + overlap(place, other), 0);
    const place = places.reduce((best, next) => (cost(next) < cost(best) ? next : best));
    taken.push(place);
    write(pen, text, place.x, place.y, "left", colour);
    pen.beginPath();
    pen.arc(x, y, 4.5, 0, 2 * Math.PI);
    pen.fill();
  });
}
drawChart();
addEventListener("resize", drawChart);
