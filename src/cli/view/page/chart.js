// A cell's values through time.
import {element, numberText, shape} from "./elements.js";

const WIDTH = 330, HEIGHT = 140, LEFT = 44, RIGHT = WIDTH - 8, TOP = 8, BOTTOM = HEIGHT - 22;

// A function from the span of `values` to that from `start` to `end`.
function scale(values, start, end) {
    const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
    const place = (value) => start + (end - start) * (high > low ? (value - low) / (high - low) : 0.5);
    return {low, high, place};
}

function timeOf(label) {
    const [date, time = "00:00:00"] = label.split(" ");
    return Date.parse(`${date}T${time.replace(/:60$/, ":59")}Z`);
}

function axes(points, y) {
    const levels = y.high > y.low ? [y.low, (y.low + y.high) / 2, y.high] : [y.low];
    return [...levels.flatMap((level) => [
        shape("line", {x1: LEFT, x2: RIGHT, y1: y.place(level), y2: y.place(level)}),
        shape("text", {x: LEFT - 6, y: y.place(level) + 3, "text-anchor": "end"}, numberText(level, 3))]),
    shape("text", {x: LEFT, y: HEIGHT - 5}, points[0].label),
    shape("text", {x: RIGHT, y: HEIGHT - 5, "text-anchor": "end"}, points[points.length - 1].label)];
}

function curve(points, band, y, choose) {
    const valid = points.filter((point) => Number.isFinite(point.values[band]));
    const dots = valid.map((point) => {
        const dot = shape("circle", {cx: point.x, cy: y.place(point.values[band]), r: points.length > 100 ? 1 : 3},
            shape("title", {}, `${point.label}: ${numberText(point.values[band])}`));
        dot.addEventListener("click", () => choose(point.label));
        return dot;
    });
    const group = shape("g", {class: `curve${band}`},
        shape("polyline", {points: valid.map((point) => `${point.x},${y.place(point.values[band])}`).join(" ")}));
    dots.forEach((dot) => group.append(dot));
    return group;
}

// `now` is the label of the date in view. A click on a point calls `choose` with its own.
export function chart(series, now, choose) {
    const values = series.points.flatMap((point) => point.values).filter(Number.isFinite);
    if (!values.length)
        return element("p", {class: "hint"}, "No date has a value here.");
    const times = series.points.map((point, index) => (series.isDated ? timeOf(point.label) : index));
    const x = scale(times, LEFT, RIGHT), y = scale(values, BOTTOM, TOP);
    const points = series.points.map((point, index) => ({...point, x: x.place(times[index])}));
    const marks = points.filter((point) => point.label === now)
        .map((point) => shape("line", {class: "now", x1: point.x, x2: point.x, y1: TOP, y2: BOTTOM}));
    const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
    return element("div", {},
        shape("svg", {class: "chart", viewBox, role: "img", "aria-label": "The cell's series"},
            ...axes(points, y), ...marks, ...series.names.map((name, band) => curve(points, band, y, choose))),
        element("div", {class: "key"},
            ...series.names.map((name, band) => element("span", {class: `curve${band}`}, `\u25cf ${name}`))));
}
