// What the panel says of the cell that was clicked.
import {chart} from "./chart.js";
import {element, numberText} from "./elements.js";

// Takes [name, text] pairs.
function table(id, rows) {
    const made = element("table", {id});
    rows.forEach(([name, text]) =>
        made.append(element("tr", {}, element("th", {scope: "row"}, name), element("td", {}, text))));
    return made;
}

// `degrees` is where the click was, or null.
function whereabouts(cell, degrees) {
    const lines = [];
    if (cell.place)
        lines.push(`Centre ${numberText(cell.place.x, 10)}, ${numberText(cell.place.y, 10)}` +
            (cell.place.crs ? ` in ${cell.place.crs}` : ""));
    if (degrees)
        lines.push(`Clicked at latitude ${degrees.lat.toFixed(6)}, longitude ${degrees.lng.toFixed(6)}`);
    return [element("h2", {}, `Column ${cell.col}, row ${cell.row}`),
        ...lines.map((line) => element("p", {class: "hint"}, line))];
}

function valueRows(cell, sight) {
    const legend = sight.style.legend, shown = cell.values.length > 1 ? sight.bands[0] - 1 : 0;
    return cell.values.map(([name, value], band) => {
        const named = band === shown && !legend.bar.length && value !== null &&
            legend.entries.find((entry) => entry.value === value && entry.label !== numberText(value));
        return [named ? `${name}: ${named.label}` : name, numberText(value)];
    });
}

function seriesParts(series, now, choose) {
    const rows = series.points.map((point) => [point.label, point.values.map((value) => numberText(value)).join(" ")]);
    return [element("h2", {}, "Series"), chart(series, now, choose),
        element("details", {}, element("summary", {}, "As a table"), table("series", rows))];
}

export function showCell(box, cell, degrees, sight, chooseDate) {
    if (cell.error || !cell.isInside) {
        box.replaceChildren(element("p", {class: "hint"}, cell.error || "That place is outside the raster."));
        return;
    }
    const frame = sight.frames[sight.frame];
    box.replaceChildren(...whereabouts(cell, degrees), table("values", valueRows(cell, sight)));
    if (cell.series)
        box.append(...seriesParts(cell.series, frame.label, chooseDate));
    if (cell.steps.length)
        box.append(element("h2", {}, "Inputs and steps"),
            table("steps", cell.steps.map(([text, value]) => [text, numberText(value)])));
    else if (cell.series && !frame.isScene)
        box.append(element("p", {class: "hint"}, "Choose a date to see its inputs and steps."));
}
